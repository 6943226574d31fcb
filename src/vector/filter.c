/*
 * filter.c
 *	  Applying a predicate to batches.
 *
 * Conditions on numbers become tests of one closed range, in loops without
 * branches.  Any other condition is tested once for each dictionary entry
 * that occurs, or else once for each row.
 */
#include "vector/filter.h"

#include "base/error.h"
#include "vector/selection.h"

typedef enum Verdict
{
	VERDICT_REJECTED,
	VERDICT_ACCEPTED,
	VERDICT_UNTESTED,
} Verdict;

struct Filter
{
	const Predicate *predicate;
	Filter **children;
	int nchildren;

	bool is_range; /* accepts the keys from low to high, or the others if inverted */
	bool inverted;
	int64_t low;
	int64_t high;

	uint64_t dictionary_id; /* of the dictionary that the verdicts are on */
	uint8_t *verdicts;
};

static bool
can_be_range(const Predicate *leaf)
{
	Storage storage = leaf->type->storage;

	return leaf->nliterals == 1 &&
		   (storage == STORAGE_INT32 || storage == STORAGE_INT64 || type_is_floating(leaf->type));
}

static void
set_range(Filter *filter, const Predicate *leaf)
{
	Value literal = leaf->literals[0];
	Int128 key = type_is_floating(leaf->type) ? real_key(literal.real) : literal.integer;
	bool open_below = leaf->kind == PREDICATE_LESS || leaf->kind == PREDICATE_LESS_EQUAL;
	bool open_above = leaf->kind == PREDICATE_GREATER || leaf->kind == PREDICATE_GREATER_EQUAL;
	Int128 low = open_below ? INT64_MIN : key + (leaf->kind == PREDICATE_GREATER);
	Int128 high = open_above ? INT64_MAX : key - (leaf->kind == PREDICATE_LESS);
	bool empty = low > INT64_MAX || high < INT64_MIN;

	filter->is_range = true;
	filter->inverted = leaf->kind == PREDICATE_NOT_IN;
	filter->low = empty ? 1 : (int64_t) GREATER(low, INT64_MIN);
	filter->high = empty ? 0 : (int64_t) LESSER(high, INT64_MAX);
}

/* Folds a range into an earlier one on the same column, so that BETWEEN takes one pass. */
static bool
intersect_with_sibling(const Filter *conjunction, const Filter *range)
{
	if (!range->is_range || range->inverted)
		return false;
	for (int i = 0; i < conjunction->nchildren; i++)
	{
		Filter *sibling = conjunction->children[i];

		if (sibling->is_range && !sibling->inverted &&
			sibling->predicate->column == range->predicate->column)
		{
			sibling->low = GREATER(sibling->low, range->low);
			sibling->high = LESSER(sibling->high, range->high);
			return true;
		}
	}
	return false;
}

Filter *
filter_create(const Predicate *predicate)
{
	if (!predicate)
		return NULL;

	Filter *filter = mem_new(Filter);

	check_recursion();
	filter->predicate = predicate;
	if (predicate_is_leaf(predicate) && can_be_range(predicate))
		set_range(filter, predicate);
	else if (predicate_is_leaf(predicate))
		filter->verdicts = mem_alloc(0);

	for (int i = 0; i < predicate->nchildren; i++)
	{
		Filter *child = filter_create(predicate->children[i]);

		if (predicate->kind == PREDICATE_OR || !intersect_with_sibling(filter, child))
			*array_push(filter->children, filter->nchildren) = child;
	}
	return filter;
}

#define DEFINE_SELECT_RANGE(name, Type, key_of) \
	static NOINLINE Selection name(const Vector *vector, uint64_t low, uint64_t span, \
								   Selection selection) \
	{ \
		const Type *values = vector->values; \
		const uint32_t *codes = vector->codes; \
		if (codes) \
			RETURN_ROWS_WHERE(selection, (uint64_t) key_of(values[codes[row]]) - low <= span); \
		RETURN_ROWS_WHERE(selection, (uint64_t) key_of(values[row]) - low <= span); \
	}

DEFINE_SELECT_RANGE(select_int32_range, int32_t, (int64_t))
DEFINE_SELECT_RANGE(select_int64_range, int64_t, (int64_t))
DEFINE_SELECT_RANGE(select_float_range, float, real_key)
DEFINE_SELECT_RANGE(select_double_range, double, real_key)

