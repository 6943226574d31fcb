/*
 * key_batch.c
 *	  The primary keys of a batch of records, in a form that is quick to compare.
 *
 * Every record of a merge passes through these loops, so they take a column at
 * a time, and those on numbers are written for the compiler to vectorize.
 */
#include "table/merge/key_batch.h"

#include <math.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"

#define GOLDEN_32 UINT32_C(0x9E3779B1)
#define GOLDEN_64 UINT64_C(0x9E3779B97F4A7C15)
#define HIGH_HALF_FACTOR UINT32_C(0x85EBCA6B)

/* A number that sorts as Java sorts the real: -0 below 0, and every NaN last. */
static inline int64_t
real_order(double real)
{
	int64_t bits = (int64_t) load_le64(&real);

	return isnan(real) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

/* Sets each element of the target to a function of a selected row's value. */
#define COPY_SELECTED(Type, function) \
	do \
	{ \
		const Type *restrict values = vector->values; \
		const uint32_t *restrict codes = vector->codes; \
		if (selection.rows) \
			for (int i = 0; i < selection.count; i++) \
				target[i] = function(VECTOR_AT(Type, vector, selection.rows[i])); \
		else if (codes) \
			for (int i = 0; i < selection.count; i++) \
				target[i] = function(values[codes[i]]); \
		else \
			for (int i = 0; i < selection.count; i++) \
				target[i] = function(values[i]); \
	} while (0)

static int64_t *
copy_numbers(const Vector *vector, Selection selection)
{
	int64_t *restrict target = mem_alloc(selection.count * sizeof(int64_t));

	switch (vector->type->storage)
	{
		case STORAGE_BOOLEAN:
			COPY_SELECTED(uint8_t, (int64_t));
			break;
		case STORAGE_INT32:
			COPY_SELECTED(int32_t, (int64_t));
			break;
		case STORAGE_FLOAT:
			COPY_SELECTED(float, real_order);
			break;
		case STORAGE_DOUBLE:
			COPY_SELECTED(double, real_order);
			break;
		default:
			COPY_SELECTED(int64_t, (int64_t));
			break;
	}
	return target;
}

static Bytes *
copy_strings(const Vector *vector, Selection selection)
{
	Bytes *restrict target = mem_alloc(selection.count * sizeof(Bytes));

	if (vector->type->storage == STORAGE_BYTES)
	{
		COPY_SELECTED(Bytes, );
		return target;
	}

	/* A 128-bit integer sorts as its big-endian bytes do, once the sign is flipped. */
	uint8_t *digits = mem_alloc(selection.count * sizeof(Int128));

	for (int i = 0; i < selection.count; i++, digits += sizeof(Int128))
	{
		UInt128 value = VECTOR_AT(UInt128, vector, selection_row(selection, i));

		store_be64(digits, (uint64_t) (value >> 64) ^ (UINT64_C(1) << 63));
		store_be64(digits + 8, (uint64_t) value);
		target[i] = bytes_of(digits, sizeof(Int128));
	}
	return target;
}

ComparableColumn
key_column_of(const Vector *vector, Selection selection)
{
	Storage storage = vector->type->storage;
	bool is_dense = !selection.rows && !vector->codes && !vector->nulls;

	if (is_dense && storage == STORAGE_INT64)
		return (ComparableColumn){.numbers = vector->values};
	if (is_dense && storage == STORAGE_BYTES)
		return (ComparableColumn){.strings = vector->values};

	bool as_strings = storage == STORAGE_BYTES || storage == STORAGE_INT128;
	Bytes *strings = as_strings ? copy_strings(vector, selection) : NULL;
	int64_t *numbers = as_strings ? NULL : copy_numbers(vector, selection);
	uint8_t *nulls = vector->nulls ? mem_alloc(selection.count) : NULL;

	for (int i = 0; nulls && i < selection.count; i++)
	{
		nulls[i] = vector->nulls[selection_row(selection, i)];
		if (nulls[i] && as_strings)
			strings[i] = bytes_of("", 0);
		else if (nulls[i])
			numbers[i] = 0;
	}
	return (ComparableColumn){numbers, strings, nulls};
}

KeyBatch
key_batch_copy_one(const KeyBatch *keys, int index)
{
	KeyBatch copy = {mem_new_array(ComparableColumn, keys->ncolumns), keys->ncolumns, 1};

	for (int i = 0; i < keys->ncolumns; i++)
	{
		const ComparableColumn *column = &keys->columns[i];

		if (column->nulls)
			copy.columns[i].nulls = mem_copy(&column->nulls[index], 1);
		if (column->numbers)
			copy.columns[i].numbers = mem_copy(&column->numbers[index], sizeof(int64_t));
		else
		{
			Bytes string = bytes_copy(column->strings[index]);

			copy.columns[i].strings = mem_copy(&string, sizeof(Bytes));
		}
	}
	return copy;
}

/* Works from the last column to the first: a later one decides only where this one ties. */
static ALWAYS_INLINE bool
columns_ascend(const KeyBatch *keys)
{
	int64_t ascends[BATCH_ROWS];
	int npairs = keys->count - 1;
	int64_t all = 1;

	memset(ascends, 0, npairs * sizeof(int64_t));
	for (int column = keys->ncolumns - 1; column >= 0; column--)
	{
		const int64_t *numbers = keys->columns[column].numbers;
		const Bytes *strings = keys->columns[column].strings;

		for (int i = 0; numbers && i < npairs; i++)
			ascends[i] =
				(numbers[i] < numbers[i + 1]) | ((numbers[i] == numbers[i + 1]) & ascends[i]);
		for (int i = 0; strings && i < npairs; i++)
		{
			if (UNLIKELY(strings[i].length > LONG_STRING_BYTES))
				check_interrupts();
			ascends[i] = key_string_compare(strings[i], strings[i + 1]) < ascends[i];
		}
	}
	for (int i = 0; i < npairs; i++)
		all &= ascends[i];
	return all;
}

static inline uint64_t
mix_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * GOLDEN_64;
	return hash ^ (hash >> 32);
}

