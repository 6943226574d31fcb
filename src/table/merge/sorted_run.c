/*
 * sorted_run.c
 *	  A cursor over files that are in key order and do not overlap.
 *
 * Only one file of a run is open at a time, and of its batches only the keys
 * and kinds are decoded here.
 */
#include "table/merge/sorted_run.h"

#include "base/bounds.h"
#include "scan/field_set.h"
#include "scan/system_fields.h"
#include "table/merge/engine/engine.h"
#include "table/read/copied_batch.h"
#include "vector/selection.h"

#define MAX_COPIED_FILE_SIZE (1 * MIB)
#define MAX_COPIED_COLUMN_BYTES ((size_t) (128 * KIB))

/* With many runs or columns, batches shrink until they hold about this many values together. */
#define MERGE_VALUES (512 * BATCH_ROWS)
#define MIN_RUN_ROWS 128

/* With more runs than this, small files are not kept open. */
#define MANY_RUNS 64

static int *
include_fields(FieldSet *set, const DataType *row_type)
{
	int *positions = mem_new_array(int, row_type->nfields);

	for (int i = 0; i < row_type->nfields; i++)
		positions[i] = field_set_include(set, row_type->fields[i]);
	return positions;
}

RunLayout
run_layout_of(BranchScan *scan, int nruns)
{
	const TableSchema *schema = scan->request.version->schema;
	const DataType *wanted = scan->request.row_type;
	FieldSet set = {0};
	RunLayout layout = {
		.scan = scan,
		.filtered_below = INT64_MIN,
		.copies_small_files = nruns > MANY_RUNS,
		.nkey_columns = schema->key_type->nfields,
	};

	for (int i = 0; i < wanted->nfields; i++)
		*array_push(set.fields, set.count) = wanted->fields[i];
	layout.key_columns = include_fields(&set, schema->key_type);
	layout.order_columns =
		include_fields(&set, schema_project(schema, scan->rules.sequence_fields));
	if (scan->rules.engine == ENGINE_PARTIAL_UPDATE)
		include_fields(&set, schema_project(schema, partial_update_ordering_columns(schema)));
	layout.sequence_column = field_set_include(&set, system_field(FIELD_ID_SEQUENCE_NUMBER));
	layout.kind_column = field_set_include(&set, system_field(FIELD_ID_VALUE_KIND));
	layout.request.row_type = type_row(set.fields, set.count);
	layout.request.batch_rows =
		LESSER(GREATER(MERGE_VALUES / nruns / set.count, MIN_RUN_ROWS), BATCH_ROWS);
	return layout;
}

void
sorted_run_init(SortedRun *run, const RunLayout *layout)
{
	*run = (SortedRun){
		.layout = layout,
		.arena = arena_create("paimon sorted run"),
		.keys.columns = mem_new_array(ComparableColumn, layout->nkey_columns),
		.keys.ncolumns = layout->nkey_columns,
	};
}

/* NULL, with the run's arena emptied, if the file's rows turn out to be large. */
static BatchReader *
copy_small_file(SortedRun *run, FileHandle *handle, const FileRequest *request)
{
	BranchScan *scan = run->layout->scan;
	ScanCounters uncounted = *scan->request.counters;
	Arena *scratch = arena_create("paimon small file");

	arena_switch(scratch);

	BatchReader *source = file_reader_open(scan, handle, request);

	arena_switch(run->arena);

	BatchReader *copy =
		copied_batch_open(source, MAX_COPIED_COLUMN_BYTES * request->row_type->nfields);

	arena_delete(scratch);
	handle->input = NULL; /* it may have been opened in there */
	if (!copy)
	{
		arena_reset(run->arena);
		*scan->request.counters = uncounted;
	}
	return copy;
}

