/*
 * merge.c
 *	  A streaming merge of sorted runs.
 *
 * A merge moves no values.  It reads the keys of each run's batch, marks the
 * records that another one replaces, and then passes the batch on as the file
 * gave it, with only the survivors selected.  So dictionaries stay intact, and
 * other columns are decoded only when the consumer asks.  The rows that an
 * engine builds out of several records come in batches of their own.
 *
 * Rows therefore do not come out in key order.  The exception is a merge of so few
 * records that sorting them costs nothing beside opening their files.
 */
#include "table/merge/merge.h"

#include "table/merge/key_range.h"
#include "table/merge/ordered_rows.h"
#include "table/read/prune.h"
#include "vector/filter.h"

typedef struct MergeReader
{
	BatchReader reader;
	bool keeps_retractions;
	Filter *filter;
	const char *merged_origin;

	RunLayout layout; /* its row type starts with the reader's columns */
	SortedRun *runs;
	int nruns;
	int nstarted; /* no file is opened before the first batch is asked for */
	KeyWindow window;
	SortedRun *source; /* the run whose batch is being passed on, or NULL */

	RowBuilder *builder; /* NULL if one of a key's records is picked */
	int next_key;		 /* of the window's keys that need a row built */
	int nkeys;

	bool keeps_key_order;
	OrderedRows ordered; /* has origins only while it is the current batch */
} MergeReader;

static void
refill_run(MergeReader *self, SortedRun *run)
{
	if (sorted_run_refill(run))
		key_window_add(&self->window, run);
}

static bool
decide_next_window(MergeReader *self)
{
	if (!key_window_advance(&self->window))
		return false;
	if (self->builder)
	{
		self->next_key = 0;
		self->nkeys = window_link_records(&self->window);
	}
	else
		window_pick_records(&self->window, &self->layout.scan->rules);
	return true;
}

static void
build_rows(MergeReader *self)
{
	BatchReader *reader = &self->reader;
	int count = LESSER(self->nkeys - self->next_key, BATCH_ROWS);
	KeyGroups groups =
		window_group_records(&self->window, self->next_key, count, &self->layout.scan->rules);

	self->next_key += count;
	reader->nrows = row_builder_start(self->builder, groups);
	reader->selection = (Selection){NULL, reader->nrows};
	reader->origin = self->merged_origin;
}

static void
order_window(MergeReader *self)
{
	BatchReader *reader = &self->reader;

	reader->nrows = 0;
	if (self->nkeys > 0)
		build_rows(self);
	self->ordered =
		ordered_rows_take(&self->window, self->builder, reader->nrows, self->keeps_retractions);
	reader->nrows = self->ordered.count;
	reader->selection = (Selection){NULL, reader->nrows};
	reader->origin = self->merged_origin;
}

static void
pass_on_batch(MergeReader *self, SortedRun *run)
{
	self->source = run;
	self->reader.nrows = run->reader->nrows;
	self->reader.selection = sorted_run_survivors(run, self->keeps_retractions);
	self->reader.origin = run->reader->origin;
}

/*
 * Built rows borrow from the runs' batches and need their replaced records, so
 * they go first.  A run moves on only once the consumer is done with its batch.
 */
static bool
merge_advance(BatchReader *reader)
{
	MergeReader *self = (MergeReader *) reader;
	KeyWindow *window = &self->window;

	if (self->source)
		refill_run(self, self->source);
	self->source = NULL;
	self->ordered.origins = NULL;
	while (self->nstarted < self->nruns)
		refill_run(self, &self->runs[self->nstarted++]);

	bool starts_window = self->next_key == self->nkeys && window->nspent == 0;

	if (starts_window && !decide_next_window(self))
		return false;

	/* Every window takes at least one batch to its end, so one of these has work to do. */
	if (starts_window && self->keeps_key_order && window->nrecords <= BATCH_ROWS)
		order_window(self);
	else if (self->next_key < self->nkeys)
		build_rows(self);
	else
		pass_on_batch(self, window->spent[--window->nspent]);

	if (reader->selection.count > 0 && !(self->source && self->source->is_filtered))
		filter_apply(self->filter, reader);
	return true;
}