static inline uint32_t
string_hash(Bytes string)
{
	uint64_t hash = string.length * GOLDEN_64;
	uint64_t last = 0;

	if (UNLIKELY(string.length > LONG_STRING_BYTES))
		check_interrupts();
	for (size_t at = 0; at + 8 < string.length; at += 8)
		hash = mix_word(hash, load_le64(string.data + at));
	if (string.length >= 8)
		last = load_le64(string.data + string.length - 8);
	else if (string.length >= 4)
		last = (uint64_t) load_le32(string.data) << 32 | load_le32(string.data + string.length - 4);
	else if (string.length > 0)
		last = string.data[0] << 16 | string.data[string.length / 2] << 8 |
			   string.data[string.length - 1];
	return (uint32_t) mix_word(hash, last);
}

static inline uint32_t
combine_hash(uint32_t hash, uint32_t part)
{
	return ((hash << 16 | hash >> 16) + part) * GOLDEN_32;
}

static ALWAYS_INLINE void
hash_columns(const KeyBatch *keys, uint32_t *restrict hashes)
{
	int count = keys->count;

	for (int column = 0; column < keys->ncolumns; column++)
	{
		const int64_t *numbers = keys->columns[column].numbers;
		const Bytes *strings = keys->columns[column].strings;

		for (int i = 0; numbers && i < count; i++)
		{
			uint32_t high_half = (uint32_t) ((uint64_t) numbers[i] >> 32);

			hashes[i] =
				combine_hash(hashes[i], (uint32_t) numbers[i] + high_half * HIGH_HALF_FACTOR);
		}
		for (int i = 0; strings && i < count; i++)
			hashes[i] = combine_hash(hashes[i], string_hash(strings[i]));
	}
}

#ifdef HAVE_AVX2_KERNELS
static TARGET_AVX2 bool
columns_ascend_avx2(const KeyBatch *keys)
{
	return columns_ascend(keys);
}

static TARGET_AVX2 void
hash_columns_avx2(const KeyBatch *keys, uint32_t *hashes)
{
	hash_columns(keys, hashes);
}
#endif

bool
key_batch_ascends(const KeyBatch *keys)
{
	bool has_nulls = false;

	for (int i = 0; i < keys->ncolumns; i++)
		has_nulls |= keys->columns[i].nulls != NULL;
	if (has_nulls)
	{
		int i = 1;

		for (; i < keys->count && key_compare(keys, i - 1, keys, i) < 0; i++)
			check_interrupts();
		return i == keys->count;
	}
#ifdef HAVE_AVX2_KERNELS
	if (cpu_use_avx2())
		return columns_ascend_avx2(keys);
#endif
	return columns_ascend(keys);
}

const uint32_t *
key_batch_hashes(const KeyBatch *keys)
{
	uint32_t *hashes = mem_new_array(uint32_t, keys->count);

#ifdef HAVE_AVX2_KERNELS
	if (cpu_use_avx2())
	{
		hash_columns_avx2(keys, hashes);
		return hashes;
	}
#endif
	hash_columns(keys, hashes);
	return hashes;
}

/* The steps start small, since among many runs each has only a few keys below the bound. */
int
key_batch_search(const KeyBatch *keys, int start, const KeyBatch *bound, int bound_index)
{
	int low = start;
	int high = keys->count;

	for (int step = 1; low < high; step = LESSER(step * 4, BATCH_ROWS))
	{
		int probe = low + LESSER(step - 1, (high - low) / 2);

		if (key_compare(keys, probe, bound, bound_index) <= 0)
			low = probe + 1;
		else
			high = probe;
	}
	return low;
}
