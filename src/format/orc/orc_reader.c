/*
 * orc_reader.c
 *	  ORC files, as batches.
 *
 * Advancing only counts rows.  A column catches up when it is asked for, by
 * the row index if it is a group or more behind, and else by skipping values.
 *
 * While one stripe is read, the wanted streams of the next are fetched, and the
 * footer of the one after that, which says where its streams are.
 */
#include "base/bounds.h"
#include "format/orc/orc_stats.h"
#include "format/orc/orc_values.h"

#define SCOPE_NAME "ORC file"

/* Batches of wide rows are shortened to about this size. */
#define BATCH_BYTES (16 * MIB)

/*
 * An average says nothing of a few adjacent rows, which may hold most of a file.
 * So a group of rows in which one column is this large is read a few at a time.
 */
#define LARGE_GROUP_BYTES (128 * MIB)
#define LARGE_GROUP_BATCH_ROWS 4

#define NOT_STARTED (-1)

typedef struct OrcReader
{
	BatchReader base;
	ReadRequest request;
	OrcFile *file;
	OrcColumn *root;
	int batch_rows;
	const OrcColumn **large; /* those that may have such a group */
	int nlarge;

	int *chosen; /* the numbers of the stripes to read */
	int nchosen;
	int nfetched;
	OrcStripe *stripe;
	OrcStripe *next_stripe;

	/* Rows, counted within the stripe. */
	int64_t batch_start;
	int64_t batch_end;
	int64_t matching_end; /* of the groups from here on that are known to be worth reading */
	int64_t *column_rows; /* where each column is, or NOT_STARTED */
} OrcReader;

typedef struct RangeList
{
	ByteRange *items;
	int count;
} RangeList;

static void
count_stripe(const OrcReader *reader, bool was_read)
{
	RowGroupCounters *counters = reader->request.counters;

	if (counters)
	{
		counters->read += was_read;
		counters->skipped += !was_read;
	}
}

static void
choose_stripes(OrcReader *reader)
{
	OrcFile *file = reader->file;
	const ReadRequest *request = &reader->request;
	Arena *scratch = arena_create("paimon ORC statistics");

	reader->chosen = mem_new_array(int, file->nstripes);

	Arena *caller = arena_switch(scratch);
	ProtoList stats = request->predicate ? orc_file_read_stripe_stats(file) : (ProtoList){0};

	for (int i = 0; i < file->nstripes; i++)
	{
		const OrcStripeInfo *stripe = &file->stripes[i];

		if (stripe->nrows == 0 || !request_covers(request, stripe->offset))
			continue;
		if (orc_stripe_may_match(file, reader->root, request,
								 stats.count > 0 ? stats.items[i] : bytes_of_string(""),
								 stripe->nrows))
			reader->chosen[reader->nchosen++] = i;
		else
			count_stripe(reader, false);
	}
	arena_switch(caller);
	arena_delete(scratch);
}

static bool
has_groups(const OrcStripe *stripe)
{
	return stripe->file->group_rows > 0 && stripe->file->group_rows < stripe->info->nrows;
}

static void
list_streams(const OrcStripe *stripe, const OrcColumn *column, RangeList *ranges)
{
	if (!column->stored)
		return;

	for (int kind = 0; kind < STREAM_KIND_COUNT; kind++)
	{
		ByteRange range = stripe->columns[column->stored->column].streams[kind];

		if (range.length > 0 && (kind != STREAM_ROW_INDEX || has_groups(stripe)))
			*array_push(ranges->items, ranges->count) = range;
	}
	for (int i = 0; i < column->nchildren; i++)
		list_streams(stripe, &column->children[i], ranges);
}

static void
prefetch_streams(const OrcStripe *stripe, const OrcColumn *root)
{
	RangeList ranges = {0};

	list_streams(stripe, root, &ranges);
	file_prefetch(stripe->file->source.file, ranges.items, ranges.count);
	mem_free(ranges.items);
}

