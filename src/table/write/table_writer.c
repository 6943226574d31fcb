/*
 * table_writer.c
 *	  One transaction's changes to one table, on their way from rows to files.
 *
 * Rows gather in a buffer, across statements, until it is full, a scan needs
 * them or the transaction commits.  Draining it gives each bucket of a keyed
 * table a sorted run, or a few.  An append table's files stay open from one drain
 * to the next, so that a large statement fills them to the target size.
 *
 * Levels never fall along the buffer or the list of files, so whatever a
 * subtransaction wrote is at their end.
 */
#include "table/write/table_writer.h"

#include "base/bounds.h"
#include "base/error.h"
#include "format/row_size.h"
#include "table/live_files.h"
#include "table/write/buffered_file.h"
#include "table/write/data_file.h"
#include "table/write/folding.h"
#include "table/write/open_files.h"
#include "table/write/small_files.h"

#define MIN_BUDGET ((size_t) MIB)
#define MAX_BUDGET ((size_t) (512 * MIB))

/* The rows of consecutive spans that may share files. */
typedef struct Run
{
	RowSource source;
	BucketRowsList buckets;
} Run;

struct TableWriter
{
	const WriteLayout *layout;
	Arena *arena;
	Arena *scratch; /* for one drain */
	size_t budget;
	int64_t start_millis;

	BucketAssigner *assigner;
	Settlement *settlement;
	int max_rows; /* in the buffer */

	RowBuffer *buffer;
	RowSpan *spans; /* in the buffer's arena; rows that were rolled back are in none */
	int nspans;

	OpenFiles open;
	PendingFiles *files;  /* the open ones too */
	Sequences *sequences; /* NULL until the first file */

	/* Set while rows are on the move.  An error leaves it so, until they are all rolled back. */
	bool is_torn;
};

TableWriter *
table_writer_create(const WriteLayout *layout)
{
	TableWriter *writer = mem_new(TableWriter);

	writer->layout = layout;
	writer->arena = arena_current();
	writer->scratch = arena_create("paimon drain");
	writer->budget = MIN_BUDGET;
	writer->start_millis = clock_millis();
	writer->buffer = row_buffer_create(layout);
	writer->files = pending_files_create();
	writer->open = (OpenFiles){layout, .pending = writer->files};
	writer->assigner = assigner_create(layout, writer->files);
	writer->settlement = settlement_create(writer->assigner, writer->files);
	writer->max_rows = assigner_max_rows(writer->assigner);
	return writer;
}

const WriteLayout *
table_writer_layout(const TableWriter *writer)
{
	return writer->layout;
}

int64_t
table_writer_start_millis(const TableWriter *writer)
{
	return writer->start_millis;
}

Settlement *
table_writer_settlement(const TableWriter *writer)
{
	return writer->settlement;
}

void
table_writer_set_view_hook(TableWriter *writer, void (*amend)(void *arg, TableVersion *view),
						   void *arg)
{
	writer->assigner->view_hook = (ViewHook){amend, arg};
}

void
table_writer_set_budget(TableWriter *writer, size_t bytes)
{
	writer->budget = LESSER(GREATER(bytes, MIN_BUDGET), MAX_BUDGET);
}

void
table_writer_guard_merges(TableWriter *writer, MergeGuard guard)
{
	writer->files->guard = guard;
}

static void
begin_move(TableWriter *writer)
{
	if (UNLIKELY(writer->is_torn))
		fail_with(
			FAIL_IO,
			"An error interrupted their writing, and only a part of the transaction was rolled back.",
			"Roll back the whole transaction.",
			"earlier changes of this transaction to Paimon table \"%s\" were lost",
			version_label(writer->layout->version));
	writer->is_torn = true;
}

static void
clear_buffer(TableWriter *writer)
{
	row_buffer_clear(writer->buffer);
	writer->spans = NULL;
	writer->nspans = 0;
}

static Sequences *
sequences_of(TableWriter *writer)
{
	if (!writer->sequences)
	{
		const TableVersion *start = writer->layout->version;
		Arena *caller = arena_switch(writer->arena);

		/* The newer the version, the less likely that the commit must renumber. */
		writer->sequences = sequences_load(
			writer->layout,
			writer->layout->bucket_mode == BUCKETS_UNAWARE ? start : version_at_latest(start),
			NULL);
		arena_switch(caller);
	}
	return writer->sequences;
}

