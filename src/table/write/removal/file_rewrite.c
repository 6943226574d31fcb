/*
 * file_rewrite.c
 *	  Copying the live rows of an append table's files to new files.
 *
 * A tracked row's id and sequence number follow from its file's record, until
 * the row is moved.  From then on they are stored with it, as Java does.
 */
#include "table/write/removal/file_rewrite.h"

#include "base/bounds.h"
#include "scan/system_fields.h"
#include "spec/deletion_vector.h"
#include "table/read/scan.h"

void
rewrite_input_add(RewriteInput *input, const DataFile *file, const DeletionRef *stored,
				  const Roaring *removed)
{
	SplitFile member = {.file = file, .deletions = stored};

	if (removed && removed->count > 0)
	{
		ByteBuffer vector = {0};

		deletion_vector_write(&vector, removed, true);
		member.deletions = deletions_with_pending(
			stored, &(RemovedRows){false, roaring_cardinality(removed), buffer_bytes(&vector)});
	}
	*array_push(input->files, input->nfiles) = member;
}

/* Pending rows get their ids when they are committed. */
static bool
keeps_row_ids(const RewriteInput *input)
{
	return input->layout->rules.tracks_rows && !input->files[0].file->is_pending;
}

const DataType *
rewrite_row_type(const RewriteInput *input)
{
	const DataType *columns = input->layout->version->schema->row_type;
	Field *fields = NULL;
	int count = 0;

	if (!keeps_row_ids(input))
		return columns;
	for (int i = 0; i < columns->nfields; i++)
		*array_push(fields, count) = columns->fields[i];
	*array_push(fields, count) = system_field(FIELD_ID_ROW_ID);
	*array_push(fields, count) = system_field(FIELD_ID_SEQUENCE_NUMBER);
	return type_row(fields, count);
}

BatchReader *
rewrite_input_open(const RewriteInput *input, const DataType *row_type)
{
	const TableVersion *version = input->layout->version;
	SplitList *splits = mem_new(SplitList);
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version_at(version, version->snapshot),
		.row_type = row_type,
		.counters = mem_new(ScanCounters),
	});

	for (int i = 0; i < input->nfiles; i++)
		*array_push(splits->items, splits->count) = (Split){
			.kind = SPLIT_FILE, .files = &input->files[i], .nfiles = 1, .nruns = 1, .npieces = 1};
	return table_scan_open(scan, split_list_next, splits);
}

static const StringList *
field_names(const DataType *row_type)
{
	StringList *names = mem_new(StringList);

	for (int i = 0; i < row_type->nfields; i++)
		string_list_add(names, row_type->fields[i].name);
	return names;
}

static void
describe_tracked_files(const RewriteInput *input, DataFileList written)
{
	int64_t least = INT64_MAX;
	int64_t greatest = INT64_MIN;

	for (int i = 0; i < input->nfiles; i++)
	{
		least = LESSER(least, input->files[i].file->min_sequence);
		greatest = GREATER(greatest, input->files[i].file->max_sequence);
	}
	for (int i = 0; i < written.count; i++)
	{
		DataFile *file = mem_copy(written.items[i], sizeof(DataFile));

		file->min_sequence = least;
		file->max_sequence = greatest;
		file->written_columns = field_names(rewrite_row_type(input));
		file->value_stats_columns = field_names(input->layout->version->schema->row_type);
		written.items[i] = file;
	}
}

DataFileList
rewrite_rows(const RewriteInput *input, BatchReader *rows, Leftovers *leftovers)
{
	const DataFile *first = input->files[0].file;
	WriteLayout layout = *input->layout;
	RollingTarget target = {
		.layout = &layout,
		.partition = first->partition,
		.bucket = first->bucket,
		.source = first->is_pending ? FILE_FROM_APPEND : FILE_FROM_COMPACTION,
		.first_sequence = first->min_sequence,
		.leftovers = leftovers,
	};

	/* The rows stay where an earlier number of buckets put them. */
	layout.total_buckets = first->total_buckets;
	layout.file_type = rewrite_row_type(input);

	DataFileList written = rolling_write_all(&target, rows);

	if (keeps_row_ids(input))
		describe_tracked_files(input, written);
	return written;
}

DataFileList
rewrite_files(const RewriteInput *input, Leftovers *leftovers)
{
	Arena *reading = arena_create("paimon rewritten files");
	Arena *caller = arena_switch(reading);
	BatchReader *rows = rewrite_input_open(input, rewrite_row_type(input));

	arena_switch(caller);

	DataFileList written = rewrite_rows(input, rows, leftovers);

	arena_delete(reading);
	return written;
}
