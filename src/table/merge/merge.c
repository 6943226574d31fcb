/*
 * merge.c
 *	  A streaming merge of sorted runs.
 *
 * Advancing reads only keys, kinds and sequence numbers, and notes which record
 * of which run makes each row.  The other columns are gathered from the runs'
 * batches when they are asked for, so an output batch ends as soon as one of
 * those is used up.  Rows that an engine builds out of several records are kept
 * in vectors of their own, which count as one more run.
 */
#include "table/merge/merge.h"

#include "scan/field_set.h"
#include "scan/system_fields.h"
#include "table/merge/engine/engine.h"
#include "table/merge/key_range.h"
#include "table/merge/newest_wins.h"
#include "table/merge/row_builder.h"
#include "table/read/prune.h"
#include "vector/filter.h"
#include "vector/gather.h"

/* With many runs, batches shrink until they hold about this many rows together. */
#define MERGE_ROWS (16 * BATCH_ROWS)
#define MIN_RUN_ROWS 128

typedef struct MergeReader
{
	BatchReader reader;
	const ReadRules *rules;
	bool keeps_retractions;
	Filter *filter;

	RunLayout layout;	/* its row type starts with the reader's columns */
	int *order_columns; /* those of sequence.field */

	SortedRun *runs;
	int nruns;
	SortedRun **heap; /* runs that have a current record, least key first */
	int nheap;
	SortedRun **spent; /* runs whose batch is used up */
	int nspent;

	Record *records; /* of the current key, oldest first */
	int nrecords;
	RowOrigin origins[BATCH_ROWS];

	RowBuilder *builder; /* NULL if one of a key's records is picked */
} MergeReader;

static void
sift_down(SortedRun **heap, int count, int at)
{
	SortedRun *run = heap[at];

	for (int child = 2 * at + 1; child < count; child = 2 * at + 1)
	{
		if (child + 1 < count && sorted_run_compare(heap[child + 1], heap[child]) < 0)
			child++;
		if (sorted_run_compare(heap[child], run) >= 0)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = run;
}

static void
push_run(MergeReader *self, SortedRun *run)
{
	int at = self->nheap++;

	for (; at > 0 && sorted_run_compare(run, self->heap[(at - 1) / 2]) < 0; at = (at - 1) / 2)
		self->heap[at] = self->heap[(at - 1) / 2];
	self->heap[at] = run;
}

static void
refill_spent_runs(MergeReader *self)
{
	while (self->nspent > 0)
	{
		SortedRun *run = self->spent[--self->nspent];

		if (sorted_run_refill(run))
			push_run(self, run);
	}
}

static int
compare_age(const MergeReader *self, const Record *a, const Record *b)
{
	for (int i = 0; i < self->rules->sequence_fields.count; i++)
	{
		int column = self->order_columns[i];
		Value x = vector_get(record_column(a, column), a->row);
		Value y = vector_get(record_column(b, column), b->row);
		int order = value_compare(self->layout.request.row_type->fields[column].type, x, y);

		/* NULL is oldest in either direction. */
		if (order != 0)
			return self->rules->sequence_descending && !x.is_null && !y.is_null ? -order : order;
	}

	int64_t x = record_sequence(&self->layout, a);
	int64_t y = record_sequence(&self->layout, b);

	if (x != y)
		return THREE_WAY(x, y);
	if (row_kind_retracts(a->kind) != row_kind_retracts(b->kind))
		return row_kind_retracts(a->kind) ? -1 : 1;

	/* Java leaves the rest to chance; at least every scan should agree. */
	if (a->run->file->creation_millis != b->run->file->creation_millis)
		return THREE_WAY(a->run->file->creation_millis, b->run->file->creation_millis);
	return strcmp(a->run->file->name, b->run->file->name);
}

/* A binary search, since a key may have a record in each of hundreds of runs. */
static inline void
insert_by_age(MergeReader *self, Record record)
{
	int low = 0;
	int high = self->nrecords;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (compare_age(self, &record, &self->records[middle]) < 0)
			high = middle;
		else
			low = middle + 1;
	}
	if (low < self->nrecords)
		memmove(&self->records[low + 1], &self->records[low],
				(self->nrecords - low) * sizeof(Record));
	self->records[low] = record;
	self->nrecords++;
}

