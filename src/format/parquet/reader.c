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
#include "format/parquet/page_bounds.h"

/* Batches get shorter where rows average more than this allows, in any one column. */
#define BATCH_BYTES (2 * MIB)
#define BATCH_ENTRIES (128 * KIB)

/*
 * An average says nothing of a few adjacent rows, which may hold most of a chunk.
 * So in a large chunk of strings or lists, a batch also ends with its page.
 */
#define LARGE_CHUNK_BYTES (32 * MIB)

typedef struct ParquetReader
{
	BatchReader batch;
	ReadRequest request;
	const Footer *footer;
	RowReader row;
	RowRange share; /* the rows that the request's portion stands for */

	/* Row groups are chosen one ahead of the reading, so that they can be fetched meanwhile. */
	int unexamined;
	const RowGroup *upcoming;

	const RowGroup *group;
	Arena *group_arena;
	RowRanges ranges; /* what is left of the group */
	int batch_rows;
	PageBounds **large; /* of its chunks above LARGE_CHUNK_BYTES */
	int nlarge;

	bool is_narrowed;  /* the predicate has changed since the ranges were found */
	int64_t retest_at; /* the row of the group before which they are not found again */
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

static int64_t
row_at_offset(const Footer *footer, Int128 offset)
{
	if (footer->ngroups == 0 || offset >= footer->file->size)
		return INT64_MAX;

	const RowGroup *last = &footer->groups[footer->ngroups - 1];

	return (int64_t) ((last->first_row + last->nrows) * offset / footer->file->size);
}

static RowRange
share_of(const Footer *footer, ByteRange portion)
{
	if (portion.length == 0)
		return (RowRange){0, INT64_MAX};
	return (RowRange){row_at_offset(footer, portion.offset),
					  row_at_offset(footer, (Int128) portion.offset + portion.length)};
}

static bool
starts_in_share(const ParquetReader *reader, const RowGroup *group)
{
	return group->first_row >= reader->share.start && group->first_row < reader->share.end;
}

/*
 * Counted from the group's first.  Each share of a group decodes its dictionaries
 * again, and would fetch all of a remote one, so only large local ones are divided.
 */
static RowRange
own_rows(const ParquetReader *reader, const RowGroup *group)
{
	int64_t portion_rows = row_at_offset(reader->footer, reader->request.portion.length);

	if (file_is_remote(reader->footer->file) || group->nrows - portion_rows < portion_rows / 2)
		return (RowRange){0, starts_in_share(reader, group) ? group->nrows : 0};
	return (RowRange){GREATER(reader->share.start - group->first_row, 0),
					  LESSER(reader->share.end - group->first_row, group->nrows)};
}

static RowRanges
clip_ranges(RowRanges ranges, RowRange bounds)
{
	RowRanges clipped = {ranges.items, 0};

	for (int i = 0; i < ranges.count; i++)
	{
		RowRange range = {GREATER(ranges.items[i].start, bounds.start),
						  LESSER(ranges.items[i].end, bounds.end)};

		if (range.start < range.end)
			clipped.items[clipped.count++] = range;
	}
	return clipped;
}

/* Of the shares of a group, only one counts it. */
static void
count_group(const ParquetReader *reader, const RowGroup *group, bool is_read)
{
	RowGroupCounters *counters = reader->request.counters;

	if (counters && starts_in_share(reader, group))
		*(is_read ? &counters->read : &counters->skipped) += 1;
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
		RowRange own = own_rows(reader, group);

		check_interrupts();
		if (own.start >= own.end)
			continue;
		if (group_may_match(&filter) && (!is_remote || group_prefetch(&filter, &reader->row)))
			reader->upcoming = group;
		else
			count_group(reader, group, false);
	}
}

static int
rows_that_fit(const ColumnChunk *chunk, int64_t nrows)
{
	int64_t size = GREATER(chunk->uncompressed_size, chunk->string_bytes);
	int64_t by_bytes = BATCH_BYTES / GREATER(size / nrows, 1);
	int64_t by_entries = BATCH_ENTRIES / (chunk->nvalues / nrows);

	return (int) GREATER(LESSER(by_bytes, by_entries), 1);
}

static bool
is_large(const ColumnReader *column, const ColumnChunk *chunk, int64_t nrows)
{
	if (chunk->nvalues > nrows && chunk->nvalues > LARGE_CHUNK_BYTES / (int64_t) sizeof(Bytes))
		return true;
	return column_reader_converter(column)->type->storage == STORAGE_BYTES &&
		   GREATER(chunk->uncompressed_size, chunk->string_bytes) > LARGE_CHUNK_BYTES;
}

