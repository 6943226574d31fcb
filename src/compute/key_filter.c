/*
 * key_filter.c
 *	  A quick test of whether an integer may be among a join's keys.
 *
 * Keys that lie close together get a bit each, which is exact. Others set two
 * bits of one word, chosen by their hash.
 */
#include "compute/key_filter.h"

#include "compute/row_loops.h"
#include "compute/word_table.h"

#define EXACT_BITS_PER_KEY 256
#define FEW_BITS (INT64_C(1) << 20)
#define MAX_BITS (INT64_C(1) << 27)
#define HASHED_BITS_PER_KEY 16

/* A filter is tried on this many rows, and again after as many times more. */
#define TRIAL_ROWS 16384
#define RETRIAL_FACTOR 32

struct KeyFilter
{
	const Vector *keys;
	int64_t least;
	int64_t greatest; /* below the least if there is no key */
	bool is_exact;
	uint64_t *words;
	uint64_t nwords; /* a power of two, if hashed */
};

static inline int64_t
integer_at(const Vector *vector, size_t slot)
{
	return vector->type->storage == STORAGE_INT32 ? ((const int32_t *) vector->values)[slot]
												  : ((const int64_t *) vector->values)[slot];
}

static inline uint64_t
bits_of_hash(uint64_t hash)
{
	return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63);
}

static inline uint64_t
hash_of(int64_t key)
{
	return hash_word(hash_word(0, (uint64_t) key), 0);
}

static void
set_bits(KeyFilter *filter, int64_t key)
{
	uint64_t offset = (uint64_t) key - (uint64_t) filter->least;

	if (filter->is_exact)
		filter->words[offset / 64] |= UINT64_C(1) << offset % 64;
	else
		filter->words[hash_of(key) & (filter->nwords - 1)] |= bits_of_hash(hash_of(key));
}

KeyFilter *
key_filter_create(const Vector *keys)
{
	if (keys->type->storage != STORAGE_INT32 && keys->type->storage != STORAGE_INT64)
		return NULL;

	KeyFilter *filter = mem_new(KeyFilter);
	int64_t count = keys->length;

	*filter = (KeyFilter){keys, INT64_MAX, INT64_MIN, .nwords = 1};
	for (int row = 0; row < count; row++)
	{
		if (vector_is_null(keys, row))
			continue;
		filter->least = LESSER(filter->least, integer_at(keys, row));
		filter->greatest = GREATER(filter->greatest, integer_at(keys, row));
	}

	Int128 span = (Int128) filter->greatest - filter->least + 1;

	filter->is_exact =
		span > 0 && span <= LESSER(GREATER(count * EXACT_BITS_PER_KEY, FEW_BITS), MAX_BITS);
	if (filter->is_exact)
		filter->nwords = (uint64_t) span / 64 + 1; /* with a bit to spare, which stays clear */
	while (!filter->is_exact &&
		   (int64_t) filter->nwords * 64 < LESSER(count * HASHED_BITS_PER_KEY, MAX_BITS))
		filter->nwords *= 2;
	filter->words = mem_new_array(uint64_t, filter->nwords);
	for (int row = 0; row < count; row++)
	{
		if (!vector_is_null(keys, row))
			set_bits(filter, integer_at(keys, row));
	}
	return filter;
}

static const Predicate *
bound(PredicateKind kind, int column, const DataType *type, int64_t key)
{
	Value literal = value_of_integer(key);

	return predicate_leaf(kind, column, type, mem_copy(&literal, sizeof(literal)), 1);
}

const Predicate *
key_filter_predicate(const KeyFilter *filter, int column, const DataType *type)
{
	const Vector *keys = filter->keys;

	if (filter->least > filter->greatest)
		return predicate_false();

	/* A literal must be a value of the column's type. */
	if (type_is_integer(type) && type->kind != TYPE_BIGINT &&
		(filter->least < -(INT64_C(1) << (type_integer_bits(type) - 1)) ||
		 filter->greatest >= INT64_C(1) << (type_integer_bits(type) - 1)))
		return NULL;
	if (keys->length > MAX_LISTED_KEYS)
		return predicate_combine(PREDICATE_AND,
								 bound(PREDICATE_GREATER_EQUAL, column, type, filter->least),
								 bound(PREDICATE_LESS_EQUAL, column, type, filter->greatest));

	Value *literals = mem_new_array(Value, keys->length);
	int count = 0;

	for (int row = 0; row < keys->length; row++)
	{
		if (!vector_is_null(keys, row))
			literals[count++] = vector_get(keys, row);
	}
	return predicate_leaf(PREDICATE_IN, column, type, literals, count);
}

static ALWAYS_INLINE int
may_be_key(const KeyFilter *filter, bool is_exact, int64_t value)
{
	if (is_exact)
	{
		uint64_t offset =
			LESSER((uint64_t) value - (uint64_t) filter->least, filter->nwords * 64 - 1);

		return (int) (filter->words[offset / 64] >> offset % 64 & 1);
	}

	uint64_t hash = hash_of(value);

	return (~filter->words[hash & (filter->nwords - 1)] & bits_of_hash(hash)) == 0;
}

#define KEEP_POSSIBLE_KEYS(Type, is_exact) \
	FOR_EACH_SELECTED_SLOT(vector, rows, kept[count] = (uint16_t) selection_row(rows, i); \
						   count += may_be_key(&filter, is_exact, ((const Type *) values)[slot]))

static Selection
select_possible_keys(KeyFilter filter, const Vector *vector, Selection rows)
{
	uint16_t *restrict kept = scratch_array(uint16_t, rows.count);
	const void *values = vector->values;
	int count = 0;

	if (vector->type->storage == STORAGE_INT32 && filter.is_exact)
		KEEP_POSSIBLE_KEYS(int32_t, true);
	else if (vector->type->storage == STORAGE_INT32)
		KEEP_POSSIBLE_KEYS(int32_t, false);
	else if (filter.is_exact)
		KEEP_POSSIBLE_KEYS(int64_t, true);
	else
		KEEP_POSSIBLE_KEYS(int64_t, false);
	return count == rows.count ? rows : (Selection){kept, count};
}

void
key_filter_apply(FilteredColumn *use, BatchReader *reader)
{
	int count = reader->selection.count;

	if (count == 0)
		return;
	if (use->tested >= TRIAL_ROWS * RETRIAL_FACTOR)
		use->tested = use->passed = 0;

	bool pays = use->tested < TRIAL_ROWS || use->passed < use->tested / 4 * 3;

	if (pays)
	{
		const Vector *vector = batch_column(reader, use->column);
		Arena *caller = arena_switch(reader->batch_arena);

		reader->selection = select_possible_keys(*use->filter, vector,
												 selection_not_null(reader->selection, vector));
		arena_switch(caller);
	}
	use->tested += count;
	use->passed += reader->selection.count;
}