/* Takes all the records of the least key off the heap. */
static void
collect_records(MergeReader *self)
{
	SortedRun first = *self->heap[0];

	self->nrecords = 0;
	do
	{
		SortedRun *run = self->heap[0];
		Record record = {run, sorted_run_row(run), ROW_INSERT};

		record.kind = record_kind(&self->layout, &record);
		insert_by_age(self, record);
		if (++run->index == run->count)
		{
			self->spent[self->nspent++] = run;
			self->heap[0] = self->heap[--self->nheap];
		}
		if (self->nheap > 1)
			sift_down(self->heap, self->nheap, 0);
	} while (self->nheap > 0 && sorted_run_compare(self->heap[0], &first) == 0);
}

/* Of the records above level 0, only the shallowest counts: it includes the others. */
static void
drop_deeper_records(MergeReader *self)
{
	int shallowest = INT32_MAX;
	int count = 0;

	for (int i = 0; i < self->nrecords; i++)
	{
		if (self->records[i].run->file->level > 0)
			shallowest = LESSER(shallowest, self->records[i].run->file->level);
	}
	for (int i = 0; i < self->nrecords; i++)
	{
		if (self->records[i].run->file->level <= shallowest)
			self->records[count++] = self->records[i];
	}
	self->nrecords = count;
}

/* The record that stands for the key under deduplicate or first-row, or NULL. */
static const Record *
pick_record(const MergeReader *self)
{
	bool first_row = self->rules->engine == ENGINE_FIRST_ROW;
	const Record *picked = NULL;

	for (int i = 0; i < self->nrecords; i++)
	{
		bool retracts = row_kind_retracts(self->records[i].kind);

		if (retracts && self->rules->ignore_delete)
			continue;
		if (retracts && first_row)
			fail_with(FAIL_BAD_VALUE, NULL,
					  "The table option \"ignore-delete\" skips such records.",
					  "merge engine \"first-row\" cannot accept a retraction");
		if (!picked || !first_row)
			picked = &self->records[i];
	}
	return picked;
}

static bool
is_returned(const MergeReader *self, RowKind kind)
{
	return self->keeps_retractions || !row_kind_retracts(kind);
}

static void
build_row(MergeReader *self)
{
	int row = row_builder_add(self->builder, self->records, self->nrecords);

	if (row >= 0)
		self->origins[self->reader.nrows++] = (RowOrigin){self->nruns, row};
}

static void
merge_next_key(MergeReader *self)
{
	const Record *picked = &self->records[0];

	/* A key's only record stands as it is, whatever the engine would make of it. */
	collect_records(self);
	if (self->nrecords > 1)
	{
		if (self->rules->levels_cumulative)
			drop_deeper_records(self);
		if (self->builder)
		{
			build_row(self);
			return;
		}
		picked = pick_record(self);
	}
	if (picked && is_returned(self, picked->kind))
		self->origins[self->reader.nrows++] =
			(RowOrigin){(int32_t) (picked->run - self->runs), picked->row};
}

/* Fills the batch by the quicker way, if that applies. */
static bool
merge_by_age_of_files(MergeReader *self)
{
	const ReadRules *rules = self->rules;
	int nlive = self->nheap;

	if (rules->engine != ENGINE_DEDUPLICATE || rules->ignore_delete || rules->levels_cumulative ||
		rules->sequence_by_snapshot || rules->sequence_fields.count > 0)
		return false;

	int nkeys = merge_newest_wins(self->heap, nlive, self->runs, self->origins);

	for (int i = 0; i < nkeys; i++)
	{
		Record record = {&self->runs[self->origins[i].source], self->origins[i].row, ROW_INSERT};

		self->origins[self->reader.nrows] = self->origins[i];
		self->reader.nrows += is_returned(self, record_kind(&self->layout, &record));
	}

	self->nheap = 0;
	for (int i = 0; i < nlive; i++)
	{
		SortedRun *run = self->heap[i];

		if (run->index == run->count)
			self->spent[self->nspent++] = run;
		else
			push_run(self, run);
	}
	return nkeys > 0;
}

static bool
merge_advance(BatchReader *reader)
{
	MergeReader *self = (MergeReader *) reader;

	refill_spent_runs(self);
	if (self->nheap == 0)
		return false;

	reader->nrows = 0;
	if (self->builder)
		row_builder_clear(self->builder);

	bool is_done = merge_by_age_of_files(self);

	while (!is_done && self->nspent == 0 && reader->nrows < BATCH_ROWS)
	{
		merge_next_key(self);
		if (UNLIKELY(self->builder || self->nrecords > MIN_RUN_ROWS))
			check_interrupts();
	}
	reader->selection = (Selection){NULL, reader->nrows};
	filter_apply(self->filter, reader);
	return true;
}

