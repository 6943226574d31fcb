/*
 * rle.c
 *	  Parquet's hybrid of repeated and bit-packed runs of small integers.
 *
 * Dictionary codes come through here, so this is the hottest loop of a scan.
 */
#include "format/parquet/rle.h"

#include "base/cpu.h"

#ifdef HAVE_AVX2_KERNELS
#include <immintrin.h>
#endif

/* Packed values come in groups of eight, which start on a byte. */
#define GROUP 8

/* A value, and the up to seven bits before it, must fit a 32-bit lane. */
#define MAX_AVX2_WIDTH 25

RleDecoder
rle_over(Bytes input, int width)
{
	require_intact(width >= 0 && width <= 32, "invalid bit width %d in a Parquet page", width);
	return (RleDecoder){.input = cursor_over(input), .width = width};
}

RleDecoder
rle_over_packed(Bytes input, int width)
{
	return (RleDecoder){.width = width, .run_left = input.length * 8 / width, .packed = input.data};
}

static ALWAYS_INLINE void
start_run(RleDecoder *decoder)
{
	uint64_t header = cursor_varint(&decoder->input);
	uint64_t count = header >> 1;
	int width = decoder->width;

	require_intact(count > 0 && count <= INT32_MAX, "invalid run length in a Parquet page");
	if (header & 1)
	{
		uint64_t size = count * width;

		decoder->run_left = count * GROUP;
		if (UNLIKELY(size > cursor_remaining(&decoder->input)))
		{
			/* Some writers leave out the padding of the last run. */
			size = cursor_remaining(&decoder->input);
			decoder->run_left = size * 8 / width;
		}
		decoder->packed = cursor_take(&decoder->input, size).data;
		decoder->next_bit = 0;
	}
	else
	{
		int size = (width + 7) / 8;

		decoder->run_left = count;
		decoder->packed = NULL;
		decoder->repeated =
			load_le32(cursor_take(&decoder->input, size).data) & ((UINT64_C(1) << size * 8) - 1);
	}
}

/* Claims as many of the values as the current run has. */
static ALWAYS_INLINE int
take_from_run(RleDecoder *decoder, int wanted)
{
	while (decoder->run_left == 0)
		start_run(decoder);

	int count = (int) LESSER((uint64_t) wanted, decoder->run_left);

	decoder->run_left -= count;
	return count;
}

static ALWAYS_INLINE uint32_t
unpack_one(RleDecoder *decoder)
{
	uint64_t bit = decoder->next_bit;

	decoder->next_bit += decoder->width;
	return load_le64(decoder->packed + bit / 8) >> bit % 8 & ((UINT64_C(1) << decoder->width) - 1);
}

static uint32_t
read_portable(RleDecoder *state, int count, uint32_t *target)
{
	RleDecoder decoder = *state; /* a copy can stay in registers */
	uint32_t greatest = 0;

	for (uint32_t *end = target + count; target < end;)
	{
		uint32_t *run_end = target + take_from_run(&decoder, end - target);

		if (decoder.packed)
		{
			for (; target < run_end; target++)
			{
				*target = unpack_one(&decoder);
				greatest = GREATER(greatest, *target);
			}
			continue;
		}
		greatest = GREATER(greatest, decoder.repeated);
		for (; target < run_end; target += GROUP)
		{
			for (int i = 0; i < GROUP; i++)
				target[i] = decoder.repeated;
		}
		target = run_end;
	}
	*state = decoder;
	return greatest;
}

#ifdef HAVE_AVX2_KERNELS

/* How to bring each of eight packed values to the bottom of its own lane. */
typedef struct Unpacker
{
	__m256i shuffle;
	__m256i shifts;
	__m256i mask;
	int upper_offset; /* bytes to where the last four start */
} Unpacker;

TARGET_AVX2 static ALWAYS_INLINE Unpacker
unpacker_for(int width)
{
	int upper_offset = width / 2;
	int upper_bit = upper_offset * 8;
	__m256i bits = _mm256_sub_epi32(
		_mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width)),
		_mm256_setr_epi32(0, 0, 0, 0, upper_bit, upper_bit, upper_bit, upper_bit));
	__m256i first_bytes =
		_mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));

	return (Unpacker){
		.shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x03020100)),
		.shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7)),
		.mask = _mm256_set1_epi32((1 << width) - 1),
		.upper_offset = upper_offset,
	};
}

TARGET_AVX2 static ALWAYS_INLINE __m256i
unpack_group(const Unpacker *unpacker, const uint8_t *packed)
{
	__m256i bytes = _mm256_loadu2_m128i((const __m128i_u *) (packed + unpacker->upper_offset),
										(const __m128i_u *) packed);
	__m256i lanes = _mm256_shuffle_epi8(bytes, unpacker->shuffle);

	return _mm256_and_si256(_mm256_srlv_epi32(lanes, unpacker->shifts), unpacker->mask);
}