static void
enter_group(ParquetReader *reader, const RowGroup *group)
{
	GroupFilter filter = filter_for(reader, group);

	reader->group = group;
	reader->is_narrowed = false;
	reader->retest_at = 0;
	reader->large = NULL;
	reader->nlarge = 0;
	reader->batch_rows = request_batch_rows(&reader->request);
	for (int i = 0; i < reader->row.ncolumns; i++)
	{
		ColumnChunk chunk =
			footer_chunk(reader->footer, group, column_reader_position(reader->row.columns[i]));

		column_reader_start(reader->row.columns[i], &chunk, group->nrows);
		reader->batch_rows = LESSER(reader->batch_rows, rows_that_fit(&chunk, group->nrows));
		if (is_large(reader->row.columns[i], &chunk, group->nrows))
			*array_push(reader->large, reader->nlarge) =
				page_bounds_create(reader->footer->file, &chunk, group->nrows);
	}

	file_discard(reader->footer->file, group_offset(reader, group));
	choose_upcoming_group(reader);
	reader->ranges = group_candidate_rows(&filter);
	count_group(reader, group, reader->ranges.count > 0);
	reader->ranges = clip_ranges(reader->ranges, own_rows(reader, group));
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

/* This costs as much as a batch, and a top-N narrows after each, so the intervals double. */
static void
retest_pages(ParquetReader *reader)
{
	GroupFilter filter = filter_for(reader, reader->group);
	ErrorScope scope;

	reader->is_narrowed = false;
	reader->retest_at = reader->ranges.items[0].start * 2;
	enter_file_scope(&scope, reader->footer->file);

	RowRanges left = row_ranges_intersection(reader->ranges, group_indexed_rows(&filter));
	Arena *caller = arena_switch(reader->group_arena);

	reader->ranges = (RowRanges){mem_copy(left.items, left.count * sizeof(RowRange)), left.count};
	arena_switch(caller);
	error_scope_leave(&scope);
}

static void
parquet_narrow(BatchReader *batch, const Predicate *predicate)
{
	ParquetReader *reader = (ParquetReader *) batch;

	reader->request.predicate = predicate;
	reader->is_narrowed = true;
}

static void
end_batch_with_large_pages(ParquetReader *reader, int64_t first_row)
{
	Arena *caller = arena_switch(reader->group_arena);
	ErrorScope scope;

	enter_file_scope(&scope, reader->footer->file);
	for (int i = 0; i < reader->nlarge; i++)
	{
		int64_t end = page_bounds_end(reader->large[i], first_row);

		reader->batch.nrows = (int) LESSER(reader->batch.nrows, end - first_row);
	}
	error_scope_leave(&scope);
	arena_switch(caller);
}

static bool
parquet_advance(BatchReader *batch)
{
	ParquetReader *reader = (ParquetReader *) batch;

	if (reader->is_narrowed && reader->ranges.count > 0 &&
		reader->ranges.items[0].start >= reader->retest_at)
		retest_pages(reader);
	if (reader->ranges.count == 0 && !next_group(reader))
		return false;

	RowRange *range = reader->ranges.items;

	batch->position = reader->group->first_row + range->start;
	batch->nrows = (int) LESSER(range->end - range->start, reader->batch_rows);
	if (reader->nlarge > 0)
		end_batch_with_large_pages(reader, range->start);
	range->start += batch->nrows;
	if (range->start == range->end)
		reader->ranges = (RowRanges){range + 1, reader->ranges.count - 1};
	return true;
}

/* The whole column if the member is -1. */
static const Vector *
read_field(BatchReader *batch, int column, int member)
{
	ParquetReader *reader = (ParquetReader *) batch;
	ErrorScope file_scope;
	ErrorScope column_scope;

	enter_file_scope(&file_scope, reader->footer->file);
	error_scope_enter(&column_scope, "column", batch->row_type->fields[column].name);

	FieldReader *field = reader->row.fields[column];
	int64_t first_row = batch->position - reader->group->first_row;
	const Vector *vector = member < 0 ? field_reader_read(field, batch, first_row)
									  : field_reader_read_member(field, member, batch, first_row);

	error_scope_leave(&column_scope);
	error_scope_leave(&file_scope);
	return vector;
}

static const Vector *
parquet_column(BatchReader *batch, int column)
{
	return read_field(batch, column, -1);
}

static BatchReader *
parquet_open(InputFile *file, const ReadRequest *request)
{
	static const BatchReaderOps ops = {parquet_advance, parquet_column};
	ParquetReader *reader = mem_new(ParquetReader);
	ErrorScope scope;

	enter_file_scope(&scope, file);
	batch_reader_init(&reader->batch, &ops, request->row_type);
	reader->batch.field = read_field;
	reader->request = *request;
	reader->group_arena = arena_create("paimon parquet row group");
	reader->footer = footer_load(file);
	reader->share = share_of(reader->footer, request->portion);
	reader->row = row_reader_create(reader->footer, request->row_type);

	Arena *caller = arena_switch(reader->group_arena);

	choose_upcoming_group(reader);
	arena_switch(caller);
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
	.narrow = parquet_narrow,
};
