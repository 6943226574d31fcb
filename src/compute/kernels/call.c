/*
 * call.c
 *	  Calls of functions, by a kernel or else by the server.
 *
 * If the only argument that varies is a dictionary vector, a costly function is
 * computed once for each entry, and its result is a dictionary vector with the
 * same codes. Entries are computed when a selected row first uses them, since
 * the function might raise an error for the others.
 */
#include "base/bounds.h"
#include "compute/kernels/kernel.h"

/* Room for a dictionary's results is made once there has been a row for each so many entries. */
#define ENTRIES_PER_ROW 16

/* Results that have grown beyond this are dropped, and computed again as they are needed. */
#define MAX_CACHE_BYTES ((size_t) (16 * MIB))

typedef enum EntryState
{
	ENTRY_UNKNOWN,
	ENTRY_VALUE,
	ENTRY_NULL,
} EntryState;

struct EntryCache
{
	Arena *arena;
	uint64_t source_id; /* of the argument's dictionary */
	int64_t rows_seen;	/* with that dictionary */
	uint64_t batch_id;	/* of the last batch whose result points into the arena */

	uint8_t *states; /* an EntryState for each entry; NULL until room is made */
	void *values;
	uint64_t result_id;
	int nknown;
	bool has_nulls;
};

uint8_t *
either_null(uint8_t *a, uint8_t *b, Rows rows)
{
	if (!a || !b)
		return a ? a : b;

	uint8_t *restrict nulls = NEW_ROW_ARRAY(uint8_t, rows);
	Selection all = {NULL, rows.reader->nrows};

	FOR_EACH_ROW(all, nulls[row] = a[row] | b[row]);
	return nulls;
}

/* Narrows the rows to those that a kernel must compute, and returns marks for the others. */
static uint8_t *
drop_null_rows(const Expression *call, const Vector *const *args, Rows *rows)
{
	uint8_t *nulls = NULL;

	for (int i = 0; call->is_strict && i < call->nargs; i++)
		nulls = either_null(nulls, args[i]->nulls, *rows);
	if (nulls)
		rows->selection = selection_marked(rows->selection, nulls, 0);
	return nulls;
}

static const Vector *
run_kernel(Expression *call, const Vector *const *args, Rows rows)
{
	uint8_t *nulls = drop_null_rows(call, args, &rows);
	const Vector *result;

	if (rows.selection.count == 0)
		return null_result(call, rows.reader->nrows);
	if (call->selector)
	{
		Selection passed = call->selector(call, args, rows);

		result = passed.count < 0 ? NULL : truth_vector(call->type, passed, rows.reader->nrows);
	}
	else
		result = call->kernel(call, args, rows);
	if (!result || !nulls)
		return result;

	Vector *with_nulls = mem_copy(result, sizeof(Vector));

	with_nulls->nulls = either_null(nulls, result->nulls, rows);
	return with_nulls;
}

static const Vector *
compute(Expression *call, const Vector *const *args, Rows rows)
{
	const Vector *result = call->kernel || call->selector ? run_kernel(call, args, rows) : NULL;

	return result ? result : call->fallback(call, args, rows);
}

/* The one argument that is not constant, if the result depends on its dictionary code alone. */
static const Vector *
sole_dictionary(const Expression *call, const Vector *const *args)
{
	const Vector *found = NULL;

	for (int i = 0; i < call->nargs; i++)
	{
		if (call->args[i]->is_constant)
			continue;
		if (found)
			return NULL;
		found = args[i];
	}
	if (!found || !found->codes || found->scales || (found->nulls && !call->is_strict))
		return NULL;
	return found;
}

/* False if the cache is not to be used for these rows. */
static bool
prepare_cache(Expression *call, const Vector *source, Rows rows)
{
	if (!call->entries)
	{
		Arena *caller = arena_switch(call->arena);

		call->entries = mem_new(EntryCache);
		call->entries->arena = arena_create("paimon dictionary results");
		arena_switch(caller);
	}

	EntryCache *cache = call->entries;

	if (cache->batch_id == rows.reader->batch_id)
		return cache->states && cache->source_id == source->dictionary_id;
	if (cache->source_id != source->dictionary_id || arena_size(cache->arena) > MAX_CACHE_BYTES)
	{
		arena_reset(cache->arena);
		*cache = (EntryCache){.arena = cache->arena, .source_id = source->dictionary_id};
	}
	cache->batch_id = rows.reader->batch_id;
	cache->rows_seen += rows.selection.count;
	if (!cache->states && cache->rows_seen * ENTRIES_PER_ROW >= source->dictionary_size)
	{
		Arena *caller = arena_switch(cache->arena);

		cache->values =
			mem_alloc_zero(source->dictionary_size * storage_width(call->type->storage));
		cache->states = mem_alloc_zero(source->dictionary_size);
		cache->result_id = dictionary_new_id();
		arena_switch(caller);
	}
	return cache->states != NULL;
}

