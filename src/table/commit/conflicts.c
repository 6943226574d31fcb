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
#include "catalog/publish.h"
#include "table/live_files.h"

/*
 * The commitUser of our snapshots records whether another engine has ever committed.
 * So the latest snapshot answers that for the whole history, even its expired part.
 */
#define SOLE_USER_PREFIX "paimon_fdw:"
#define SHARING_USER_PREFIX "paimon_fdw-shared:"

static NORETURN void
report_conflict(const TableVersion *version, const char *detail)
{
	fail_with(FAIL_CONFLICT, detail, "Retry the transaction.",
			  "could not serialize access to Paimon table \"%s\" due to a concurrent change",
			  version_label(version));
}

static void
load_latest(void *arg)
{
	const TableVersion **version = arg;
	const CatalogTable *table = (*version)->table;

	*version = version_resolve(catalog_load_table(table->catalog, table->name), (VersionRequest){0},
							   &(*version)->context);
}

const TableVersion *
version_reload(const TableVersion *start)
{
	const TableVersion *version = start;
	Failure failure;

	if (failure_catch(load_latest, (void *) &version, &failure))
		return version;
	if (failure.kind == FAIL_NOT_FOUND)
		failure = (Failure){FAIL_CONFLICT, failure.message,
							"It was dropped while this transaction used it.", NULL};
	failure_raise(&failure);
}

/*
 * Whether the table still has that schema in its history.  A filesystem catalog's
 * table has no id, so this is how one that was dropped and made again is noticed.
 */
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
		report_conflict(latest, "The table was replaced.");
	if (latest->schema->id == start->schema->id)
		return;

	/* Files of an older schema stay readable, as long as their rows are in the right place. */
	const WriteLayout *now = write_layout_of(latest);

	if (now->total_buckets != layout->total_buckets ||
		!type_equal(latest->schema->key_type, start->schema->key_type) ||
		!type_equal(latest->schema->partition_type, start->schema->partition_type) ||
		(now->bucket_function && !type_equal(bucket_key_type(now->bucket_function),
											 bucket_key_type(layout->bucket_function))))
		report_conflict(latest, "Its keys or its number of buckets were changed.");
}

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

static bool
has_only_our_commits(const TableVersion *version)
{
	return !version->snapshot || string_after(version->snapshot->commit_user, SOLE_USER_PREFIX);
}

void
require_no_other_writer(const TableVersion *version, bool allows_shared_writes)
{
	if (!allows_shared_writes && !catalog_arbitrates(version->table) &&
		!has_only_our_commits(version))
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
	return string_format(
		"%s%s", has_only_our_commits(version) ? SOLE_USER_PREFIX : SHARING_USER_PREFIX, id);
}
