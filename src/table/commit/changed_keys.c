/*
 * changed_keys.c
 *	  Whether a snapshot of a keyed table has changed keys that a transaction read.
 *
 * The keys come from the files that the snapshot itself added or removed.  Those
 * stay until it expires, whatever has been compacted since.
 */
#include "table/commit/changed_keys.h"

#include "base/error.h"
#include "table/commit/commit_checks.h"
#include "table/read/prune.h"
#include "table/write/stored_rows.h"

struct KeyCheck
{
	const TableVersion *latest;
	const KeyReads *reads;
	KeyShape key;
	Arena *arena;
	TableScan *bounded; /* skips what lies outside the range of our keys */
	BucketTest *bucket_test;
	TableScan *unbounded; /* NULL until it is needed */
};

static TableScan *
create_scan(const KeyCheck *check, const Predicate *predicate)
{
	Arena *caller = arena_switch(check->arena);
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version_at(check->latest, check->latest->snapshot),
		.view = VIEW_AUDIT_LOG,
		.row_type = check->key.type,
		.predicate = predicate,
		.counters = mem_new(ScanCounters),
	});

	arena_switch(caller);
	return scan;
}

KeyCheck *
key_check_create(const TableVersion *latest, const KeyReads *reads)
{
	const DataType *key_type = schema_project(latest->schema, latest->schema->primary_keys);
	KeyCheck *check = mem_new(KeyCheck);

	if (!type_equal(key_type, key_reads_type(reads)))
		report_conflict(latest, "Its primary key was changed.");
	*check =
		(KeyCheck){latest, reads, key_shape_of(latest->schema, key_type), .arena = arena_current()};
	check->bounded = create_scan(check, key_reads_bounds(reads));
	check->bucket_test = bucket_test_create(&check->bounded->branches[0]);
	return check;
}

/* NULL if the file cannot have one of our keys. */
static TableScan *
scan_for(KeyCheck *check, const DataFile *file)
{
	const BranchScan *bounded = &check->bounded->branches[0];

	/* A postponed file is not sorted, so its first and last keys bound nothing. */
	if (file->bucket < 0 && !check->unbounded)
		check->unbounded = create_scan(check, NULL);
	if (file->bucket < 0)
		return check->unbounded;
	return file_may_match(bounded, file, bounded->request.predicate) &&
				   bucket_test_allows(check->bucket_test, file)
			   ? check->bounded
			   : NULL;
}

/* How many of the file's records have a key that was read before that snapshot. */
static int64_t
count_read_keys(KeyCheck *check, SplitFile member, int64_t snapshot)
{
	TableScan *scan = scan_for(check, member.file);
	int64_t count = 0;

	if (!scan)
		return 0;

	Arena *scratch = arena_create("paimon changed keys");
	Arena *caller = arena_switch(scratch);
	Split split = {.kind = SPLIT_FILE, .files = &member, .nfiles = 1, .nruns = 1, .npieces = 1};
	SplitList splits = {&split, 1};
	BatchReader *reader = table_scan_open(scan, split_list_next, &splits);
	Value *values = mem_new_array(Value, check->key.type->nfields);

	while (batch_next(reader))
	{
		arena_switch(reader->batch_arena);
		for (int i = 0; i < reader->selection.count; i++)
			count +=
				key_reads_precede(check->reads, batch_key(reader, check->key, i, values), snapshot);
		arena_switch(scratch);
	}
	arena_switch(caller);
	arena_delete(scratch);
	return count;
}

/* Our DELETE copies the records that stay, so only a loss of some is a change. */
static bool
files_change_keys(KeyCheck *check, const TableSnapshot *snapshot)
{
	const ManifestList *list = version_manifest_list(check->latest, snapshot->delta_list);
	bool is_compaction = string_equal(snapshot->commit_kind, "COMPACT");
	bool may_copy = string_equal(snapshot->commit_kind, "OVERWRITE") && snapshot_is_ours(snapshot);
	int64_t lost = 0;

	for (int i = 0; i < list->count; i++)
	{
		DataFileList records = version_manifest_records(check->latest, list->items[i].file);

		for (int j = 0; j < records.count; j++)
		{
			const DataFile *file = records.items[j];

			/* A compaction changes only the rows that it brings out of postponed files. */
			check_interrupts();
			if (is_compaction && file->bucket >= 0)
				continue;

			int64_t count = count_read_keys(check, (SplitFile){.file = file}, snapshot->id);

			if (may_copy && file->is_deletion)
				lost += count;
			else if (may_copy && file->source == FILE_FROM_COMPACTION)
				lost -= count;
			else if (count > 0)
				return true;
		}
	}
	return lost != 0;
}

/* Where the merge engine has no record for a DELETE, Spark and we use deletion vectors. */
static bool
vectors_remove_keys(KeyCheck *check, const TableSnapshot *snapshot)
{
	const TableSnapshot *previous =
		table_dir_snapshot(&check->latest->table->dir, snapshot->id - 1);

	if (!previous)
		fail(FAIL_MISSING_FILE, "snapshot %" PRId64 " has expired", snapshot->id - 1);
	if (string_equal(previous->index_manifest.name, snapshot->index_manifest.name))
		return false;

	const TableVersion *version = version_at(check->latest, snapshot);
	const IndexManifest *before = version_index_manifest(version_at(version, previous));
	const IndexManifest *after = version_index_manifest(version);
	BucketList buckets =
		version_live_files(version, check->key.type, key_reads_bounds(check->reads));

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];
			SplitFile old = {file, before ? index_manifest_find(before, file) : NULL, 0};
			SplitFile new = {file, index_manifest_find(after, file), 0};

			check_interrupts();
			if (new.deletions &&
				!(old.deletions &&
				  string_equal(old.deletions->index_name, new.deletions->index_name)) &&
				count_read_keys(check, old, snapshot->id) >
					count_read_keys(check, new, snapshot->id))
				return true;
		}
	}
	return false;
}

bool
snapshot_changes_keys(KeyCheck *check, const TableSnapshot *snapshot)
{
	const Properties *options = &check->latest->schema->options;

	if (string_equal(snapshot->commit_kind, "COMPACT"))
		return properties_get_integer(options, "bucket", BUCKET_UNASSIGNED) == BUCKET_POSTPONED &&
			   files_change_keys(check, snapshot);
	return files_change_keys(check, snapshot) ||
		   (snapshot->id > 1 && snapshot->index_manifest.name &&
			properties_get_boolean(options, "deletion-vectors.enabled", false) &&
			vectors_remove_keys(check, snapshot));
}
