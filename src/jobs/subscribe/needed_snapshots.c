/*
 * needed_snapshots.c
 *	  The snapshots that this database's subscriptions have yet to apply.
 *
 * A subscription may reach the table by another name, through a server that we
 * may not use.  So it is known by its checkpoint, which fits no other table.
 */
#include "postgres.h"

#include "bridge/source.h"
#include "jobs/subscribe/needed_snapshots.h"
#include "jobs/worker/state_query.h"
#include "table/follow/checkpoint.h"

static bool
has_same_name(Oid relid, const CatalogTable *table)
{
	if (!relation_is_ours(relid))
		return false;

	TableName name = source_name_of(relid).table;

	return string_equal(name.database, table->name.database) &&
		   string_equal(name.table, table->name.table) &&
		   string_equal(name.branch, table->name.branch);
}

/* The time before the first snapshot is the one checkpoint that all tables have. */
static bool
follows(const TableVersion *latest, Oid source, Checkpoint checkpoint)
{
	return (checkpoint.id > 0 || has_same_name(source, latest->table)) &&
		   checkpoint_check(latest, checkpoint) == CHECKPOINT_VALID;
}

int64_t
subscriptions_first_needed(const TableVersion *latest)
{
	if (!state_tables_lock())
		return INT64_MAX;

	StateRows rows = state_query(
		"SELECT source::oid, applied_snapshot, applied_commit, applied_files"
		" FROM paimon.subscription WHERE pending_load ISNULL AND applied_snapshot NOTNULL"
		" UNION SELECT source::oid, goal_snapshot, goal_commit, goal_files"
		" FROM paimon.subscription WHERE goal_snapshot NOTNULL ORDER BY 2",
		NULL, 0);

	/* One may have gone beyond that version since it was read. */
	if (rows.count > 0)
		latest = version_at(latest, catalog_latest_snapshot(latest->table));
	for (int i = 0; i < rows.count; i++)
	{
		const char **row = rows.items[i];
		Checkpoint checkpoint = {state_number(row[1]), state_number(row[2]), state_number(row[3])};

		if (follows(latest, (Oid) state_number(row[0]), checkpoint))
			return checkpoint.id;
	}
	return INT64_MAX;
}
