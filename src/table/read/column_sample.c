/*
 * column_sample.c
 *	  A few blocks of consecutive values of one column, from all over a table.
 *
 * Each block costs the decompression of a page, so there are few. They are evenly
 * spaced from the first row to the last, so those of a sorted column are quantiles.
 */
#include "table/read/column_sample.h"

#include "base/error.h"
#include "base/slab.h"
#include "io/uri.h"
#include "table/read/prune.h"

/* One more than a prime, so that the blocks fall at different places in files of equal size. */
#define SAMPLED_BLOCKS 8
#define BLOCK_ROWS BATCH_ROWS

/* A longer string is cut short. */
#define MAX_SAMPLED_LENGTH 256

/* A block within a file is read as one of so many pieces. */
#define PIECES 256

/* Each remote file costs round trips. */
#define REMOTE_FILES 2

/* So many of the files that a search cannot rule out are asked what they would skip. */
#define FILES_ASKED 4

bool
table_is_remote(const TableVersion *version)
{
	return !file_is_local(version->table->dir.root);
}

/* Deletions that the manifests do not count, as in Iceberg's delete files, cost too much to read.
 */
static SplitFile *
without_uncounted_deletions(const SplitFile *member)
{
	SplitFile *copy = mem_copy(member, sizeof(SplitFile));

	if (copy->deletions && copy->deletions->cardinality == NOT_RECORDED)
		copy->deletions = NULL;
	return copy;
}

/* The scan's committed files that hold rows, each as a split of its own. */
static SplitList
list_files(const TableScan *scan)
{
	SplitList planned = table_scan_plan(scan);
	SplitList files = {0};

	for (const Split *split = planned.items; split < planned.items + planned.count; split++)
	{
		for (int i = 0; i < (split->kind == SPLIT_SLICES ? 1 : split->nfiles); i++)
		{
			SplitFile *member = without_uncounted_deletions(&split->files[i]);
			Split single = {SPLIT_FILE, split->branch, member, 1, 1, 0, 1};

			if (split->kind == SPLIT_SLICES)
				single = *split;
			if (!single.files->file->is_pending && split_record_count(&single) > 0)
				*array_push(files.items, files.count) = single;
		}
	}
	return files;
}

static ColumnStats
recorded_stats(const TableScan *scan, const Split *file)
{
	return file->kind == SPLIT_FILE
			   ? file_column_stats(&scan->branches[file->branch], file->files->file, 0)
			   : UNKNOWN_STATS;
}

static void
add_value(ColumnSample *sample, const DataType *type, Value value, double rows, Slab *slab)
{
	sample->rows += rows;
	if (value.is_null)
		return;
	if (type->storage == STORAGE_BYTES)
	{
		sample->bytes += (double) value.bytes.length * rows;
		value.bytes.length = LESSER(value.bytes.length, MAX_SAMPLED_LENGTH);
		if (type_is_string(type))
			value.bytes.length = utf8_valid_length(value.bytes);
		value.bytes = slab_copy_bytes(slab, value.bytes);
	}
	*array_push(sample->values, sample->count) = (SampledValue){value, sample->nblocks, rows};
}

/* Reads up to so many blocks from the start of the split. */
static void
read_blocks(ColumnSample *sample, TableScan *scan, Split split, int nblocks, Slab *slab)
{
	Arena *scratch = arena_create("paimon sample");
	Arena *caller = arena_switch(scratch);
	SplitList only = {&split, 1};
	BatchReader *reader = table_scan_open(scan, split_list_next, &only);
	const DataType *type = reader->row_type->fields[0].type;

	arena_switch(caller);
	for (; nblocks > 0 && batch_next(reader); nblocks--)
	{
		const Vector *vector = batch_column(reader, 0);

		for (int i = 0; i < reader->selection.count; i++)
			add_value(sample, type, vector_get(vector, selection_row(reader->selection, i)), 1,
					  slab);
		sample->nblocks++;
	}
	arena_delete(scratch);
}

/* Whether the reader can go straight to a piece of it. */
static bool
is_divisible(const Split *file, int nblocks)
{
	return file->kind == SPLIT_FILE && string_ends_with(file->files->file->name, ".parquet") &&
		   split_record_count(file) > 2.0 * nblocks * BLOCK_ROWS;
}