/* The first row that uses each unknown entry. Those entries are marked as having a value. */
static Selection
claim_unknown_entries(EntryCache *cache, const uint32_t *codes, Selection selection)
{
	uint16_t *first = mem_alloc(selection.count * sizeof(uint16_t));
	uint8_t *states = cache->states;
	int count = 0;

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);

		if (UNLIKELY(states[codes[row]] == ENTRY_UNKNOWN))
		{
			states[codes[row]] = ENTRY_VALUE;
			first[count++] = (uint16_t) row;
		}
	}
	cache->nknown += count;
	return (Selection){first, count};
}

static void
store_entries(EntryCache *cache, const uint32_t *codes, const Vector *results, Selection selection)
{
	Arena *caller = arena_switch(cache->arena);
	size_t width = storage_width(results->type->storage);

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);

		if (vector_is_null(results, row))
		{
			cache->states[codes[row]] = ENTRY_NULL;
			cache->has_nulls = true;
		}
		else if (results->type->storage == STORAGE_BYTES)
			((Bytes *) cache->values)[codes[row]] = bytes_copy(VECTOR_AT(Bytes, results, row));
		else
			memcpy((char *) cache->values + codes[row] * width,
				   (const char *) results->values + vector_slot(results, row) * width, width);
	}
	arena_switch(caller);
}

static const Vector *
compute_by_entry(Expression *call, const Vector *const *args, const Vector *source, Rows rows)
{
	EntryCache *cache = call->entries;
	const uint32_t *codes = source->codes;
	Vector *result = mem_new(Vector);

	if (cache->nknown < source->dictionary_size)
	{
		Selection first =
			claim_unknown_entries(cache, codes, selection_not_null(rows.selection, source));

		if (first.count > 0)
			store_entries(cache, codes, compute(call, args, rows_narrowed(rows, first)), first);
	}
	call->numbers = NULL;
	*result = (Vector){
		.type = call->type,
		.length = rows.reader->nrows,
		.nulls = source->nulls,
		.values = cache->values,
		.codes = codes,
		.dictionary_size = source->dictionary_size,
		.dictionary_id = cache->result_id,
	};
	if (cache->has_nulls)
	{
		result->nulls = mem_alloc_zero(result->length);
		FOR_EACH_ROW(rows.selection, result->nulls[row] = vector_is_null(source, row) ||
														  cache->states[codes[row]] == ENTRY_NULL);
	}
	return result;
}

static const Vector **
evaluate_arguments(Expression *call, Rows rows)
{
	const Vector **args = mem_new_array(const Vector *, call->nargs);

	for (int i = 0; i < call->nargs; i++)
		args[i] = expression_values(call->args[i], rows);
	return args;
}

/* The argument by whose entries the call is to be computed, or NULL. */
static const Vector *
cached_source(Expression *call, const Vector *const *args, Rows rows)
{
	/* The cache holds values of one form, which a varying type does not keep to. */
	const Vector *source =
		call->is_costly && !type_is_varying(call->type) ? sole_dictionary(call, args) : NULL;

	return source && prepare_cache(call, source, rows) ? source : NULL;
}

const Vector *
call_evaluate(Expression *call, Rows rows)
{
	const Vector **args = evaluate_arguments(call, rows);
	const Vector *source = cached_source(call, args, rows);

	return source ? compute_by_entry(call, args, source, rows) : compute(call, args, rows);
}

Selection
call_select(Expression *call, Rows rows)
{
	const Vector **args = evaluate_arguments(call, rows);
	const Vector *source = cached_source(call, args, rows);

	if (source)
		return rows_with_truth(compute_by_entry(call, args, source, rows), rows.selection, true);

	drop_null_rows(call, args, &rows);
	if (rows.selection.count == 0)
		return NO_ROWS;

	Selection passed = call->selector(call, args, rows);

	return passed.count >= 0
			   ? passed
			   : rows_with_truth(call->fallback(call, args, rows), rows.selection, true);
}
