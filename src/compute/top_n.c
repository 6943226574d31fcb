/*
 * top_n.c
 *	  Dropping the rows that cannot be among the first N in some order.
 */
#include "compute/top_n.h"

#include "base/error.h"
#include "compute/row_loops.h"
#include "vector/filter.h"

typedef struct TopN
{
	BatchReader reader;
	TopNRequest request;

	/* The keys of the best rows so far, as a heap with the worst of them first. */
	Value **heap;
	int size;

	/* What the first key must satisfy to beat that one; NULL until the heap is full. */
	Filter *bound;
	Arena *bound_arena;
} TopN;

static inline int
compare_key(const SortKey *key, Value a, Value b)
{
	if (a.is_null || b.is_null)
		return (b.is_null - a.is_null) * (key->nulls_first ? 1 : -1);

	int order = key->compare						   ? key->compare(a, b, key->arg)
				: key->type->storage <= STORAGE_INT128 ? THREE_WAY(a.integer, b.integer)
													   : predicate_compare(key->type, a, b);

	return key->descending ? THREE_WAY(0, order) : order;
}

static int
compare_entries(const TopN *top, const Value *a, const Value *b)
{
	int order = 0;

	for (int i = 0; order == 0 && i < top->request.nkeys; i++)
		order = compare_key(&top->request.keys[i], a[i], b[i]);
	return order;
}

static Value
key_of_row(const TopN *top, int key, int row)
{
	return vector_get(top->request.input->columns[top->request.keys[key].column], row);
}

static int
compare_with_worst(const TopN *top, int row)
{
	int order = 0;

	for (int i = 0; order == 0 && i < top->request.nkeys; i++)
		order = compare_key(&top->request.keys[i], key_of_row(top, i, row), top->heap[0][i]);
	return order;
}

static void
set_entry(const TopN *top, Value *entry, int row)
{
	Arena *caller = arena_switch(top->reader.arena);

	for (int i = 0; i < top->request.nkeys; i++)
	{
		const DataType *type = top->request.keys[i].type;

		if (type->storage == STORAGE_BYTES && !entry[i].is_null)
			mem_free((void *) entry[i].bytes.data);
		entry[i] = value_copy(type, key_of_row(top, i, row));
	}
	arena_switch(caller);
}

static void
add_entry(TopN *top, int row)
{
	Arena *caller = arena_switch(top->reader.arena);
	Value *entry = mem_new_array(Value, top->request.nkeys);
	int place = top->size;

	*array_push(top->heap, top->size) = entry;
	arena_switch(caller);
	set_entry(top, entry, row);
	for (; place > 0 && compare_entries(top, top->heap[(place - 1) / 2], entry) < 0;
		 place = (place - 1) / 2)
		top->heap[place] = top->heap[(place - 1) / 2];
	top->heap[place] = entry;
}

static void
replace_worst(TopN *top, int row)
{
	Value *entry = top->heap[0];
	int place = 0;

	set_entry(top, entry, row);
	for (int child = 1; child < top->size; place = child, child = child * 2 + 1)
	{
		child += child + 1 < top->size &&
				 compare_entries(top, top->heap[child + 1], top->heap[child]) > 0;
		if (compare_entries(top, top->heap[child], entry) <= 0)
			break;
		top->heap[place] = top->heap[child];
	}
	top->heap[place] = entry;
}

/* NULL if the worst of the best rules out nothing that a predicate can say. */
static const Predicate *
bound_on_first_key(const TopN *top)
{
	const SortKey *key = &top->request.keys[0];
	const Predicate *is_null = predicate_leaf(PREDICATE_IS_NULL, key->column, key->type, NULL, 0);
	Value worst = value_copy(key->type, top->heap[0][0]);

	if (worst.is_null)
		return key->nulls_first ? is_null : NULL;

	const Predicate *within =
		predicate_leaf(key->descending ? PREDICATE_GREATER_EQUAL : PREDICATE_LESS_EQUAL,
					   key->column, key->type, mem_copy(&worst, sizeof(worst)), 1);

	return key->nulls_first ? predicate_combine(PREDICATE_OR, within, is_null) : within;
}

static void
tighten_bound(TopN *top)
{
	Arena *old = top->bound_arena;
	Arena *caller = arena_switch(top->reader.arena);

	arena_switch(top->bound_arena = arena_create("paimon top-N bound"));

	const Predicate *bound = bound_on_first_key(top);

	top->bound = filter_create(bound);
	arena_switch(caller);
	if (top->request.offer_bound)
		top->request.offer_bound(top->request.arg, bound);
	if (old)
		arena_delete(old);
}

/*
 * Marks the rows that are among the best when their turn comes. Returns whether
 * the heap changed.
 */
static bool
offer_rows(TopN *top, Selection rows, uint8_t *marks)
{
	/* Rows that come in the reverse of the wanted order would each enter the heap in turn. */
	bool backwards = compare_key(&top->request.keys[0], key_of_row(top, 0, selection_row(rows, 0)),
								 key_of_row(top, 0, selection_row(rows, rows.count - 1))) > 0;
	bool changed = false;

	for (int i = 0; i < rows.count; i++)
	{
		int row = selection_row(rows, backwards ? rows.count - 1 - i : i);
		int order = top->size < top->request.count ? -1 : compare_with_worst(top, row);

		check_interrupts_at(i);
		marks[row] = order < 0 || (order == 0 && top->request.keeps_ties);
		changed |= order < 0;
		if (top->size < top->request.count)
			add_entry(top, row);
		else if (order < 0)
			replace_worst(top, row);
	}
	return changed;
}

static Selection
select_contenders(TopN *top, BatchReader *input)
{
	Selection rows = input->selection;
	uint8_t *marks = mem_alloc(input->nrows);
	uint16_t *kept = scratch_array(uint16_t, rows.count);
	int count = 0;

	for (int i = 0; i < top->request.nkeys; i++)
		batch_column(input, top->request.keys[i].column);

	bool changed = offer_rows(top, rows, marks);
	bool is_full = top->size == top->request.count;

	/* Later rows of this same batch may have pushed out earlier ones. */
	for (int i = 0; i < rows.count; i++)
	{
		int row = selection_row(rows, i);

		if (marks[row] && (!is_full || compare_with_worst(top, row) <= 0))
			kept[count++] = (uint16_t) row;
	}
	if (changed && is_full && !top->request.keys[0].compare)
		tighten_bound(top);
	return (Selection){kept, count};
}

static bool
advance_top_n(BatchReader *reader)
{
	TopN *top = (TopN *) reader;
	BatchReader *input = top->request.input;

	if (!batch_follow(reader, input))
		return false;
	filter_apply(top->bound, input);
	reader->selection =
		input->selection.count > 0 ? select_contenders(top, input) : input->selection;
	return true;
}

static const Vector *
contender_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((TopN *) reader)->request.input, column);
}

BatchReader *
top_n_open(const TopNRequest *request)
{
	static const BatchReaderOps ops = {advance_top_n, contender_column};
	TopN *top = mem_new(TopN);

	batch_reader_init(&top->reader, &ops, request->input->row_type);
	top->request = *request;
	return &top->reader;
}