static void
read_evenly(ColumnSample *sample, TableScan *scan, SplitList files, Slab *slab)
{
	double spacing = (sample->table_rows - 1) / (SAMPLED_BLOCKS - 1);
	double start = 0; /* of the file, among the table's rows */
	int block = 0;

	for (Split *file = files.items; file < files.items + files.count; file++)
	{
		double rows = split_record_count(file);
		int first = block;

		while (block < SAMPLED_BLOCKS && block * spacing < start + rows)
			block++;
		if (block > first && !is_divisible(file, block - first))
			read_blocks(sample, scan, *file, block - first, slab);
		else
		{
			Split piece = *file;

			piece.npieces =
				(int) LESSER(LESSER(rows, (double) split_size(file)) / BLOCK_ROWS + 1, PIECES);
			for (int i = first; i < block; i++)
			{
				int number = (int) ((i * spacing - start) / rows * piece.npieces);

				if (i == first || number > piece.piece)
				{
					piece.piece = number;
					read_blocks(sample, scan, piece, 1, slab);
				}
			}
		}
		start += rows;
	}
}

/* Finds the table's size and bounds. Returns whether each file holds only one value, or NULL. */
static bool
survey_files(ColumnSample *sample, const TableScan *scan, const DataType *type, SplitList files)
{
	bool is_bounded = true;
	bool are_constant = true;

	sample->min = sample->max = NULL_VALUE;
	for (const Split *file = files.items; file < files.items + files.count; file++)
	{
		ColumnStats stats = recorded_stats(scan, file);

		check_interrupts();
		sample->table_rows += split_record_count(file);
		if (stats.null_count >= 0 && stats.null_count == stats.row_count)
			continue;
		is_bounded &= !stats.min.is_null && !stats.max.is_null;
		are_constant &= is_bounded && stats.null_count == 0 &&
						predicate_compare(type, stats.min, stats.max) == 0;
		if (!is_bounded)
			continue;
		if (sample->min.is_null || predicate_compare(type, stats.min, sample->min) < 0)
			sample->min = stats.min;
		if (sample->max.is_null || predicate_compare(type, stats.max, sample->max) > 0)
			sample->max = stats.max;
	}

	/* The bounds of strings may be cut short. */
	if (!is_bounded || type->storage == STORAGE_BYTES)
		sample->min = sample->max = NULL_VALUE;
	return are_constant;
}

ColumnSample
column_sample_take(TableScan *scan)
{
	const ScanRequest *request = &scan->branches[0].request;
	const DataType *type = request->row_type->fields[0].type;
	SplitList files = list_files(scan);
	ColumnSample sample = {0};
	Slab slab = {0};

	if (survey_files(&sample, scan, type, files))
	{
		for (const Split *file = files.items; file < files.items + files.count; file++)
			add_value(&sample, type, recorded_stats(scan, file).min, split_record_count(file),
					  &slab);
		sample.nblocks = 1;
	}
	else if (table_is_remote(request->version))
	{
		int count = LESSER(files.count, REMOTE_FILES);

		for (int i = 0; i < count; i++)
			read_blocks(&sample, scan, files.items[i * (files.count - 1) / (REMOTE_FILES - 1)],
						SAMPLED_BLOCKS / count, &slab);
	}
	else if (sample.table_rows <= SAMPLED_BLOCKS * BLOCK_ROWS && files.count <= 2 * SAMPLED_BLOCKS)
	{
		for (int i = 0; i < files.count; i++)
			read_blocks(&sample, scan, files.items[i], SAMPLED_BLOCKS, &slab);
	}
	else
		read_evenly(&sample, scan, files, &slab);
	return sample;
}

/* No column is asked for, so nothing but the file's metadata is read. */
static double
rows_not_skipped(ScanRequest request, Split file)
{
	Arena *scratch = arena_create("paimon sample");
	Arena *caller = arena_switch(scratch);
	const Predicate *predicate = request.predicate;
	SplitList only = {&file, 1};
	double rows = 0;

	request.predicate = NULL;

	TableScan *scan = table_scan_create(&request);

	table_scan_narrow(scan, predicate);

	BatchReader *reader = table_scan_open(scan, split_list_next, &only);

	while (batch_next(reader))
		rows += reader->selection.count;
	arena_switch(caller);
	arena_delete(scratch);
	return rows;
}

double
column_rows_searched(ScanRequest request, Value value, bool asks_files)
{
	request.predicate =
		predicate_leaf(PREDICATE_IN, 0, request.row_type->fields[0].type, &value, 1);

	const TableScan *search = table_scan_create(&request);
	SplitList files = list_files(search);
	double rows = 0;
	double asked = 0;
	double kept = 0;

	asks_files &= !table_is_remote(request.version) && search->nbranches == 1;
	for (int i = 0; i < files.count; i++)
	{
		double count = split_record_count(&files.items[i]);

		rows += count;
		if (asks_files && i < FILES_ASKED && is_divisible(&files.items[i], 1))
		{
			asked += count;
			kept += rows_not_skipped(request, files.items[i]);
		}
	}

	/* The value is in one of the files, which may not be among those that were asked. */
	return asked > 0 ? GREATER(rows * kept / asked, kept > 0 ? 0 : rows / files.count) : rows;
}
