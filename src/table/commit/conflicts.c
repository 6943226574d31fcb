/*
 * conflicts.c
 *	  Whether a transaction's files may still be added to what a table has become.
 *
 * An INSERT conflicts with nothing but a change of the table itself.  An UPDATE
 * or DELETE, like a row lock, conflicts with any commit to its buckets other
 * than a compaction.
 */
#include "table/commit/conflicts.h"

#include "base/error.h"
#include "table/live_files.h"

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
require_buckets_untouched(const TableVersion *latest, int64_t id, const ReadSet *reads)
{
	Arena *scratch = arena_create("paimon conflict check");
	Arena *caller = arena_switch(scratch);
	const TableSnapshot *snapshot =
		id == latest->snapshot->id ? latest->snapshot : table_dir_snapshot(&latest->table->dir, id);

	check_interrupts();
	if (!snapshot)
		report_conflict(latest, "Snapshots that were committed meanwhile have expired.");
	if (touches_buckets(latest, snapshot, reads))
		report_conflict(latest, string_format("Snapshot %" PRId64 " changed a bucket in which this "
											  "transaction updates, deletes or locks rows.",
											  id));
	arena_switch(caller);
	arena_delete(scratch);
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

void
require_unchanged_buckets(const TableVersion *latest, const ReadSet *reads)
{
	int64_t latest_id = read_point_of(latest).snapshot;
	int64_t earliest_read = latest_id;
	int64_t verified = 0;

	for (int i = 0; i < reads->count; i++)
	{
		ReadPoint read = reads->items[i]->earliest;

		if (read.snapshot != verified && was_rolled_back(latest, read))
			report_conflict(latest, "The table was rolled back.");
		verified = read.snapshot;
		earliest_read = LESSER(earliest_read, read.snapshot);
	}
	for (int64_t id = latest_id; id > earliest_read; id--)
		require_buckets_untouched(latest, id, reads);
}
