/*
 * sorted_run.c
 *	  A cursor over files that are in key order and do not overlap.
 *
 * Only one file of a run is open at a time.  Most comparisons in a merge are
 * settled by 64-bit prefixes, which are computed here a batch at a time.
 */
#include "table/merge/sorted_run.h"

#include "base/cursor.h"

#define SIGN_BIT (UINT64_C(1) << 63)

void
sorted_run_init(SortedRun *run, const RunLayout *layout)
{
	int batch_rows = layout->request.batch_rows;

	*run = (SortedRun){
		.layout = layout,
		.arena = arena_create("paimon sorted run"),
		.keys = mem_new_array(const Vector *, layout->key_type->nfields),
		.prefixes = mem_new_array(uint64_t, batch_rows),
	};
}

int
sorted_run_compare_keys(const SortedRun *a, int a_index, const SortedRun *b, int b_index)
{
	const DataType *key_type = a->layout->key_type;
	int a_row = selection_row(a->reader->selection, a_index);
	int b_row = selection_row(b->reader->selection, b_index);
	int order = 0;

	for (int i = 0; order == 0 && i < key_type->nfields; i++)
		order = value_compare(key_type->fields[i].type, vector_get(a->keys[i], a_row),
							  vector_get(b->keys[i], b_row));
	return order;
}

static ALWAYS_INLINE uint64_t
prefix_at(const Vector *key, Storage storage, int row)
{
	uint8_t start[8] = {0};
	Bytes bytes;

	if (vector_is_null(key, row))
		return 0;
	switch (storage)
	{
		case STORAGE_INT32:
			return (uint64_t) (int64_t) VECTOR_AT(int32_t, key, row) ^ SIGN_BIT;
		case STORAGE_INT64:
			return (uint64_t) VECTOR_AT(int64_t, key, row) ^ SIGN_BIT;
		case STORAGE_BYTES:
			bytes = VECTOR_AT(Bytes, key, row);
			if (bytes.length >= sizeof(start))
				return load_be64(bytes.data);
			for (size_t i = 0; i < bytes.length; i++)
				start[i] = bytes.data[i];
			return load_be64(start);
		default:
			return 0;
	}
}

static ALWAYS_INLINE void
fill_prefixes(SortedRun *run, Storage storage)
{
	const Vector key = *run->keys[0];
	Selection selection = run->reader->selection;

	for (int i = 0; i < selection.count; i++)
		run->prefixes[i] = prefix_at(&key, storage, selection_row(selection, i));
}

static void
load_keys(SortedRun *run)
{
	const RunLayout *layout = run->layout;
	Storage storage = layout->key_type->fields[0].type->storage;

	for (int i = 0; i < layout->key_type->nfields; i++)
		run->keys[i] = batch_column(run->reader, layout->key_columns[i]);
	run->index = 0;
	run->count = run->reader->selection.count;
	if (run->count > layout->request.batch_rows)
		run->prefixes = mem_resize(run->prefixes, BATCH_ROWS * sizeof(uint64_t));
	run->prefixes_exact = layout->key_type->nfields == 1 && !run->keys[0]->nulls &&
						  (storage == STORAGE_INT32 || storage == STORAGE_INT64);

	if (storage == STORAGE_INT32)
		fill_prefixes(run, STORAGE_INT32);
	else if (storage == STORAGE_INT64)
		fill_prefixes(run, STORAGE_INT64);
	else
		fill_prefixes(run, storage);
}

/* The whole key of the index-th record, borrowing its strings. */
static Value
key_at(const SortedRun *run, int index)
{
	int count = run->layout->key_type->nfields;
	Value *items = mem_new_array(Value, count);

	for (int i = 0; i < count; i++)
		items[i] = vector_get(run->keys[i], selection_row(run->reader->selection, index));
	return value_of_items(items, count);
}

/* Merging anything else would return superseded rows.  The previous key may be NULL. */
static void
require_ascending(const SortedRun *run, Value previous)
{
	bool ascends = value_compare(run->layout->key_type, previous, key_at(run, 0)) < 0;

	for (int i = 1; ascends && i < run->count; i++)
		ascends = run->prefixes[i - 1] < run->prefixes[i] ||
				  sorted_run_compare_keys(run, i - 1, run, i) < 0;
	require_intact(ascends, "data file \"%s\" is not sorted by its primary key, or repeats a key",
				   run->reader->origin);
}

bool
sorted_run_refill(SortedRun *run)
{
	const RunLayout *layout = run->layout;
	Value previous =
		run->reader ? value_copy(layout->key_type, key_at(run, run->count - 1)) : NULL_VALUE;

	while (!run->reader || !batch_next(run->reader))
	{
		run->reader = NULL;
		arena_reset(run->arena);
		if (run->nfiles == 0)
			return false;

		FileHandle *handle = *run->files++;
		Arena *caller = arena_switch(run->arena);

		run->nfiles--;
		run->file = handle->member->file;
		run->reader = file_reader_open(layout->scan, handle, &layout->request);
		arena_switch(caller);
	}
	load_keys(run);
	require_ascending(run, previous);
	return true;
}
