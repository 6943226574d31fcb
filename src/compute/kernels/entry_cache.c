/*
 * entry_cache.c
 *	  Computing a call once for each entry of its arguments' dictionaries.
 *
 * The result is a dictionary vector too. Entries are computed when a selected row
 * first uses them, since the function might raise an error for the others.
 */
#include "compute/kernels/entry_cache.h"

#include "base/bounds.h"

/* Room for a dictionary's results is made once there has been a row for each so many entries. */
#define ENTRIES_PER_ROW 16

/* Results that have grown beyond this are dropped, and computed again as they are needed. */
#define MAX_CACHE_BYTES ((size_t) (16 * MIB))

/* The most arguments that may vary, and the most combinations of entries of several. */
#define MAX_SOURCES 3
#define MAX_COMBINATIONS 65536

typedef enum EntryState
{
	ENTRY_UNKNOWN,
	ENTRY_VALUE,
	ENTRY_NULL,
} EntryState;

struct EntryCache
{
	Arena *arena;
	uint64_t source_ids[MAX_SOURCES]; /* of the arguments' dictionaries */
	int64_t rows_seen;				  /* with those */
	uint64_t batch_id;				  /* of the last batch whose result points into the arena */

	uint8_t *states; /* an EntryState for each entry; NULL until room is made */
	void *values;
	uint64_t result_id;
	int nknown;
	bool has_nulls;
};

/* The dictionaries of the arguments that vary. */
typedef struct Sources
{
	const Vector *vectors[MAX_SOURCES];
	uint64_t ids[MAX_SOURCES];
	int count;
	int64_t size; /* combinations of their entries */
} Sources;

/* Unless the call is strict, NULL counts as one more entry. */
static int
entries_of(const Expression *call, const Vector *source)
{
	return source->dictionary_size + !call->is_strict;
}

static bool
find_sources(const Expression *call, const Vector *const *args, Sources *sources)
{
	*sources = (Sources){.size = 1};
	for (int i = 0; i < call->nargs; i++)
	{
		if (call->args[i]->is_constant)
			continue;
		if (!args[i]->codes || args[i]->scales || sources->count == MAX_SOURCES)
			return false;
		sources->vectors[sources->count] = args[i];
		sources->ids[sources->count++] = args[i]->dictionary_id;
		sources->size *= entries_of(call, args[i]);
		if (sources->count > 1 && sources->size > MAX_COMBINATIONS)
			return false;
	}
	return sources->count > 0;
}

/* Each row's combination of entries. */
static const uint32_t *
combine_codes(const Expression *call, const Sources *sources, Rows rows)
{
	if (sources->count == 1 && (call->is_strict || !sources->vectors[0]->nulls))
		return sources->vectors[0]->codes;

	uint32_t *restrict combined = mem_new_array(uint32_t, rows.reader->nrows);

	for (int i = 0; i < sources->count; i++)
	{
		const Vector *source = sources->vectors[i];
		const uint32_t *codes = source->codes;
		const uint8_t *nulls = source->nulls;
		uint32_t size = entries_of(call, source);

		if (nulls)
			FOR_EACH_ROW(rows.selection, combined[row] = combined[row] * size +
														 (nulls[row] ? size - 1 : codes[row]));
		else
			FOR_EACH_ROW(rows.selection, combined[row] = combined[row] * size + codes[row]);
	}
	return combined;
}

/* False if the cache is not to be used for these rows. */
static bool
prepare_cache(Expression *call, const Sources *sources, Rows rows)
{
	if (!call->entries)
	{
		Arena *caller = arena_switch(call->arena);

		call->entries = mem_new(EntryCache);
		call->entries->arena = arena_create("paimon dictionary results");
		arena_switch(caller);
	}

	EntryCache *cache = call->entries;
	bool is_same = memcmp(cache->source_ids, sources->ids, sizeof(sources->ids)) == 0;

	if (cache->batch_id == rows.reader->batch_id)
		return cache->states && is_same;
	if (!is_same || arena_size(cache->arena) > MAX_CACHE_BYTES)
	{
		arena_reset(cache->arena);
		*cache = (EntryCache){.arena = cache->arena};
		memcpy(cache->source_ids, sources->ids, sizeof(sources->ids));
	}
	cache->batch_id = rows.reader->batch_id;
	cache->rows_seen += rows.selection.count;
	if (!cache->states && cache->rows_seen * ENTRIES_PER_ROW >= sources->size)
	{
		Arena *caller = arena_switch(cache->arena);

		cache->values = mem_alloc_zero(sources->size * storage_width(call->type->storage));
		cache->states = mem_alloc_zero(sources->size);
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

const Vector *
compute_by_entry(Expression *call, const Vector *const *args, Kernel compute, Rows rows)
{
	Sources sources;

	/* The cache holds values of one form, which a varying type does not keep to. */
	if (type_is_varying(call->type) || !find_sources(call, args, &sources) ||
		!prepare_cache(call, &sources, rows))
		return NULL;

	EntryCache *cache = call->entries;
	const uint32_t *codes = combine_codes(call, &sources, rows);
	Vector *result = vector_over(call->type, cache->values, rows);

	for (int i = 0; call->is_strict && i < sources.count; i++)
		result->nulls = either_null(result->nulls, sources.vectors[i]->nulls, rows);
	if (cache->nknown < sources.size)
	{
		Selection first =
			claim_unknown_entries(cache, codes, selection_not_null(rows.selection, result));

		if (first.count > 0)
			store_entries(cache, codes, compute(call, args, rows_narrowed(rows, first)), first);
	}
	if (cache->has_nulls)
	{
		uint8_t *nulls = mem_alloc_zero(result->length);

		FOR_EACH_ROW(rows.selection, nulls[row] = cache->states[codes[row]] == ENTRY_NULL);
		result->nulls = either_null(result->nulls, nulls, rows);
	}
	result->codes = codes;
	result->dictionary_size = (int) sources.size;
	result->dictionary_id = cache->result_id;
	call->numbers = NULL;
	return result;
}
