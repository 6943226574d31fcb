/*
 * commit_checks.c
 *	  What every commit must check of the table that it goes to.
 */
#include "table/commit/commit_checks.h"

#include "base/error.h"
#include "catalog/publish.h"
#include "catalog/table_lock.h"

/*
 * The commitUser of our snapshots records whether another engine has ever committed.
 * So the latest snapshot answers that for the whole history, even its expired part.
 */
#define SOLE_USER_PREFIX "paimon_fdw:"
#define SHARING_USER_PREFIX "paimon_fdw-shared:"

void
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

bool
has_only_our_commits(const TableVersion *version)
{
	return !version->snapshot || string_after(version->snapshot->commit_user, SOLE_USER_PREFIX);
}

void
require_no_other_writer(const TableVersion *version, bool allows_shared_writes)
{
	if (!allows_shared_writes && !catalog_arbitrates(version->table) &&
		!catalog_locks_commits(version->table->catalog) && !has_only_our_commits(version))
		fail_with(
			FAIL_UNSUPPORTED,
			"Without a REST catalog or a lock, other engines do not publish snapshots atomically: one that "
			"commits at the same moment can overwrite this commit, whose rows are then lost.",
			"Use a REST, JDBC or Hive catalog, or set the option \"shared_writes\" to 'true' on the server or "
			"the foreign table if the writers take turns.",
			"another engine has committed to Paimon table \"%s\"", version_label(version));
}

bool
snapshot_is_ours(const TableSnapshot *snapshot)
{
	return string_after(snapshot->commit_user, SOLE_USER_PREFIX) ||
		   string_after(snapshot->commit_user, SHARING_USER_PREFIX);
}

const char *
commit_user_after(const TableVersion *version, const char *id)
{
	return string_format(
		"%s%s", has_only_our_commits(version) ? SOLE_USER_PREFIX : SHARING_USER_PREFIX, id);
}
