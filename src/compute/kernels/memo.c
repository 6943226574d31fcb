/*
 * memo.c
 *	  The results of a slow call, by the value of its one argument that varies.
 *
 * Writers give up on a dictionary once it is large, though values may still recur
 * many times. Looking one up pays only if the call is as slow as a regular
 * expression, and nothing but timing it can tell.
 */
#include "compute/kernels/memo.h"

#include "base/calendar.h"
#include "base/hash_map.h"
#include "base/slab.h"

/* A call is slow if it takes this long for each row, in so many batches running. */
#define SLOW_NANOS 500
#define SLOW_BATCHES 3

/* The memo is given up if over so many rows it answers fewer than one in so many. */
#define TRIAL_ROWS 65536
#define ROWS_PER_HIT 32

struct Memo
{
	Arena *arena;
	size_t max_bytes;
	HashMap *results; /* a Value for each key; NULL while calls are not known to be slow */
	Slab slab;
	int slow_batches;
	bool is_full;
	bool is_given_up;
	int64_t rows; /* these two in the current trial */
	int64_t hits;
};

Memo *
memo_create(size_t max_bytes)
{
	Memo *memo = mem_new(Memo);

	*memo = (Memo){.arena = arena_current(), .max_bytes = max_bytes};
	return memo;
}

static const Vector *
time_call(Expression *call, const Vector *const *args, Rows rows)
{
	Memo *memo = call->memo;
	int64_t start = monotonic_micros();
	const Vector *result = call->fallback(call, args, rows);
	bool is_slow = (monotonic_micros() - start - 1) * 1000 / rows.selection.count >= SLOW_NANOS;

	memo->slow_batches = is_slow ? memo->slow_batches + 1 : 0;
	if (memo->slow_batches == SLOW_BATCHES)
	{
		Arena *caller = arena_switch(memo->arena);

		memo->arena = arena_create("paimon call results");
		arena_switch(memo->arena);
		memo->results = hash_map_create();
		arena_switch(caller);
	}
	return result;
}

static Bytes
key_in_row(const Vector *key, int row)
{
	size_t width = storage_width(key->type->storage);

	if (key->type->storage == STORAGE_BYTES)
		return VECTOR_AT(Bytes, key, row);
	return bytes_of((const char *) key->values + vector_slot(key, row) * width, width);
}

static void
remember(Memo *memo, const Vector *key, const Vector *results, Selection selection)
{
	Arena *caller = arena_switch(memo->arena);

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);
		Value result = vector_get(results, row);

		if (vector_is_null(key, row) || key_in_row(key, row).length > LONG_STRING_BYTES)
			continue;
		if (!result.is_null && results->type->storage == STORAGE_BYTES)
			result.bytes = slab_copy_bytes(&memo->slab, result.bytes);
		*hash_map_slot(memo->results, key_in_row(key, row)) =
			slab_copy(&memo->slab, &result, sizeof(result));
	}
	arena_switch(caller);
	memo->is_full = arena_size(memo->arena) > memo->max_bytes / 2; /* it grows by doubling */
}

/* The one argument that varies, if its stored values mean the same in every batch; or NULL. */
static const Vector *
find_key(const Expression *call, const Vector *const *args)
{
	const Vector *key = NULL;

	for (int i = 0; i < call->nargs; i++)
	{
		if (call->args[i]->is_constant)
			continue;
		if (key || type_is_nested(args[i]->type) || type_is_varying(call->args[i]->type))
			return NULL;
		key = args[i];
	}
	return key;
}

const Vector *
memo_compute(Expression *call, const Vector *const *args, Rows rows)
{
	Memo *memo = call->memo;
	const Vector *key = find_key(call, args);

	if (!key || memo->is_given_up)
		return call->fallback(call, args, rows);
	if (!memo->results)
		return time_call(call, args, rows);

	const Value **known = mem_new_array(const Value *, rows.reader->nrows);
	uint8_t *is_known = NEW_ROW_ARRAY(uint8_t, rows);

	FOR_EACH_ROW(rows.selection,
				 known[row] = vector_is_null(key, row)
								  ? NULL
								  : hash_map_get(memo->results, key_in_row(key, row));
				 is_known[row] = known[row] != NULL);

	Selection unknown = selection_marked(rows.selection, is_known, false);
	const Vector *computed =
		unknown.count > 0 ? call->fallback(call, args, rows_narrowed(rows, unknown)) : NULL;
	Vector *result = vector_create(call->type, rows.reader->nrows);

	FOR_EACH_ROW(rows.selection, vector_pad(result, row);
				 vector_append(result, known[row] ? *known[row] : vector_get(computed, row)));
	vector_pad(result, rows.reader->nrows);
	if (computed && !memo->is_full)
		remember(memo, key, computed, unknown);
	memo->rows += rows.selection.count;
	memo->hits += rows.selection.count - unknown.count;
	if (memo->rows >= TRIAL_ROWS)
	{
		memo->is_given_up = memo->hits * ROWS_PER_HIT < memo->rows;
		memo->rows = memo->hits = 0;
	}
	return result;
}