static Selection
select_range(const Filter *filter, const Vector *vector, Selection selection)
{
	if (filter->low > filter->high)
		return filter->inverted ? selection : NO_ROWS;

	/* Keys wrap around, so all but one value is a range too. */
	uint64_t low = (uint64_t) filter->low + filter->inverted;
	uint64_t span = filter->inverted ? UINT64_MAX - 1 : (uint64_t) filter->high - low;

	switch (vector->type->storage)
	{
		case STORAGE_INT32:
			return select_int32_range(vector, low, span, selection);
		case STORAGE_INT64:
			return select_int64_range(vector, low, span, selection);
		case STORAGE_FLOAT:
			return select_float_range(vector, low, span, selection);
		default:
			return select_double_range(vector, low, span, selection);
	}
}

static inline int
verdict_on(Filter *filter, const Vector *vector, int row)
{
	uint8_t *verdict = &filter->verdicts[vector->codes[row]];

	if (UNLIKELY(*verdict == VERDICT_UNTESTED))
		*verdict = predicate_leaf_accepts(filter->predicate, vector_get(vector, row));
	return *verdict;
}

static Selection
select_by_dictionary(Filter *filter, const Vector *vector, Selection selection)
{
	if (filter->dictionary_id != vector->dictionary_id)
	{
		filter->verdicts = mem_resize(filter->verdicts, vector->dictionary_size);
		memset(filter->verdicts, VERDICT_UNTESTED, vector->dictionary_size);
		filter->dictionary_id = vector->dictionary_id;
	}
	RETURN_ROWS_WHERE(selection, verdict_on(filter, vector, row));
}

static Selection
select_by_equal_bytes(const Predicate *leaf, const Vector *vector, Selection selection)
{
	const Bytes *values = vector->values;
	Bytes literal = leaf->literals[0].bytes;
	bool wanted = leaf->kind == PREDICATE_IN;

	if (literal.length > LONG_STRING_BYTES)
		RETURN_ROWS_WHERE(selection, predicate_leaf_accepts(leaf, value_of_bytes(values[row])));
	RETURN_ROWS_WHERE(selection, bytes_equal(values[row], literal) == wanted);
}

static Selection
select_leaf(Filter *filter, const Vector *vector, Selection selection)
{
	const Predicate *leaf = filter->predicate;

	if (leaf->kind == PREDICATE_IS_NULL)
		return vector->nulls ? selection_marked(selection, vector->nulls, 1) : NO_ROWS;
	selection = selection_not_null(selection, vector);

	if (leaf->kind == PREDICATE_IS_NOT_NULL)
		return selection;
	if (filter->is_range)
		return select_range(filter, vector, selection);
	if (vector->codes)
		return select_by_dictionary(filter, vector, selection);
	if (leaf->type->storage == STORAGE_BYTES && leaf->kind >= PREDICATE_IN && leaf->nliterals == 1)
		return select_by_equal_bytes(leaf, vector, selection);
	RETURN_ROWS_WHERE(selection, predicate_leaf_accepts(leaf, vector_get(vector, row)));
}

static Selection
select_rows(Filter *filter, BatchReader *reader, Selection selection)
{
	const Predicate *predicate = filter->predicate;

	check_recursion();
	if (predicate_is_leaf(predicate))
		return select_leaf(filter, batch_column(reader, predicate->column), selection);

	if (predicate->kind == PREDICATE_AND)
	{
		for (int i = 0; i < filter->nchildren && selection.count > 0; i++)
			selection = select_rows(filter->children[i], reader, selection);
		return selection;
	}

	uint8_t *matched = mem_alloc_zero(reader->nrows);

	for (int i = 0; i < filter->nchildren; i++)
	{
		Selection some = select_rows(filter->children[i], reader, selection);

		for (int j = 0; j < some.count; j++)
			matched[selection_row(some, j)] = 1;
	}
	return selection_marked(selection, matched, 1);
}

void
filter_apply(Filter *filter, BatchReader *reader)
{
	if (!filter || reader->selection.count == 0)
		return;

	if (filter->predicate->kind == PREDICATE_AND)
	{
		/* Only here may the reader learn of each step, and skip rows in later columns. */
		for (int i = 0; i < filter->nchildren; i++)
			filter_apply(filter->children[i], reader);
		return;
	}

	Arena *caller = arena_switch(reader->batch_arena);

	reader->selection = select_rows(filter, reader, reader->selection);
	arena_switch(caller);
}
