/*
 * conflicts.c
 *	  Whether a transaction's files may still be added to what a table has become.
 *
 * An INSERT conflicts with nothing but a change of the table itself.  An UPDATE
 * or DELETE, like a row lock, conflicts with a commit that changed one of its
 * keys after it was read.
 */
#include "table/commit/conflicts.h"

#include "base/error.h"
#include "table/commit/changed_keys.h"
#include "table/live_files.h"

/* The check of one snapshot that was committed meanwhile. */
typedef struct RivalCheck
{
	const TableVersion *latest;
	const ReadSet *reads;
	KeyCheck *keys; /* NULL if none were read */
	int64_t id;
} RivalCheck;

/* Whether the snapshot may have changed rows in a bucket that was read before it. */
static bool
touches_buckets(const TableVersion *latest, const TableSnapshot *snapshot, const ReadSet *reads)
{
	bool is_keyed = schema_has_primary_key(latest->schema);

	if (string_equal(snapshot->commit_kind, "COMPACT"))
		return false;

	/* A change to an append table's deletion vectors is in no manifest list. */
	if (!is_keyed && snapshot->index_manifest.name)
		return true;

	const ManifestList *list = version_manifest_list(latest, snapshot->delta_list);

	for (int i = 0; i < list->count; i++)
	{
		DataFileList records = version_manifest_records(latest, list->items[i].file);

		for (int j = 0; j < records.count; j++)
		{
			const DataFile *file = records.items[j];
			const BucketRead *read = read_set_find(reads, file);

			if (read && read->earliest.snapshot < snapshot->id && (is_keyed || file->is_deletion))
				return true;
		}
	}
	return false;
}

static void
check_rival(void *arg)
{
	const RivalCheck *check = arg;
	const TableVersion *latest = check->latest;
	const TableSnapshot *snapshot = check->id == latest->snapshot->id
										? latest->snapshot
										: table_dir_snapshot(&latest->table->dir, check->id);

	if (!snapshot)
		fail(FAIL_MISSING_FILE, "snapshot %" PRId64 " has expired", check->id);
	if (check->keys && snapshot_changes_keys(check->keys, snapshot))
		report_conflict(latest, string_format("Snapshot %" PRId64 " changed a row that this "
											  "transaction changes or locks.",
											  check->id));
	if (check->reads->count > 0 && touches_buckets(latest, snapshot, check->reads))
		report_conflict(latest, string_format("Snapshot %" PRId64 " changed a bucket in which this "
											  "transaction changes or locks rows.",
											  check->id));
}

static void
require_harmless_rival(RivalCheck *check)
{
	Arena *caller = arena_switch(arena_create("paimon conflict check"));
	Failure failure;

	check_interrupts();
	if (!failure_catch(check_rival, check, &failure))
	{
		if (failure.kind == FAIL_MISSING_FILE)
			report_conflict(check->latest, "Snapshots that were committed meanwhile have expired.");
		failure_raise(&failure);
	}
	arena_delete(arena_switch(caller));
}

/*
 * Whether the snapshot that was read is gone, or its id has been reused.  One that
 * has expired counts as not rolled back; the caller checks the snapshots after it.
 */
static bool
was_rolled_back(const TableVersion *latest, ReadPoint read)
{
	const TableSnapshot *now = latest->snapshot;

	if (read.snapshot == 0)
		return false;
	if (!now || read.snapshot > now->id)
		return true;
	if (read.snapshot < now->id)
		now = table_dir_snapshot(&latest->table->dir, read.snapshot);
	return now && now->time_millis != read.millis;
}

/* The last snapshot that needs no check. */
static int64_t
last_harmless_snapshot(const TableVersion *latest, const ReadSet *reads)
{
	ReadPointList points = read_set_points(reads);
	int64_t earliest = read_point_of(latest).snapshot;

	/* After a lost race, reading the earlier rivals' files again would lose the next one too. */
	if (reads->keys && reads->count == 0)
	{
		ReadPoint verified = *key_reads_verified(reads->keys);

		if (points.count > 0 && verified.snapshot > 0 && !was_rolled_back(latest, verified))
			return verified.snapshot;
	}
	for (int i = 0; i < points.count; i++)
	{
		check_interrupts();
		if (was_rolled_back(latest, points.items[i]))
			report_conflict(latest, "The table was rolled back.");
		earliest = LESSER(earliest, points.items[i].snapshot);
	}
	return earliest;
}

void
require_unchanged_reads(const TableVersion *latest, const ReadSet *reads)
{
	int64_t harmless = last_harmless_snapshot(latest, reads);
	RivalCheck check = {latest, reads, NULL, read_point_of(latest).snapshot};

	if (reads->keys && check.id > harmless)
		check.keys = key_check_create(latest, reads->keys);
	for (; check.id > harmless; check.id--)
		require_harmless_rival(&check);
	if (reads->keys)
		*key_reads_verified(reads->keys) = read_point_of(latest);
}
