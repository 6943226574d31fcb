/*
 * table_writer.c
 *	  One transaction's changes to one table, on their way from rows to files.
 *
 * Rows gather in a buffer, across statements, until it is full, a scan needs
 * them or the transaction commits.  Draining it gives each bucket of a keyed
 * table one sorted run.  An append table's files stay open from one drain to
 * the next, so that a large statement fills them to the target size.
 *
 * Levels never fall along the buffer or the list of files, so whatever a
 * subtransaction wrote is at their end.
 */
#include "table/write/table_writer.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/live_files.h"
#include "table/write/data_file.h"
#include "table/write/row_buffer.h"
#include "table/write/sequences.h"

#define MAX_OPEN_FILES 32
#define MIN_BUDGET ((size_t) MIB)
#define MAX_BUDGET ((size_t) (512 * MIB))

/* Buffered rows, from start to before end, that have one stamp. */
typedef struct Span
{
	WriteStamp stamp;
	int start;
	int end;
} Span;

/* The rows of consecutive spans that may share files. */
typedef struct Run
{
	WriteStamp stamp;
	uint32_t last_command;
	BucketRowsList buckets;
} Run;

typedef struct OpenFile
{
	PendingFile *pending;
	Arena *arena;
	FileWriter *encoder;
} OpenFile;

struct TableWriter
{
	const WriteLayout *layout;
	Arena *arena;
	Arena *scratch; /* for one drain */
	size_t budget;

	RowBuffer *buffer;
	Span *spans; /* in the buffer's arena; rows that were rolled back are in none */
	int nspans;

	OpenFile open[MAX_OPEN_FILES + 1];
	int nopen;
	PendingFileList files; /* the open ones too */
	Sequences *sequences;  /* NULL until the first file */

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
	writer->buffer = row_buffer_create(layout);
	return writer;
}

