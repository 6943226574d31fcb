/*
 * reader.c
 *	  Parquet files as streams of batches.
 *
 * Advancing only decides which rows make the next batch.  Nothing is read or
 * decoded until a column is asked for.
 */
#include "base/bounds.h"
#include "base/error.h"
#include "format/format.h"
#include "format/parquet/fetching.h"

/* Batches get shorter where rows average more than this allows, in any one column. */
#define BATCH_BYTES (2 * MIB)
#define BATCH_ENTRIES (128 * KIB)

typedef struct ParquetReader
{
	BatchReader batch;
	ReadRequest request;
	const Footer *footer;
	RowReader row;

	/* Row groups are chosen one ahead of the reading, so that they can be fetched meanwhile. */
	int unexamined;
	const RowGroup *upcoming;

	const RowGroup *group;
	Arena *group_arena;
	RowRanges ranges; /* what is left of the group */
	int batch_rows;
} ParquetReader;

static void
enter_file_scope(ErrorScope *scope, const InputFile *file)
{
	error_scope_enter(scope, "Parquet file", file->uri);
}

static int64_t
group_offset(const ParquetReader *reader, const RowGroup *group)
{
	return footer_chunk(reader->footer, group, 0).range.offset;
}

static bool
group_is_in_portion(const ParquetReader *reader, const RowGroup *group)
{
	ByteRange portion = reader->request.portion;
	int64_t offset = group_offset(reader, group);

	return portion.length == 0 ||
		   (offset >= portion.offset && offset - portion.offset < portion.length);
}

static GroupFilter
filter_for(const ParquetReader *reader, const RowGroup *group)
{
	return (GroupFilter){reader->footer, group, reader->row.fields, reader->request.predicate};
}

static void
choose_upcoming_group(ParquetReader *reader)
{
	bool is_remote = file_is_remote(reader->footer->file);

	reader->upcoming = NULL;
	while (!reader->upcoming && reader->unexamined < reader->footer->ngroups)
	{
		const RowGroup *group = &reader->footer->groups[reader->unexamined++];
		GroupFilter filter = filter_for(reader, group);

		check_interrupts();
		if (!group_is_in_portion(reader, group))
			continue;
		if (group_may_match(&filter) && (!is_remote || group_prefetch(&filter, &reader->row)))
			reader->upcoming = group;
		else if (reader->request.counters)
			reader->request.counters->skipped++;
	}
}

static int
rows_that_fit(const ColumnChunk *chunk, int64_t nrows)
{
	int64_t by_bytes = BATCH_BYTES / GREATER(chunk->uncompressed_size / nrows, 1);
	int64_t by_entries = BATCH_ENTRIES / (chunk->nvalues / nrows);

	return (int) GREATER(LESSER(by_bytes, by_entries), 1);
}

static void
enter_group(ParquetReader *reader, const RowGroup *group)
{
	int requested_rows = reader->request.batch_rows;
	RowGroupCounters *counters = reader->request.counters;
	GroupFilter filter = filter_for(reader, group);

	reader->group = group;
	reader->batch_rows = requested_rows > 0 ? LESSER(requested_rows, BATCH_ROWS) : BATCH_ROWS;
	for (int i = 0; i < reader->row.ncolumns; i++)
	{
		ColumnChunk chunk =
			footer_chunk(reader->footer, group, column_reader_position(reader->row.columns[i]));

		column_reader_start(reader->row.columns[i], &chunk, group->nrows);
		reader->batch_rows = LESSER(reader->batch_rows, rows_that_fit(&chunk, group->nrows));
	}

	file_discard(reader->footer->file, group_offset(reader, group));
	choose_upcoming_group(reader);
	reader->ranges = group_candidate_rows(&filter);
	if (counters && reader->ranges.count > 0)
		counters->read++;
	else if (counters)
		counters->skipped++;
}

/* Moves to the next row group that has a row worth reading; false if there is none. */
static bool
next_group(ParquetReader *reader)
{
	InputFile *file = reader->footer->file;
	Arena *caller = arena_switch(reader->group_arena);
	ErrorScope scope;

	enter_file_scope(&scope, file);
	while (reader->ranges.count == 0 && reader->upcoming)
	{
		arena_reset(reader->group_arena);
		enter_group(reader, reader->upcoming);
	}
	if (reader->ranges.count == 0)
		file_discard(file, file->size);
	error_scope_leave(&scope);
	arena_switch(caller);
	return reader->ranges.count > 0;
}

static bool
parquet_advance(BatchReader *batch)
{
	ParquetReader *reader = (ParquetReader *) batch;

	if (reader->ranges.count == 0 && !next_group(reader))
		return false;

	RowRange *range = reader->ranges.items;

	batch->position = reader->group->first_row + range->start;
	batch->nrows = (int) LESSER(range->end - range->start, reader->batch_rows);
	range->start += batch->nrows;
	if (range->start == range->end)
		reader->ranges = (RowRanges){range + 1, reader->ranges.count - 1};
	return true;
}

static const Vector *
parquet_column(BatchReader *batch, int column)
{
	ParquetReader *reader = (ParquetReader *) batch;
	ErrorScope file_scope;
	ErrorScope column_scope;

	enter_file_scope(&file_scope, reader->footer->file);
	error_scope_enter(&column_scope, "column", batch->row_type->fields[column].name);

	const Vector *vector =
		field_reader_read(reader->row.fields[column], batch->position - reader->group->first_row,
						  batch->nrows, batch->selection);

	error_scope_leave(&column_scope);
	error_scope_leave(&file_scope);
	return vector;
}

static BatchReader *
parquet_open(InputFile *file, const ReadRequest *request)
{
	static const BatchReaderOps ops = {parquet_advance, parquet_column};
	ParquetReader *reader = mem_new(ParquetReader);
	ErrorScope scope;

	enter_file_scope(&scope, file);
	batch_reader_init(&reader->batch, &ops, request->row_type);
	reader->request = *request;
	reader->group_arena = arena_create("paimon parquet row group");
	reader->footer = footer_load(file);
	reader->row = row_reader_create(reader->footer, request->row_type);
	arena_switch(reader->group_arena);
	choose_upcoming_group(reader);
	arena_switch(reader->batch.arena);
	error_scope_leave(&scope);
	return &reader->batch;
}

static const DataType *
parquet_describe(InputFile *file)
{
	ErrorScope scope;

	enter_file_scope(&scope, file);

	const DataType *row_type = parquet_suggest_row_type(footer_load(file)->root);

	error_scope_leave(&scope);
	return row_type;
}

const FileFormat parquet_format = {
	.name = "parquet",
	.prefetch = footer_prefetch,
	.open = parquet_open,
	.describe = parquet_describe,
};