static void
prefetch_footer(const OrcReader *reader, int index)
{
	if (index < reader->nchosen)
		file_prefetch(reader->file->source.file,
					  &reader->file->stripes[reader->chosen[index]].footer, 1);
}

static void
fetch_next_stripe(OrcReader *reader)
{
	reader->next_stripe = NULL;
	if (reader->nfetched == reader->nchosen)
		return;

	Arena *caller = arena_switch(reader->base.arena);

	prefetch_footer(reader, reader->nfetched + 1);
	reader->next_stripe = orc_stripe_open(reader->file, reader->chosen[reader->nfetched++]);
	prefetch_streams(reader->next_stripe, reader->root);
	arena_switch(caller);
}

/* Old writers say for each row that it is there.  The columns hold nothing for one that is not. */
static void
check_rows_are_present(OrcStripe *stripe)
{
	ByteRange range = stripe->columns[0].streams[STREAM_PRESENT];
	uint8_t bits[BATCH_ROWS];

	if (range.length == 0)
		return;

	OrcDecoder *present = orc_decoder_create(&stripe->file->source, range, CODING_BITS, false);

	for (int64_t left = stripe->info->nrows; left > 0; left -= BATCH_ROWS)
	{
		int count = (int) LESSER(left, BATCH_ROWS);

		check_interrupts();
		orc_decoder_read_bits(present, bits, count);
		require_intact(!memchr(bits, 0, count), "an ORC file has a null in place of a row");
	}
}

static bool
enter_next_stripe(OrcReader *reader)
{
	InputFile *input = reader->file->source.file;

	if (reader->stripe)
		arena_delete(reader->stripe->arena);
	reader->stripe = reader->next_stripe;
	if (!reader->stripe)
		return false;

	file_discard(input, reader->stripe->info->offset);
	fetch_next_stripe(reader);
	check_rows_are_present(reader->stripe);
	reader->batch_end = 0;
	reader->matching_end = 0;
	for (int i = 0; i < reader->root->nchildren; i++)
		reader->column_rows[i] = NOT_STARTED;
	return true;
}

/* Moves past groups that cannot match, and finds where the next ones that may match end. */
static bool
find_matching_rows(OrcReader *reader)
{
	OrcStripe *stripe = reader->stripe;
	int64_t nrows = stripe->info->nrows;
	int64_t group_rows = reader->file->group_rows;

	if (reader->batch_end < reader->matching_end)
		return true;

	reader->matching_end = nrows;
	if (!reader->request.predicate || !has_groups(stripe))
		return reader->batch_end < nrows;

	for (; reader->batch_end < nrows; reader->batch_end += group_rows)
	{
		check_interrupts();
		reader->matching_end = LESSER(reader->batch_end + group_rows, nrows);
		if (orc_group_may_match(stripe, reader->root, &reader->request,
								reader->batch_end / group_rows))
			return true;
	}
	return false;
}

static void
shorten_batch_in_large_group(OrcReader *reader)
{
	int64_t group_rows = reader->file->group_rows;
	int64_t group = reader->batch_start / group_rows;
	int64_t length = group_rows - reader->batch_start % group_rows;

	for (int i = 0; i < reader->nlarge; i++)
	{
		if (orc_estimate_group_bytes(reader->stripe, reader->large[i], group) > LARGE_GROUP_BYTES)
			length = LESSER(length, LARGE_GROUP_BATCH_ROWS);
	}
	reader->batch_end = LESSER(reader->batch_end, reader->batch_start + length);
}

static bool
move_to_next_batch(OrcReader *reader)
{
	bool found = reader->stripe && find_matching_rows(reader);

	while (!found)
	{
		if (!enter_next_stripe(reader))
			return false;
		found = find_matching_rows(reader);
		count_stripe(reader, found);
	}
	reader->batch_start = reader->batch_end;
	reader->batch_end = LESSER(reader->batch_start + reader->batch_rows, reader->matching_end);
	if (reader->nlarge > 0)
		shorten_batch_in_large_group(reader);
	reader->base.position = reader->stripe->info->first_row + reader->batch_start;
	reader->base.nrows = (int) (reader->batch_end - reader->batch_start);
	return true;
}