void
table_writer_set_budget(TableWriter *writer, size_t bytes)
{
	writer->budget = LESSER(GREATER(bytes, MIN_BUDGET), MAX_BUDGET);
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

static int64_t *
counter_of(TableWriter *writer, const DataFile *file)
{
	if (!writer->sequences)
	{
		const TableVersion *start = writer->layout->version;
		Arena *caller = arena_switch(writer->arena);

		/* The newer the version, the less likely that the commit must renumber. */
		writer->sequences =
			sequences_load(writer->layout,
						   writer->layout->bucket_function
							   ? version_resolve(start->table, (VersionRequest){0}, &start->context)
							   : start);
		arena_switch(caller);
	}
	return sequences_counter(writer->sequences, file);
}

static OpenFile *
open_file(TableWriter *writer, const Run *run, const BucketRows *bucket)
{
	Arena *caller = arena_switch(writer->arena);
	PendingFile *pending = mem_new(PendingFile);

	pending->file = data_file_create(writer->layout, bytes_copy(bucket->partition), bucket->bucket);
	pending->stamp = run->stamp;
	*array_push(writer->files.items, writer->files.count) = pending;
	writer->open[writer->nopen] = (OpenFile){pending, arena_create("paimon data file"), NULL};

	OpenFile *open = &writer->open[writer->nopen++];

	arena_switch(open->arena);
	pending->file->min_sequence = *counter_of(writer, pending->file);
	open->encoder = data_file_open(writer->layout, pending->file);
	arena_switch(caller);
	return open;
}

static void
forget_file(TableWriter *writer, OpenFile *open)
{
	arena_delete(open->arena);
	*open = writer->open[--writer->nopen];
}

static void
close_file(TableWriter *writer, OpenFile *open)
{
	Arena *caller = arena_switch(writer->arena);

	data_file_finish(writer->layout, open->pending->file, open->encoder);
	arena_switch(caller);
	forget_file(writer, open);
}

static OpenFile *
file_for(TableWriter *writer, const Run *run, const BucketRows *bucket)
{
	for (int i = 0; i < writer->nopen; i++)
	{
		const DataFile *file = writer->open[i].pending->file;

		if (file->bucket == bucket->bucket && bytes_equal(file->partition, bucket->partition))
			return &writer->open[i];
	}
	return open_file(writer, run, bucket);
}

static void
append_batch(TableWriter *writer, OpenFile *open, const int32_t *rows, int count)
{
	Arena *scratch = arena_create("paimon write batch");
	Arena *caller = arena_switch(scratch);
	DataFile *file = open->pending->file;
	int64_t *counter = counter_of(writer, file);

	check_interrupts();
	writer_append(open->encoder, row_buffer_batch(writer->buffer, rows, count, *counter),
				  (Selection){NULL, count});
	*counter += count;
	file->max_sequence = *counter - 1;
	for (int i = 0; writer->layout->is_keyed && i < count; i++)
		file->retraction_count += row_kind_retracts(row_buffer_kind(writer->buffer, rows[i]));
	arena_switch(caller);
	arena_delete(scratch);
}

static void
set_key_range(TableWriter *writer, DataFile *file, int first_row, int last_row)
{
	Bytes least = row_buffer_key(writer->buffer, first_row);
	Bytes greatest = row_buffer_key(writer->buffer, last_row);
	Arena *caller = arena_switch(writer->arena);

	file->min_key = bytes_copy(least);
	file->max_key = bytes_copy(greatest);
	arena_switch(caller);
}

/* Ends row groups early, the largest first, while the open files hold too much. */
static void
relieve_memory(TableWriter *writer)
{
	for (int round = 0; round < writer->nopen; round++)
	{
		FileWriter *largest = writer->open[0].encoder;
		size_t total = 0;

		for (int i = 0; i < writer->nopen; i++)
		{
			total += writer_memory(writer->open[i].encoder);
			if (writer_memory(writer->open[i].encoder) > writer_memory(largest))
				largest = writer->open[i].encoder;
		}
		if (total <= writer->budget)
			return;
		writer_flush(largest);
	}
}

static bool
has_only_inserts(const RowBuffer *buffer, const BucketRows *bucket)
{
	for (int i = 0; i < bucket->nrows; i++)
	{
		if (row_buffer_kind(buffer, bucket->rows[i]) != ROW_INSERT)
			return false;
	}
	return true;
}

static void
write_bucket(TableWriter *writer, const Run *run, BucketRows *bucket, bool may_stay_open)
{
	const WriteLayout *layout = writer->layout;
	bool is_blind = !layout->is_keyed || has_only_inserts(writer->buffer, bucket);

	if (layout->is_keyed)
		row_buffer_sort(writer->buffer, bucket);
	for (int done = 0; done < bucket->nrows;)
	{
		OpenFile *open = file_for(writer, run, bucket);
		PendingFile *pending = open->pending;
		int first_row = bucket->rows[done];
		bool is_full = false;

		pending->stamp.command = LESSER(pending->stamp.command, run->stamp.command);
		pending->last_command = GREATER(pending->last_command, run->last_command);
		if (is_blind)
			pending->stamp.read = NOTHING_READ;
		while (done < bucket->nrows && !is_full)
		{
			int count = LESSER(bucket->nrows - done, BATCH_ROWS);

			append_batch(writer, open, bucket->rows + done, count);
			done += count;
			is_full = writer_size(open->encoder) >= layout->target_file_size;
		}
		if (layout->is_keyed)
			set_key_range(writer, pending->file, first_row, bucket->rows[done - 1]);
		if (is_full || !may_stay_open || writer->nopen > MAX_OPEN_FILES)
			close_file(writer, open);
	}
	relieve_memory(writer);
}

static bool
may_share_file(WriteStamp a, WriteStamp b, uint32_t command)
{
	return a.level == b.level && (a.command < command) == (b.command < command);
}

/* Takes the run that starts at that span, and returns where the next one starts. */
static int
take_run(const TableWriter *writer, int start, uint32_t command, Run *run)
{
	int end = start;

	*run = (Run){.stamp = writer->spans[start].stamp};
	for (; end < writer->nspans && may_share_file(run->stamp, writer->spans[end].stamp, command);
		 end++)
	{
		const Span *span = &writer->spans[end];

		run->stamp.command = LESSER(run->stamp.command, span->stamp.command);
		run->stamp.read = read_point_earlier(run->stamp.read, span->stamp.read);
		run->last_command = GREATER(run->last_command, span->stamp.command);
		row_buffer_distribute(writer->buffer, span->start, span->end, &run->buckets);
	}
	return end;
}

static void
close_files_not_continued(TableWriter *writer, const Run *run, uint32_t command)
{
	for (int i = writer->nopen - 1; i >= 0; i--)
	{
		const PendingFile *pending = writer->open[i].pending;
		Bytes identity = bucket_identity(pending->file->partition, pending->file->bucket);

		if (!may_share_file(pending->stamp, run->stamp, command) ||
			!hash_map_get(run->buckets.by_identity, identity))
			close_file(writer, &writer->open[i]);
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
			write_bucket(writer, &run, run.buckets.items[i],
						 more_will_come && !writer->layout->is_keyed);
	}
	while (!more_will_come && writer->nopen > 0)
		close_file(writer, &writer->open[0]);
	arena_switch(caller);
	arena_reset(writer->scratch);
	clear_buffer(writer);
	writer->is_torn = false;
}

static Span *
span_for(TableWriter *writer, WriteStamp stamp)
{
	int row = writer->buffer->nrows;

	if (writer->nspans > 0)
	{
		Span *last = &writer->spans[writer->nspans - 1];

		if (last->end == row && last->stamp.command == stamp.command &&
			last->stamp.level == stamp.level && last->stamp.read.snapshot == stamp.read.snapshot)
			return last;
	}

	Arena *caller = arena_switch(writer->buffer->arena);
	Span *span = array_push(writer->spans, writer->nspans);

	*span = (Span){stamp, row, row};
	arena_switch(caller);
	return span;
}

/* With nothing to sort or group, a batch is best encoded while it is in the processor's cache. */
static bool
is_streaming(const TableWriter *writer)
{
	return writer->nopen > 0 && !writer->layout->bucket_function &&
		   writer->layout->version->schema->partition_keys.count == 0;
}

void
table_writer_add(TableWriter *writer, WriteStamp stamp, RowKind kind, const Value *values)
{
	RowBuffer *buffer = writer->buffer;

	begin_move(writer);

	Span *span = span_for(writer, stamp);

	row_buffer_add(buffer, kind, values);
	span->end++;
	writer->is_torn = false;

	if (arena_size(buffer->arena) > writer->budget ||
		(buffer->nrows >= BATCH_ROWS && is_streaming(writer)))
		drain(writer, stamp.command, true);
}

void
table_writer_end_statement(TableWriter *writer, uint32_t command)
{
	if (writer->nopen > 0)
		drain(writer, command, false);
}

DataFileList
table_writer_visible_files(TableWriter *writer, uint32_t command)
{
	bool needs_drain = writer->is_torn;
	DataFileList visible = {0};

	for (int i = 0; i < writer->nspans; i++)
		needs_drain |= writer->spans[i].stamp.command < command;
	for (int i = 0; i < writer->nopen; i++)
		needs_drain |= writer->open[i].pending->stamp.command < command;
	if (needs_drain)
		drain(writer, command, false);

	for (int i = 0; i < writer->files.count; i++)
	{
		const PendingFile *pending = writer->files.items[i];

		if (pending->stamp.command >= command)
			continue;
		if (pending->last_command >= command)
			fail_with(FAIL_UNSUPPORTED,
					  "Rows from before and after the start of this query share a file by now.",
					  "Read the table in the query itself, not in a function that it calls later.",
					  "cannot read Paimon table \"%s\" as it was earlier in this transaction",
					  version_label(writer->layout->version));

		DataFile *file = mem_copy(pending->file, sizeof(DataFile));

		file->is_pending = true;
		file->min_sequence = file->max_sequence = PENDING_SEQUENCE_BASE + i;
		*array_push(visible.items, visible.count) = file;
	}
	return visible;
}

bool
table_writer_is_empty(const TableWriter *writer)
{
	return writer->nspans == 0 && writer->files.count == 0;
}

PendingFileList
table_writer_finish(TableWriter *writer)
{
	drain(writer, UINT32_MAX, false);
	return writer->files;
}

void
table_writer_release(TableWriter *writer, int level)
{
	for (int i = writer->nspans - 1; i >= 0 && writer->spans[i].stamp.level >= level; i--)
		writer->spans[i].stamp.level = level - 1;
	for (int i = writer->files.count - 1; i >= 0 && writer->files.items[i]->stamp.level >= level;
		 i--)
		writer->files.items[i]->stamp.level = level - 1;
}

PendingFileList
table_writer_roll_back(TableWriter *writer, int level)
{
	PendingFileList *files = &writer->files;
	int old_count = files->count;

	for (int i = writer->nopen - 1; i >= 0; i--)
	{
		if (writer->open[i].pending->stamp.level >= level)
			forget_file(writer, &writer->open[i]);
	}
	while (files->count > 0 && files->items[files->count - 1]->stamp.level >= level)
		files->count--;
	while (writer->nspans > 0 && writer->spans[writer->nspans - 1].stamp.level >= level)
		writer->nspans--;
	if (writer->nspans == 0)
		clear_buffer(writer);
	if (writer->nspans == 0 && writer->nopen == 0)
		writer->is_torn = false;
	return (PendingFileList){old_count > 0 ? files->items + files->count : NULL,
							 old_count - files->count};
}
