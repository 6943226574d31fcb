/*
 * changes.c
 *	  The records that commits added to a table, as Paimon's incremental reads give them.
 *
 * Like Java, this skips overwrites, so replaying the records does not always give
 * the table.  To keep a copy equal, use catch_up.c.
 */
#include "table/follow/changes.h"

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

BatchReader *
changes_open(const TableVersion *version, int64_t snapshot_id, const DataType *row_type)
{
	const TableSnapshot *snapshot = find_snapshot(version, snapshot_id);
	const ManifestRef *list = list_of_changes(version->schema, snapshot);
	BucketList buckets = list ? version_added_files(version, list, 1) : (BucketList){0};
	SplitList *splits = mem_new(SplitList);
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version_at(version, snapshot),
		.view = VIEW_AUDIT_LOG,
		.row_type = row_type,
		.counters = mem_new(ScanCounters),
	});

	for (int i = 0; i < buckets.count; i++)
		changes_plan_bucket(scan, buckets.items[i], splits);
	return table_scan_open(scan, split_list_next, splits);
}
