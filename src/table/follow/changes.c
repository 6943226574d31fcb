/*
 * changes.c
 *	  The records that commits added to a table, as Paimon's incremental reads give them.
 *
 * Like Java, this skips overwrites, so replaying the records does not always give
 * the table.  To keep a copy equal, use catch_up.c.  The exception is our own DELETE
 * that takes records out of a keyed table's files, which gives what retracting the
 * rows would have.
 */
#include "table/follow/changes.h"

#include "scan/system_fields.h"
#include "table/commit/commit_checks.h"
#include "table/follow/lost_rows.h"

/* The rows that were lost, as deletions, and then the records that were added. */
typedef struct ReplacementReader
{
	BatchReader reader;
	BatchReader *dropped; /* NULL once it has ended */
	BatchReader *added;
} ReplacementReader;

void
changes_plan_bucket(const TableScan *scan, const BucketFiles *bucket, SplitList *splits)
{
	if (scan->branches[0].rules.engine == ENGINE_NONE)
	{
		table_scan_plan_bucket(scan, bucket, NULL, splits);
		return;
	}
	for (int i = 0; i < bucket->nfiles && bucket->bucket >= 0; i++)
	{
		SplitFile *member = mem_new(SplitFile);

		member->file = bucket->files[i];
		*array_push(splits->items, splits->count) =
			(Split){.kind = SPLIT_FILE, .files = member, .nfiles = 1, .nruns = 1, .npieces = 1};
	}
}

static bool
has_changelog(const TableSchema *schema)
{
	const char *producer = properties_get(&schema->options, "changelog-producer", "none");

	return schema_has_primary_key(schema) && !string_equal_any_case(string_trim(producer), "none");
}

static const TableSnapshot *
find_snapshot(const TableVersion *version, int64_t id)
{
	const TableDir *dir = &version->table->dir;
	const TableSnapshot *snapshot = table_dir_snapshot(dir, id);

	if (snapshot)
		return snapshot;

	/* A changelog can be kept for longer than its snapshot. */
	const Json *kept = has_changelog(version->schema)
						   ? table_dir_read(dir, "changelog", string_format("%" PRId64, id))
						   : NULL;

	return kept ? snapshot_from_json(kept) : snapshot_require(version->table, id);
}

/* NULL if the snapshot contributes nothing. */
static const ManifestRef *
list_of_changes(const TableSchema *schema, const TableSnapshot *snapshot)
{
	if (!has_changelog(schema))
		return string_equal(snapshot->commit_kind, "APPEND") ? &snapshot->delta_list : NULL;
	if (!snapshot->changelog_list.name || string_equal(snapshot->commit_kind, "OVERWRITE"))
		return NULL;
	return &snapshot->changelog_list;
}

static BatchReader *
open_records(const TableVersion *version, BucketList buckets, const DataType *row_type)
{
	SplitList *splits = mem_new(SplitList);
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version,
		.view = VIEW_AUDIT_LOG,
		.row_type = row_type,
		.counters = mem_new(ScanCounters),
	});

	for (int i = 0; i < buckets.count; i++)
		changes_plan_bucket(scan, buckets.items[i], splits);
	return table_scan_open(scan, split_list_next, splits);
}

static bool
advance_replacement(BatchReader *reader)
{
	ReplacementReader *self = (ReplacementReader *) reader;

	if (self->dropped && batch_follow(reader, self->dropped))
		return true;
	self->dropped = NULL;
	return batch_follow(reader, self->added);
}

static const Vector *
replacement_column(BatchReader *reader, int column)
{
	const ReplacementReader *self = (ReplacementReader *) reader;
	const Field *field = &reader->row_type->fields[column];

	if (self->dropped && field->id == FIELD_ID_ROW_KIND)
		return vector_constant(field->type, value_of_string(row_kind_name(ROW_DELETE)));
	return batch_source_column(reader, self->dropped ? self->dropped : self->added, column);
}

static bool
may_remove_records(const TableSchema *schema, const TableSnapshot *snapshot)
{
	return schema_has_primary_key(schema) && !has_changelog(schema) &&
		   string_equal(snapshot->commit_kind, "OVERWRITE") && snapshot_is_ours(snapshot);
}

/* Without the files that only hold copies of older records. */
static BucketList
new_records(const TableVersion *version)
{
	BucketList added = version_added_files(version, &version->snapshot->delta_list, 1);

	for (int i = 0; i < added.count; i++)
	{
		BucketFiles *bucket = added.items[i];
		DataFileList files = {0};

		for (int j = 0; j < bucket->nfiles; j++)
		{
			if (bucket->files[j]->source != FILE_FROM_COMPACTION)
				*array_push(files.items, files.count) = bucket->files[j];
		}
		bucket->files = files.items;
		bucket->nfiles = files.count;
	}
	return added;
}

/* A rescale changes no row, so recognizing one saves the search for lost rows. */
static bool
is_rescale(const TableVersion *version)
{
	BucketList added = version_added_files(version, &version->snapshot->delta_list, 1);
	BucketList deleted = version_deleted_files(version, version->snapshot->delta_list);

	if (added.count == 0 || deleted.count == 0)
		return false;

	const DataFile *new = added.items[0]->files[0];
	const DataFile *old = deleted.items[0]->files[0];

	return new->source == FILE_FROM_COMPACTION &&bytes_equal(new->partition, old->partition) &&
		   new->total_buckets != old->total_buckets;
}

static BatchReader *
open_replacement(const TableVersion *version, const DataType *row_type)
{
	static const BatchReaderOps ops = {advance_replacement, replacement_column};
	BucketList added = new_records(version);
	ReplacementReader *self = mem_new(ReplacementReader);

	batch_reader_init(&self->reader, &ops, row_type);
	self->dropped = lost_rows_open(version, added, row_type);
	self->added = open_records(version, added, row_type);
	return &self->reader;
}

BatchReader *
changes_open(const TableVersion *version, int64_t snapshot_id, const DataType *row_type)
{
	const TableSnapshot *snapshot = find_snapshot(version, snapshot_id);
	const ManifestRef *list = list_of_changes(version->schema, snapshot);

	version = version_at(version, snapshot);
	if (may_remove_records(version->schema, snapshot) && !is_rescale(version))
		return open_replacement(version, row_type);
	return open_records(version, list ? version_added_files(version, list, 1) : (BucketList){0},
						row_type);
}