static void
open_next_file(SortedRun *run)
{
	const RunLayout *layout = run->layout;
	FileHandle *handle = *run->files++;
	Arena *caller = arena_switch(run->arena);

	run->nfiles--;
	run->file = handle->member->file;

	const FileRequest *request = run_layout_request(layout, run->file);

	run->is_filtered = request == &layout->filtered_request;
	if (layout->copies_small_files && run->file->row_count <= BATCH_ROWS &&
		run->file->size <= MAX_COPIED_FILE_SIZE)
		run->reader = copy_small_file(run, handle, request);
	if (!run->reader)
		run->reader = file_reader_open(layout->scan, handle, request);
	arena_switch(caller);

	/* Files of different commits seldom share sequence numbers, which then need not be read. */
	bool range_tells_age = sequence_range_tells_age(&layout->scan->rules, run->file);

	run->oldest = range_tells_age ? run->file->min_sequence : INT64_MIN;
	run->newest = range_tells_age ? run->file->max_sequence : INT64_MAX;
}

/* Also true if a kind is invalid, which is found when it is looked at. */
static bool
may_retract(const Vector *kinds, Selection rows)
{
	const int32_t *values = kinds->values;
	int32_t bits = kinds->nulls ? ROW_DELETE : 0;

	if (kinds->codes && kinds->dictionary_size <= rows.count)
		rows = (Selection){NULL, kinds->dictionary_size};
	else if (kinds->codes)
		return true;
	FOR_EACH_ROW(rows, bits |= values[row]);
	return bits != ROW_INSERT && bits != ROW_UPDATE_AFTER;
}

static void
load_batch(SortedRun *run)
{
	const RunLayout *layout = run->layout;
	BatchReader *reader = run->reader;
	Arena *caller = arena_switch(reader->batch_arena);

	/* A list of all the rows would only slow the loops down. */
	run->rows = reader->selection;
	if (run->rows.count == reader->nrows)
		run->rows.rows = NULL;

	for (int i = 0; i < layout->nkey_columns; i++)
		run->keys.columns[i] =
			key_column_of(batch_column(reader, layout->key_columns[i]), run->rows);
	run->keys.count = run->rows.count;
	run->has_retractions = may_retract(batch_column(reader, layout->kind_column), run->rows);
	run->is_replaced = mem_alloc_zero(run->rows.count);
	run->hashes = NULL;
	run->links = NULL;
	run->next = 0;
	arena_switch(caller);
}

bool
sorted_run_refill(SortedRun *run)
{
	KeyBatch previous =
		run->reader ? key_batch_copy_one(&run->keys, run->keys.count - 1) : (KeyBatch){0};

	while (!run->reader || !batch_next(run->reader))
	{
		run->reader = NULL;
		arena_reset(run->arena);
		if (run->nfiles == 0)
			return false;
		open_next_file(run);
	}
	load_batch(run);

	/* Merging anything else would return superseded rows. */
	require_intact((previous.count == 0 || key_compare(&previous, 0, &run->keys, 0) < 0) &&
					   key_batch_ascends(&run->keys),
				   "data file \"%s\" is not sorted by its primary key, or repeats a key",
				   run->reader->origin);
	return true;
}

void
sorted_run_hash(SortedRun *run)
{
	if (run->hashes)
		return;

	Arena *caller = arena_switch(run->reader->batch_arena);

	run->hashes = key_batch_hashes(&run->keys);
	run->links = mem_new_array(uint32_t, run->keys.count);
	arena_switch(caller);
}

static Selection
without_retractions(const Vector *kinds, Selection rows)
{
	RETURN_ROWS_WHERE(rows, !row_kind_retracts(row_kind_at(kinds, row)));
}

Selection
sorted_run_survivors(const SortedRun *run, bool keeps_retractions)
{
	Selection rows = run->rows;

	if (memchr(run->is_replaced, 1, rows.count))
	{
		Selection kept = selection_marked((Selection){NULL, rows.count}, run->is_replaced, 0);
		uint16_t *positions = (uint16_t *) kept.rows;

		for (int i = 0; rows.rows && i < kept.count; i++)
			positions[i] = rows.rows[positions[i]];
		rows = kept;
	}
	if (!run->has_retractions || keeps_retractions)
		return rows;
	return without_retractions(batch_column(run->reader, run->layout->kind_column), rows);
}