static const Vector *
merge_column(BatchReader *reader, int column)
{
	MergeReader *self = (MergeReader *) reader;

	if (self->source)
		return batch_source_column(reader, self->source->reader, column);
	if (self->ordered.origins)
		return ordered_rows_column(&self->ordered, reader->row_type->fields[column].type, column,
								   reader->selection);
	return row_builder_column(self->builder, column, reader->selection);
}

/*
 * A condition on other columns than the key must wait until after the merge: were
 * it to drop a new record, an old one would show.  But under deduplicate, a file
 * that is older than those of all other runs hides nothing, and can be filtered
 * at once.  That is usually the compacted bulk of the table.
 */
static void
find_oldest_files(MergeReader *self, const Split *split)
{
	const ReadRules *rules = &self->layout.scan->rules;
	const SplitFile *oldest = &split->files[0];
	int64_t others_start = INT64_MAX;

	if (rules->engine != ENGINE_DEDUPLICATE || rules->ignore_delete || rules->levels_cumulative)
		return;
	for (int i = 0; i < split->nfiles; i++)
	{
		if (!sequence_range_tells_age(rules, split->files[i].file))
			return;
		if (split->files[i].file->min_sequence < oldest->file->min_sequence)
			oldest = &split->files[i];
	}
	for (int i = 0; i < split->nfiles; i++)
	{
		if (split->files[i].run != oldest->run)
			others_start = LESSER(others_start, split->files[i].file->min_sequence);
	}
	self->layout.filtered_below = others_start;
}

static void
create_runs(MergeReader *self, const Split *split, FileHandle *handles)
{
	RunLayout *layout = &self->layout;
	BranchScan *scan = layout->scan;
	const Predicate *range =
		key_range_of_piece(scan->request.version->schema, split, layout->key_columns[0]);
	BranchScan widened = *scan;

	layout->request.predicate = predicate_combine(PREDICATE_AND, scan->key_predicate, range);
	layout->filtered_request = layout->request;
	layout->filtered_request.predicate =
		predicate_combine(PREDICATE_AND, scan->request.predicate, range);
	layout->filtered_request.skip = &scan->skip;
	widened.request.row_type = layout->request.row_type;
	find_oldest_files(self, split);

	/* Of thousands of runs, a lookup may need only a few. */
	int *numbers = mem_new_array(int, split->nruns); /* in self->runs, from 1 */

	self->runs = mem_new_array(SortedRun, split->nruns);
	for (int i = 0; i < split->nfiles; i++)
	{
		const DataFile *file = split->files[i].file;
		int *number = &numbers[split->files[i].run];

		check_interrupts();
		if (!file_may_match(&widened, file, run_layout_request(layout, file)->predicate))
		{
			scan->request.counters->files_skipped += split->npieces == 1;
			continue;
		}
		if (*number == 0)
		{
			sorted_run_init(&self->runs[self->nruns], layout);
			*number = ++self->nruns;
		}

		SortedRun *run = &self->runs[*number - 1];

		*array_push(run->files, run->nfiles) = &handles[i];
	}
	self->window = key_window_create(self->nruns);
}

BatchReader *
merge_reader_open(BranchScan *scan, const Split *split, FileHandle *handles)
{
	static const BatchReaderOps ops = {merge_advance, merge_column};
	MergeReader *self = mem_new(MergeReader);
	const ScanRequest *request = &scan->request;

	batch_reader_init(&self->reader, &ops, request->row_type);
	self->merged_origin = string_format("%s, or one merged with it", split->files[0].file->name);
	self->keeps_retractions = request->view == VIEW_AUDIT_LOG;
	self->keeps_key_order = split_record_count(split) <= BATCH_ROWS;
	self->filter = filter_create(request->predicate);
	self->layout = run_layout_of(scan, split->nruns);
	if (scan->rules.engine >= ENGINE_PARTIAL_UPDATE)
		self->builder = row_builder_create(&self->layout);
	create_runs(self, split, handles);
	return &self->reader;
}