static bool
orc_advance(BatchReader *base)
{
	OrcReader *reader = (OrcReader *) base;
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, reader->file->source.file->uri);

	bool advanced = move_to_next_batch(reader);

	error_scope_leave(&scope);
	return advanced;
}

static void
catch_up(OrcReader *reader, OrcColumn *column, int64_t row)
{
	if (row == NOT_STARTED)
	{
		orc_column_start(column, reader->stripe, &reader->request);
		row = 0;
	}
	if (has_groups(reader->stripe))
	{
		int64_t group_rows = reader->file->group_rows;
		int64_t group = reader->batch_start / group_rows;

		if (group * group_rows > row && orc_column_seek(column, group))
			row = group * group_rows;
	}
	orc_column_skip(column, reader->batch_start - row);
}

static const Vector *
orc_column(BatchReader *base, int field)
{
	OrcReader *reader = (OrcReader *) base;
	OrcColumn *column = &reader->root->children[field];
	ErrorScope file_scope;
	ErrorScope column_scope;

	error_scope_enter(&file_scope, SCOPE_NAME, reader->file->source.file->uri);
	error_scope_enter(&column_scope, "column", base->row_type->fields[field].name);
	catch_up(reader, column, reader->column_rows[field]);

	const Vector *vector = orc_values_read(column, base->nrows);

	reader->column_rows[field] = reader->batch_end;
	error_scope_leave(&column_scope);
	error_scope_leave(&file_scope);
	return vector;
}

static void
orc_narrow(BatchReader *base, const Predicate *predicate)
{
	OrcReader *reader = (OrcReader *) base;
	int64_t group_rows = reader->file->group_rows;

	reader->request.predicate = predicate;

	/* The groups after the current one are tested again. */
	if (reader->stripe && has_groups(reader->stripe))
		reader->matching_end = LESSER(reader->matching_end, (reader->batch_end + group_rows - 1) /
																group_rows * group_rows);
}

static void
choose_batch_rows(OrcReader *reader)
{
	const OrcFile *file = reader->file;
	double total = 0;

	for (int i = 0; i < reader->root->nchildren; i++)
	{
		double bytes = orc_estimate_file_bytes(file, &reader->root->children[i]);

		total += bytes;
		if (bytes > LARGE_GROUP_BYTES && file->group_rows > 0)
			*array_push(reader->large, reader->nlarge) = &reader->root->children[i];
	}

	double fitting = BATCH_BYTES / (total / (double) GREATER(file->nrows, 1) + 1);

	reader->batch_rows = (int) GREATER(LESSER(fitting, request_batch_rows(&reader->request)), 1);
}

static BatchReader *
orc_open(InputFile *input, const ReadRequest *request)
{
	static const BatchReaderOps ops = {orc_advance, orc_column};
	OrcReader *reader = mem_new(OrcReader);
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, input->uri);
	batch_reader_init(&reader->base, &ops, request->row_type);
	reader->request = *request;
	reader->file = orc_file_open(input);
	reader->root = orc_column_plan(reader->file, request->row_type);
	reader->column_rows = mem_new_array(int64_t, reader->root->nchildren);
	choose_batch_rows(reader);
	choose_stripes(reader);
	fetch_next_stripe(reader);
	error_scope_leave(&scope);
	return &reader->base;
}

static const DataType *
orc_describe(InputFile *input)
{
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, input->uri);

	const DataType *row_type = orc_type_describe(&orc_file_open(input)->root);

	error_scope_leave(&scope);
	return row_type;
}

const FileFormat orc_format = {"orc", orc_file_prefetch, orc_open, orc_describe, orc_narrow};