/* Every record, in the order in which they apply, for readers of the table's changes. */
static void
write_changelog(TableWriter *writer, const Run *run, const BucketRows *ordered)
{
	const WriteLayout *layout = writer->layout;
	DataFile *file =
		changelog_file_create(layout, ordered->partition, ordered->bucket, writer->arena);
	PendingFile *pending = pending_files_add(writer->files, file, run->source.stamp);

	pending->plain_size =
		write_buffered_file(file, writer->buffer, ordered, run->source.sequences,
							pending_chain_records(pending->bucket->newest), writer->arena);
	pending->is_changelog = true;
	pending->is_superseded = false;
}

static void
write_keyed_rows(TableWriter *writer, const Run *run, BucketRows *bucket)
{
	row_buffer_order(writer->buffer, bucket);

	/* Postponed rows get their changelog when they get their buckets. */
	if (writer->layout->changelog_producer == PRODUCER_INPUT && bucket->bucket != BUCKET_POSTPONED)
		write_changelog(writer, run, bucket);

	BucketRowsList folded = fold_rows(writer->buffer, bucket);

	for (int i = 0; i < folded.count; i++)
		open_files_write(&writer->open, &run->source, folded.items[i], false);
}

static bool
may_share_file(WriteStamp a, WriteStamp b, uint32_t command)
{
	return a.level == b.level && (a.command < command) == (b.command < command);
}

/* Takes the run that starts at that span, and returns where the next one starts. */
static int
take_run(TableWriter *writer, int start, uint32_t command, Run *run)
{
	int end = start;

	*run = (Run){.source = {.buffer = writer->buffer, .stamp = writer->spans[start].stamp}};
	for (; end < writer->nspans &&
		   may_share_file(run->source.stamp, writer->spans[end].stamp, command);
		 end++)
	{
		const RowSpan *span = &writer->spans[end];

		run->source.stamp.command = LESSER(run->source.stamp.command, span->stamp.command);
		run->source.last_command = GREATER(run->source.last_command, span->stamp.command);
	}
	run->buckets = assigner_distribute(writer->assigner, writer->buffer,
									   (RowSpans){writer->spans + start, end - start});
	run->source.sequences = sequences_of(writer);
	return end;
}

static void
close_files_not_continued(TableWriter *writer, const Run *run, uint32_t command)
{
	for (int i = writer->open.count - 1; i >= 0; i--)
	{
		const PendingFile *pending = writer->open.items[i].pending;
		Bytes identity = bucket_identity(pending->file->partition, pending->file->bucket);

		if (!may_share_file(pending->stamp, run->source.stamp, command) ||
			!hash_map_get(run->buckets.by_identity, identity))
			open_files_close(&writer->open, &writer->open.items[i]);
	}
}

/* Keeps the rows of earlier commands apart from those of this one and later. */
static void
drain(TableWriter *writer, uint32_t command, bool more_will_come)
{
	begin_move(writer);

	Arena *caller = arena_switch(writer->scratch);

	for (int next = 0; next < writer->nspans;)
	{
		Run run;

		next = take_run(writer, next, command, &run);
		close_files_not_continued(writer, &run, command);
		for (int i = 0; i < run.buckets.count; i++)
		{
			if (writer->layout->is_keyed)
				write_keyed_rows(writer, &run, run.buckets.items[i]);
			else
				open_files_write(&writer->open, &run.source, run.buckets.items[i], more_will_come);
			open_files_relieve(&writer->open, writer->budget);
		}
	}
	while (!more_will_come && writer->open.count > 0)
		open_files_close(&writer->open, &writer->open.items[0]);
	arena_switch(caller);
	arena_reset(writer->scratch);
	clear_buffer(writer);
	writer->is_torn = false;
}

static RowSpan *
span_for(TableWriter *writer, WriteStamp stamp)
{
	int row = writer->buffer->nrows;

	if (writer->nspans > 0)
	{
		RowSpan *last = &writer->spans[writer->nspans - 1];

		if (last->end == row && last->stamp.command == stamp.command &&
			last->stamp.level == stamp.level)
			return last;
	}

	Arena *caller = arena_switch(writer->buffer->arena);
	RowSpan *span = array_push(writer->spans, writer->nspans);

	*span = (RowSpan){stamp, row, row};
	arena_switch(caller);
	return span;
}

/* With nothing to sort or group, a batch is best encoded while it is in the processor's cache. */
static bool
is_streaming(const TableWriter *writer)
{
	return writer->open.count > 0 && writer->layout->bucket_mode == BUCKETS_UNAWARE &&
		   writer->layout->version->schema->partition_keys.count == 0;
}

