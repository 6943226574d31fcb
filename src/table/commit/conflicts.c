/*
 * conflicts.c
 *	  Whether a transaction's files may still be added to what a table has become.
 *
 * An INSERT conflicts with nothing but a change of the table itself.  An UPDATE
 * or DELETE conflicts with any commit to its buckets other than a compaction.
 */
#include "table/commit/conflicts.h"

#include "base/error.h"
#include "catalog/publish.h"
#include "table/live_files.h"

/*
 * Our commits say whether another engine ever came before, so that the latest
 * snapshot tells it for the whole history, even the part that has expired.
 */
#define SOLE_USER_PREFIX "paimon_fdw:"
#define SHARING_USER_PREFIX "paimon_fdw-shared:"

static NORETURN void
report_conflict(const WriteLayout *layout, const char *detail)
{
	fail_with(FAIL_CONFLICT, detail, "Retry the transaction.",
			  "could not serialize access to Paimon table \"%s\" due to a concurrent change",
			  version_label(layout->version));
}

/* A directory has no id, but a new table in it has new schema files. */
static bool
has_schema(const TableVersion *latest, const TableSchema *schema)
{
	if (latest->schema->id < schema->id)
		return false;
	if (latest->schema->id > schema->id && latest->table->id)
		return true;

	const TableSchema *stored = version_schema(latest, schema->id);

	return stored->time_millis == schema->time_millis &&
		   type_equal(stored->row_type, schema->row_type);
}

void
require_same_table(const WriteLayout *layout, const TableVersion *latest)
{
	const TableVersion *start = layout->version;

	if (!string_equal(start->table->id, latest->table->id) ||
		!string_equal(start->table->dir.root, latest->table->dir.root) ||
		!has_schema(latest, start->schema))
		report_conflict(layout, "The table was replaced.");
	if (latest->schema->id == start->schema->id)
		return;

	/* Files of an older schema stay readable, as long as their rows are in the right place. */
	const WriteLayout *now = write_layout_of(latest);

	if (now->total_buckets != layout->total_buckets ||
		!type_equal(latest->schema->key_type, start->schema->key_type) ||
		!type_equal(latest->schema->partition_type, start->schema->partition_type) ||
		(now->bucket_function && !type_equal(bucket_key_type(now->bucket_function),
											 bucket_key_type(layout->bucket_function))))
		report_conflict(layout, "Its keys or its number of buckets were changed.");
}

/* Whether the snapshot adds or deletes a file in a bucket that was read before it. */
static bool
touches_buckets(const TableVersion *latest, const TableSnapshot *snapshot, const HashMap *read)
{
	if (string_equal(snapshot->commit_kind, "COMPACT"))
		return false;

	const ManifestList *list = version_manifest_list(latest, snapshot->delta_list);

	for (int i = 0; i < list->count; i++)
	{
		DataFileList records = version_manifest_records(latest, list->items[i].file);

		for (int j = 0; j < records.count; j++)
		{
			const DataFile *file = records.items[j];
			const WriteStamp *stamp =
				hash_map_get(read, bucket_identity(file->partition, file->bucket));

			if (stamp && stamp->read_snapshot < snapshot->id)
				return true;
		}
	}
	return false;
}

static void
require_buckets_untouched(const WriteLayout *layout, const TableVersion *latest, int64_t id,
						  const HashMap *read)
{
	Arena *scratch = arena_create("paimon conflict check");
	Arena *caller = arena_switch(scratch);
	const TableSnapshot *snapshot =
		id == latest->snapshot->id ? latest->snapshot : table_dir_snapshot(&latest->table->dir, id);

	check_interrupts();
	if (!snapshot)
		report_conflict(layout, "Snapshots that were committed meanwhile have expired.");
	if (touches_buckets(latest, snapshot, read))
		report_conflict(
			layout, string_format("Snapshot %" PRId64
								  " changed a bucket in which this transaction updates or deletes.",
								  id));
	arena_switch(caller);
	arena_delete(scratch);
}

/* One that has expired is let pass: the snapshots after it are checked in their turn. */
static bool
was_rolled_back(const TableVersion *latest, const WriteStamp *stamp)
{
	const TableSnapshot *now = latest->snapshot;

	if (stamp->read_snapshot == 0)
		return false;
	if (!now || stamp->read_snapshot > now->id)
		return true;
	if (stamp->read_snapshot < now->id)
		now = table_dir_snapshot(&latest->table->dir, stamp->read_snapshot);
	return now && now->time_millis != stamp->read_millis;
}

void
require_unchanged_buckets(const WriteLayout *layout, const TableVersion *latest,
						  PendingFileList files)
{
	int64_t latest_id = latest->snapshot ? latest->snapshot->id : 0;
	int64_t earliest_read = latest_id;
	int64_t verified = 0;
	HashMap *read = hash_map_create(); /* for each bucket, the stamp of its earliest read */

	for (int i = 0; i < files.count; i++)
	{
		PendingFile *pending = files.items[i];
		int64_t id = pending->stamp.read_snapshot;

		if (id == NOTHING_READ)
			continue;
		if (id != verified && was_rolled_back(latest, &pending->stamp))
			report_conflict(layout, "The table was rolled back.");
		verified = id;

		void **slot =
			hash_map_slot(read, bucket_identity(pending->file->partition, pending->file->bucket));

		if (!*slot || id < ((const WriteStamp *) *slot)->read_snapshot)
			*slot = &pending->stamp;
		earliest_read = LESSER(earliest_read, id);
	}

	for (int64_t id = latest_id; id > earliest_read; id--)
		require_buckets_untouched(layout, latest, id, read);
}

static bool
is_ours_alone(const TableVersion *version)
{
	return !version->snapshot || string_after(version->snapshot->commit_user, SOLE_USER_PREFIX);
}

void
require_no_other_writer(const TableVersion *version, bool allows_shared_writes)
{
	if (!allows_shared_writes && !catalog_arbitrates(version->table) && !is_ours_alone(version))
		fail_with(
			FAIL_UNSUPPORTED,
			"Without a REST catalog, other engines do not publish snapshots atomically: one that "
			"commits at the same moment can overwrite this commit, whose rows are then lost.",
			"Use a REST catalog, or set the option \"shared_writes\" to 'true' on the server or "
			"the foreign table if the writers take turns.",
			"another engine has committed to Paimon table \"%s\"", version_label(version));
}

const char *
commit_user_after(const TableVersion *version, const char *id)
{
	return string_format("%s%s", is_ours_alone(version) ? SOLE_USER_PREFIX : SHARING_USER_PREFIX,
						 id);
}
