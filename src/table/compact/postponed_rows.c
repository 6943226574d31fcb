/*
 * postponed_rows.c
 *	  Moving the records of bucket -2 into their partition's real buckets.
 *
 * Those records are unsorted and unmerged, and their sequence numbers mean nothing.
 * They are written again as a transaction's would be, in their order of arrival.
 */
#include "table/compact/postponed_rows.h"

#include "base/bounds.h"
#include "base/progress.h"
#include "base/sort.h"
#include "table/read/file_reader.h"
#include "table/write/buckets/postponed.h"
#include "table/write/data_file.h"

#define BUFFER_BYTES ((size_t) (64 * MIB))

/* Later files wait for the next snapshot. */
#define MAX_INPUT_BYTES (1024 * MIB)

static int
compare_by_arrival(const void *a, const void *b, void *arg)
{
	return THREE_WAY((*(const DataFile *const *) a)->creation_millis,
					 (*(const DataFile *const *) b)->creation_millis);
}

static int
choose_bucket_count(const TableVersion *version, BucketList buckets)
{
	const BucketFiles *postponed = buckets.items[0];
	int count = stored_bucket_count(&(PartitionContents){.version = version, .buckets = buckets});
	double rows = 0;
	double bytes = 0;

	if (count > 0)
		return count;
	for (int i = 0; i < postponed->nfiles; i++)
	{
		rows += (double) postponed->files[i]->row_count;
		bytes += (double) postponed->files[i]->size;
	}
	return postponed_bucket_count(version->schema, (int64_t) LESSER(rows, INT64_MAX / 2),
								  (int64_t) LESSER(bytes, INT64_MAX / 2));
}

static void
replay_file(const CompactionRules *rules, const DataFile *file, TableWriter *writer)
{
	Arena *caller = arena_switch(arena_create("paimon postponed file"));
	BranchScan *scan = &rules->scan->branches[0];
	const DataType *record_type = scan->request.row_type;
	int kind_column = type_find_field_id(record_type, FIELD_ID_VALUE_KIND);
	int ncolumns = rules->layout->version->schema->row_type->nfields;
	SplitFile member = {.file = file};
	FileHandle handle = {.member = &member};
	BatchReader *reader = file_reader_open(scan, &handle, &(FileRequest){.row_type = record_type});
	Value *values = mem_new_array(Value, ncolumns);
	WriteStamp stamp = {0};

	while (batch_next(reader))
	{
		Arena *outer = arena_switch(reader->batch_arena);

		for (int row = 0; row < reader->nrows; row++)
		{
			for (int i = 0; i < ncolumns; i++)
				values[i] = vector_get(batch_column(reader, i), row);
			table_writer_add(writer, stamp, row_kind_at(batch_column(reader, kind_column), row),
							 values);
		}
		arena_switch(outer);
	}
	arena_delete(arena_switch(caller));
}

void
place_postponed_rows(const CompactionRules *rules, BucketWork *work)
{
	const BucketFiles *postponed = work->buckets.items[0];
	const DataFile **files = mem_copy(postponed->files, postponed->nfiles * sizeof(DataFile *));
	WriteLayout *layout = mem_copy(rules->layout, sizeof(WriteLayout));
	ChangeSet *changes = &work->changes;
	double bytes = 0;

	layout->bucket_mode = BUCKETS_FIXED;
	layout->total_buckets = choose_bucket_count(layout->version, work->buckets);
	work->writer = table_writer_create(layout);
	table_writer_set_budget(work->writer, BUFFER_BYTES);
	sort_stably(files, postponed->nfiles, sizeof(DataFile *), compare_by_arrival, NULL);
	for (int i = 0; i < postponed->nfiles && bytes < (double) MAX_INPUT_BYTES; i++)
	{
		progress_report("placing postponed rows", i, postponed->nfiles);
		replay_file(rules, files[i], work->writer);
		*array_push(changes->removed.items, changes->removed.count) = files[i];
		bytes += (double) files[i]->size;
	}
	work->has_more = changes->removed.count < postponed->nfiles;

	PendingFileList written = table_writer_finish(work->writer);

	for (int i = 0; i < written.count; i++)
	{
		DataFileList *list = written.items[i]->is_changelog ? &changes->changelog : &changes->added;

		*array_push(list->items, list->count) = written.items[i]->file;
	}
}