static inline void
add_row(TableWriter *writer, WriteStamp stamp, RowKind kind, const Value *values,
		const Value *row_id)
{
	RowBuffer *buffer = writer->buffer;

	/* A row that fills the buffer by itself is written before we return, so it needs no copy. */
	bool fills_buffer =
		row_size_checked(writer->layout->version->schema->row_type, values) > writer->budget;

	begin_move(writer);

	RowSpan *span = span_for(writer, stamp);

	if (fills_buffer)
		row_buffer_borrow(buffer, kind, values);
	else
		row_buffer_add(buffer, kind, values);
	if (writer->layout->row_id_column >= 0)
		row_buffer_add_row_id(buffer, row_id ? *row_id : NULL_VALUE);
	span->end++;
	writer->is_torn = false;

	if (fills_buffer || arena_size(buffer->arena) > writer->budget ||
		buffer->nrows >= writer->max_rows || (buffer->nrows >= BATCH_ROWS && is_streaming(writer)))
		drain(writer, stamp.command, true);
}

void
table_writer_add(TableWriter *writer, WriteStamp stamp, RowKind kind, const Value *values)
{
	add_row(writer, stamp, kind, values, NULL);
}

void
table_writer_add_tracked(TableWriter *writer, WriteStamp stamp, const Value *values, Value row_id)
{
	add_row(writer, stamp, ROW_INSERT, values, &row_id);
}

void
table_writer_end_statement(TableWriter *writer, uint32_t command)
{
	if (writer->open.count > 0)
		drain(writer, command, false);
}

/* The files of the commands before the limit.  A drain keeps apart those from the other on. */
static DataFileList
files_before(TableWriter *writer, uint32_t limit, uint32_t command)
{
	bool needs_drain = writer->is_torn;
	DataFileList visible;

	for (int i = 0; i < writer->nspans; i++)
		needs_drain |= writer->spans[i].stamp.command < limit;
	for (int i = 0; i < writer->open.count; i++)
		needs_drain |= writer->open.items[i].pending->stamp.command < limit;
	if (needs_drain)
	{
		drain(writer, command, false);
		small_files_merge(writer->layout, writer->files, writer->sequences);
	}
	if (!pending_files_visible(writer->files, limit, &visible))
		fail_with(FAIL_UNSUPPORTED,
				  "Rows from before and after the start of this query share a file by now.",
				  "Read the table in the query itself, not in a function that it calls later.",
				  "cannot read Paimon table \"%s\" as it was earlier in this transaction",
				  version_label(writer->layout->version));
	return visible;
}

DataFileList
table_writer_visible_files(TableWriter *writer, uint32_t command)
{
	return files_before(writer, command, command);
}

DataFileList
table_writer_all_files(TableWriter *writer, uint32_t command)
{
	return files_before(writer, UINT32_MAX, command);
}

DataFileList
table_writer_place(TableWriter *writer, const TableVersion *version)
{
	return settle_for_query(writer->settlement, version);
}

bool
table_writer_is_empty(const TableWriter *writer)
{
	return writer->nspans == 0 && writer->files->all.count == writer->files->ncopies;
}

PendingFileList
table_writer_finish(TableWriter *writer)
{
	drain(writer, UINT32_MAX, false);
	small_files_remove_parts(writer->layout, writer->files);
	return pending_files_current(writer->files);
}

void
table_writer_release(TableWriter *writer, int level)
{
	for (int i = writer->nspans - 1; i >= 0 && writer->spans[i].stamp.level >= level; i--)
		writer->spans[i].stamp.level = level - 1;
	assigner_end_level(writer->assigner, level, true);
	pending_files_release(writer->files, level);
}

PendingFileList
table_writer_roll_back(TableWriter *writer, int level)
{
	for (int i = writer->open.count - 1; i >= 0; i--)
	{
		if (writer->open.items[i].pending->stamp.level >= level)
			open_files_forget(&writer->open, &writer->open.items[i]);
	}
	while (writer->nspans > 0 && writer->spans[writer->nspans - 1].stamp.level >= level)
		writer->nspans--;
	if (writer->nspans == 0)
		clear_buffer(writer);
	if (writer->nspans == 0 && writer->open.count == 0)
		writer->is_torn = false;
	assigner_end_level(writer->assigner, level, false);
	return pending_files_roll_back(writer->files, level);
}
