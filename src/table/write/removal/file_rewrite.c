/*
 * file_rewrite.c
 *	  Copying the live rows, or a keyed table's records, of some files to new files.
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

/* Pending rows get their sequence numbers, and any ids that they lack, at the commit. */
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

	if (input->layout->is_keyed)
		return record_type_of(input->layout);
	if (!keeps_row_ids(input))
		return input->layout->file_type;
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
		.view = input->layout->is_keyed ? VIEW_AUDIT_LOG : VIEW_ROWS,
		.row_type = row_type,
		.counters = mem_new(ScanCounters),
	});

	for (int i = 0; i < input->nfiles; i++)
		*array_push(splits->items, splits->count) = (Split){
			.kind = SPLIT_FILE, .files = &input->files[i], .nfiles = 1, .nruns = 1, .npieces = 1};
	return table_scan_open(scan, split_list_next, splits);
}

/* By these bounds, a keyed file keeps its place in level 0, and a tracked one its age. */
static void
keep_sequence_bounds(const RewriteInput *input, DataFileList written)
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
		.level = first->level,
		.source = first->is_pending ? FILE_FROM_APPEND : FILE_FROM_COMPACTION,
		.first_sequence = first->min_sequence,
		.expected_rows = layout.is_keyed ? first->row_count : 0,
		.leftovers = leftovers,
	};

	/* The rows stay where an earlier number of buckets put them. */
	layout.total_buckets = first->total_buckets;
	if (!layout.is_keyed)
		layout.file_type = rewrite_row_type(input);

	DataFileList written = rolling_write_all(&target, rows);

	if (layout.is_keyed || keeps_row_ids(input))
		keep_sequence_bounds(input, written);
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