static const Vector *
merge_column(BatchReader *reader, int column)
{
	MergeReader *self = (MergeReader *) reader;
	const Vector **sources = mem_new_array(const Vector *, self->nruns + 1);

	if (self->builder)
		sources[self->nruns] = row_builder_column(self->builder, column);
	for (int i = 0; i < reader->selection.count; i++)
	{
		int source = self->origins[selection_row(reader->selection, i)].source;

		if (!sources[source])
			sources[source] = batch_column(self->runs[source].reader, column);
	}
	return vector_gather(reader->row_type->fields[column].type, sources, self->origins,
						 reader->nrows, reader->selection);
}

static int *
include_fields(FieldSet *set, const DataType *row_type)
{
	int *positions = mem_new_array(int, row_type->nfields);

	for (int i = 0; i < row_type->nfields; i++)
		positions[i] = field_set_include(set, row_type->fields[i]);
	return positions;
}

/* Adds to the wanted columns those that the merge itself needs. */
static void
lay_out_columns(MergeReader *self, BranchScan *scan)
{
	const TableSchema *schema = scan->request.version->schema;
	const DataType *wanted = scan->request.row_type;
	FieldSet set = {0};

	for (int i = 0; i < wanted->nfields; i++)
		*array_push(set.fields, set.count) = wanted->fields[i];
	self->layout.scan = scan;
	self->layout.key_type = schema->key_type;
	self->layout.key_columns = include_fields(&set, schema->key_type);
	self->order_columns = include_fields(&set, schema_project(schema, scan->rules.sequence_fields));
	if (scan->rules.engine == ENGINE_PARTIAL_UPDATE)
		include_fields(&set, schema_project(schema, partial_update_ordering_columns(schema)));
	self->layout.sequence_column = field_set_include(&set, system_field(FIELD_ID_SEQUENCE_NUMBER));
	self->layout.kind_column = field_set_include(&set, system_field(FIELD_ID_VALUE_KIND));
	self->layout.request.row_type = type_row(set.fields, set.count);
}

static void
create_runs(MergeReader *self, const Split *split, FileHandle *handles)
{
	BranchScan *scan = self->layout.scan;
	const Predicate *range =
		key_range_of_piece(scan->request.version->schema, split, self->layout.key_columns[0]);
	BranchScan widened = *scan;

	/* Conditions on other columns must wait: an old record may pass where the new one fails. */
	self->layout.request.predicate = predicate_combine(PREDICATE_AND, scan->key_predicate, range);
	self->layout.request.batch_rows =
		LESSER(GREATER(MERGE_ROWS / split->nruns, MIN_RUN_ROWS), BATCH_ROWS);
	widened.request.row_type = self->layout.request.row_type;

	self->nruns = self->nspent = split->nruns;
	self->runs = mem_new_array(SortedRun, self->nruns);
	self->heap = mem_new_array(SortedRun *, self->nruns);
	self->spent = mem_new_array(SortedRun *, self->nruns);
	self->records = mem_new_array(Record, self->nruns);
	for (int i = 0; i < self->nruns; i++)
	{
		sorted_run_init(&self->runs[i], &self->layout);
		self->spent[i] = &self->runs[self->nruns - 1 - i];
	}
	for (int i = 0; i < split->nfiles; i++)
	{
		SortedRun *run = &self->runs[split->files[i].run];

		check_interrupts();
		if (file_may_match(&widened, split->files[i].file, self->layout.request.predicate))
			*array_push(run->files, run->nfiles) = &handles[i];
		else
			scan->request.counters->files_skipped += split->npieces == 1;
	}
}

BatchReader *
merge_reader_open(BranchScan *scan, const Split *split, FileHandle *handles)
{
	static const BatchReaderOps ops = {merge_advance, merge_column};
	MergeReader *self = mem_new(MergeReader);
	const ScanRequest *request = &scan->request;

	batch_reader_init(&self->reader, &ops, request->row_type);
	self->reader.origin = string_format("%s, or one merged with it", split->files[0].file->name);
	self->rules = &scan->rules;
	self->keeps_retractions = request->view == VIEW_AUDIT_LOG;
	self->filter = filter_create(request->predicate);
	lay_out_columns(self, scan);
	if (scan->rules.engine >= ENGINE_PARTIAL_UPDATE)
		self->builder = row_builder_create(&self->layout);
	create_runs(self, split, handles);
	return &self->reader;
}