TARGET_AVX2 static ALWAYS_INLINE uint32_t
greatest_avx2(const uint32_t *values, int count)
{
	__m256i lanes = _mm256_setzero_si256();
	uint32_t by_lane[GROUP];
	uint32_t greatest = 0;

	for (; count >= GROUP; count -= GROUP, values += GROUP)
		lanes = _mm256_max_epu32(lanes, _mm256_loadu_si256((const __m256i_u *) values));
	_mm256_storeu_si256((__m256i_u *) by_lane, lanes);
	for (int i = 0; i < GROUP; i++)
		greatest = GREATER(greatest, by_lane[i]);
	for (int i = 0; i < count; i++)
		greatest = GREATER(greatest, values[i]);
	return greatest;
}

/* Two groups a step, overshooting the run, so that a short run costs no mispredicted branch. */
TARGET_AVX2 static uint32_t
read_avx2(RleDecoder *state, int count, uint32_t *target)
{
	RleDecoder decoder = *state;
	Unpacker unpacker = unpacker_for(decoder.width);
	size_t width = decoder.width;

	for (uint32_t *next = target, *end = target + count; next < end;)
	{
		uint32_t *run_end = next + take_from_run(&decoder, end - next);

		if (decoder.packed)
		{
			while (UNLIKELY(decoder.next_bit % 8 != 0) && next < run_end)
				*next++ = unpack_one(&decoder);

			const uint8_t *packed = decoder.packed + decoder.next_bit / 8;

			decoder.next_bit += (run_end - next) * width;
			for (; next < run_end; next += 2 * GROUP, packed += 2 * width)
			{
				_mm256_storeu_si256((__m256i_u *) next, unpack_group(&unpacker, packed));
				_mm256_storeu_si256((__m256i_u *) next + 1,
									unpack_group(&unpacker, packed + width));
			}
		}
		else
		{
			__m256i repeated = _mm256_set1_epi32(decoder.repeated);

			for (; next < run_end; next += 2 * GROUP)
			{
				_mm256_storeu_si256((__m256i_u *) next, repeated);
				_mm256_storeu_si256((__m256i_u *) next + 1, repeated);
			}
		}
		next = run_end;
	}
	*state = decoder;
	return greatest_avx2(target, count);
}

#endif /* HAVE_AVX2_KERNELS */

uint32_t
rle_read(RleDecoder *decoder, int count, uint32_t *target)
{
#ifdef HAVE_AVX2_KERNELS
	if (decoder->width <= MAX_AVX2_WIDTH && cpu_use_avx2())
		return read_avx2(decoder, count, target);
#endif
	return read_portable(decoder, count, target);
}

/* Turns each bit of a byte into a byte of 0 or 1. */
static inline uint64_t
spread_bits(uint8_t bits)
{
	uint64_t own_bits = bits * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);

	return (own_bits + UINT64_C(0x7f7f7f7f7f7f7f7f)) >> 7 & UINT64_C(0x0101010101010101);
}

uint8_t
rle_read_bytes(RleDecoder *state, int count, uint8_t *target)
{
	RleDecoder decoder = *state;
	uint8_t greatest = 0;

	for (uint8_t *end = target + count; target < end;)
	{
		uint8_t *run_end = target + take_from_run(&decoder, end - target);

		if (!decoder.packed)
		{
			greatest = GREATER(greatest, (uint8_t) decoder.repeated);
			memset(target, (uint8_t) decoder.repeated, run_end - target);
			target = run_end;
		}
		while (target < run_end)
		{
			if (decoder.width == 1 && decoder.next_bit % 8 == 0 && run_end - target >= GROUP)
			{
				uint8_t bits = decoder.packed[decoder.next_bit / 8];

				store_le64(target, spread_bits(bits));
				greatest = GREATER(greatest, bits != 0);
				decoder.next_bit += GROUP;
				target += GROUP;
				continue;
			}
			*target = unpack_one(&decoder);
			greatest = GREATER(greatest, *target);
			target++;
		}
	}
	*state = decoder;
	return greatest;
}

void
rle_skip(RleDecoder *decoder, int count)
{
	while (count > 0)
	{
		int taken = take_from_run(decoder, count);

		decoder->next_bit += (uint64_t) taken * decoder->width;
		count -= taken;
	}
}

bool
rle_skip_repeats(RleDecoder *decoder, int count, uint32_t value)
{
	if (decoder->run_left == 0)
		start_run(decoder);
	if (decoder->packed || decoder->repeated != value || decoder->run_left < (uint64_t) count)
		return false;
	decoder->run_left -= count;
	return true;
}
