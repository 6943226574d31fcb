/*
 * selection.c
 *	  Making selections from others.
 */
#include "vector/selection.h"

#include "base/cpu.h"

#ifdef HAVE_AVX2_KERNELS
#include <immintrin.h>

#define LANES 8			 /* row numbers in 128 bits */
#define STEP (4 * LANES) /* verdicts in 256 */

/* For each set of lanes, the shuffle that moves them to the front. */
static const uint16_t *
lane_shuffles(void)
{
	static uint16_t shuffles[LANES << LANES];
	static bool is_filled = false;

	for (size_t lanes = 0; !is_filled && lanes < 1 << LANES; lanes++)
	{
		uint16_t *next = &shuffles[lanes * LANES];

		for (int lane = 0; lane < LANES; lane++)
		{
			if (lanes >> lane & 1)
				*next++ = (uint16_t) (0x0100 + lane * 0x0202);
		}
	}
	is_filled = true;
	return shuffles;
}

/* The count of rows is a multiple of STEP. Returns how many were kept. */
TARGET_AVX2 static int
keep_avx2(Selection selection, const uint8_t *verdicts, uint16_t *kept)
{
	const __m128i_u *shuffles = (const __m128i_u *) lane_shuffles();
	const __m128i first_rows = _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7);
	int count = 0;

	for (int start = 0; start < selection.count; start += STEP)
	{
		__m256i bytes = _mm256_loadu_si256((const __m256i_u *) (verdicts + start));
		uint32_t bits = _mm256_movemask_epi8(_mm256_slli_epi16(bytes, 7));
		__m128i packed[STEP / LANES];

#pragma GCC unroll 4
		for (int i = 0; i < STEP / LANES; i++)
		{
			int at = start + i * LANES;
			__m128i rows = selection.rows
							   ? _mm_loadu_si128((const __m128i_u *) (selection.rows + at))
							   : _mm_add_epi16(first_rows, _mm_set1_epi16((int16_t) at));

			packed[i] =
				_mm_shuffle_epi8(rows, _mm_loadu_si128(shuffles + (uint8_t) (bits >> i * LANES)));
		}
#pragma GCC unroll 4
		for (int i = 0; i < STEP / LANES; i++)
		{
			_mm_storeu_si128((__m128i_u *) (kept + count), packed[i]);
			count += __builtin_popcount((uint8_t) (bits >> i * LANES));
		}
	}
	return count;
}

#endif /* HAVE_AVX2_KERNELS */

Selection
selection_keep(Selection selection, const uint8_t *verdicts)
{
	if (!memchr(verdicts, 0, selection.count))
		return selection;

	uint16_t *restrict kept = mem_alloc(selection.count * sizeof(uint16_t));
	int count = 0;
	int done = 0;

#ifdef HAVE_AVX2_KERNELS
	if (cpu_use_avx2())
	{
		done = selection.count - selection.count % STEP;
		count = keep_avx2((Selection){selection.rows, done}, verdicts, kept);
	}
#endif
	for (int i = done; i < selection.count; i++)
	{
		kept[count] = (uint16_t) selection_row(selection, i);
		count += verdicts[i];
	}
	return (Selection){kept, count};
}

Selection
selection_marked(Selection selection, const uint8_t *marks, uint8_t mark)
{
	RETURN_ROWS_WHERE(selection, marks[row] == mark);
}

Selection
selection_not_null(Selection selection, const Vector *vector)
{
	return vector->nulls ? selection_marked(selection, vector->nulls, 0) : selection;
}

Selection
selection_without(Selection whole, Selection part)
{
	if (part.count == 0 || part.count == whole.count)
		return part.count == 0 ? whole : NO_ROWS;

	uint8_t marks[BATCH_ROWS] = {0};

	FOR_EACH_ROW(part, marks[row] = 1);
	return selection_marked(whole, marks, 0);
}

bool
selection_contains(Selection whole, Selection part)
{
	if (part.count > whole.count)
		return false;
	if (part.count == 0 || part.rows == whole.rows)
		return true;
	if (!whole.rows)
		return part.rows[part.count - 1] < whole.count;

	int found = 0;

	for (int i = 0; i < whole.count && found < part.count; i++)
		found += whole.rows[i] == selection_row(part, found);
	return found == part.count;
}
