/*
 * radix_sort.c
 *	  Sorting row numbers by the values of some columns.
 *
 * Comparing two rows misses the cache twice.  So each row gets a 32-bit code for
 * the leading part of a column, in which the rows differ, and is radix-sorted by
 * that.  Rows with equal codes are sorted again, until few are left to compare.
 */
#include "table/write/radix_sort.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"

#define MIN_RADIX_ROWS 128
#define MAX_RADIX_ROWS (8 * 1024 * 1024) /* at 12 bytes each */
#define MAX_DEPTH 16

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

static inline uint64_t
unsigned_at(const Vector *column, int32_t row)
{
	int64_t value = column->type->storage == STORAGE_INT32
						? ((const int32_t *) column->values)[row]
						: ((const int64_t *) column->values)[row];

	return (uint64_t) value ^ (UINT64_C(1) << 63);
}

/* These two return whether equal codes mean equal values. */
static bool
encode_integers(const Vector *column, const int32_t *rows, int count, uint32_t *codes)
{
	uint64_t least = UINT64_MAX;
	uint64_t greatest = 0;

	for (int i = 0; i < count; i++)
	{
		least = LESSER(least, unsigned_at(column, rows[i]));
		greatest = GREATER(greatest, unsigned_at(column, rows[i]));
	}

	int shift = GREATER(32 - __builtin_clzll((greatest - least) | 1), 0);

	for (int i = 0; i < count; i++)
		codes[i] = (uint32_t) ((unsigned_at(column, rows[i]) - least) >> shift);
	return shift == 0;
}

static bool
encode_strings(const Vector *column, const int32_t *rows, int count, uint32_t *codes)
{
	const Bytes *strings = column->values;
	Bytes first = strings[rows[0]];
	size_t common = first.length;
	bool is_exact = true;

	for (int i = 1; i < count && common > 0; i++)
	{
		Bytes string = strings[rows[i]];
		size_t limit = LESSER(common, string.length);

		for (common = 0; common < limit && string.data[common] == first.data[common];)
			common++;
		check_interrupts_at(i);
	}
	for (int i = 0; i < count; i++)
	{
		Bytes string = strings[rows[i]];

		codes[i] = 0;
		for (size_t at = common; at < common + sizeof(uint32_t); at++)
			codes[i] = codes[i] << 8 | (at < string.length ? string.data[at] : 0);
		is_exact &= string.length == first.length && string.length <= common + sizeof(uint32_t);
	}
	return is_exact;
}

static bool
can_encode(const Vector *column)
{
	Storage storage = column->type->storage;

	return !column->nulls &&
		   (storage == STORAGE_INT32 || storage == STORAGE_INT64 || storage == STORAGE_BYTES);
}

static void
sort_by_codes(uint32_t *codes, int32_t *rows, int count)
{
	uint32_t varying = 0;
	bool is_sorted = true;

	for (int i = 1; i < count; i++)
	{
		varying |= codes[i] ^ codes[0];
		is_sorted &= codes[i - 1] <= codes[i];
	}
	if (is_sorted)
		return;

	uint32_t *spare_codes = mem_alloc(count * sizeof(uint32_t));
	int32_t *spare_rows = mem_alloc(count * sizeof(int32_t));

	for (int shift = 0; shift < 32; shift += DIGIT_BITS)
	{
		int starts[DIGIT_VALUES + 1] = {0};

		if ((varying >> shift) % DIGIT_VALUES == 0)
			continue;
		check_interrupts();
		for (int i = 0; i < count; i++)
			starts[(codes[i] >> shift) % DIGIT_VALUES + 1]++;
		for (int digit = 1; digit < DIGIT_VALUES; digit++)
			starts[digit] += starts[digit - 1];
		for (int i = 0; i < count; i++)
		{
			int at = starts[(codes[i] >> shift) % DIGIT_VALUES]++;

			spare_codes[at] = codes[i];
			spare_rows[at] = rows[i];
		}
		memcpy(codes, spare_codes, count * sizeof(uint32_t));
		memcpy(rows, spare_rows, count * sizeof(int32_t));
	}
	mem_free(spare_codes);
	mem_free(spare_rows);
}

/* The rows are equal in the columns before that one.  Their codes are overwritten. */
static void
sort_from(const RowOrder *order, int position, int depth, int32_t *rows, uint32_t *codes, int count)
{
	if (count < MIN_RADIX_ROWS || depth == MAX_DEPTH || position == order->ncolumns ||
		!can_encode(order->columns[position]))
	{
		sort_stably(rows, count, sizeof(int32_t), order->compare, order->arg);
		return;
	}

	const Vector *column = order->columns[position];
	bool is_exact = column->type->storage == STORAGE_BYTES
						? encode_strings(column, rows, count, codes)
						: encode_integers(column, rows, count, codes);

	sort_by_codes(codes, rows, count);
	for (int start = 0, end; start < count; start = end)
	{
		for (end = start + 1; end < count && codes[end] == codes[start];)
			end++;
		if (end - start > 1)
		{
			check_interrupts();
			sort_from(order, position + is_exact, depth + 1, rows + start, codes + start,
					  end - start);
		}
	}
}

void
radix_sort_rows(const RowOrder *order, int32_t *rows, int count)
{
	if (count > MAX_RADIX_ROWS)
	{
		sort_stably(rows, count, sizeof(int32_t), order->compare, order->arg);
		return;
	}

	uint32_t *codes = mem_alloc(count * sizeof(uint32_t));

	sort_from(order, 0, 0, rows, codes, count);
	mem_free(codes);
}
