/*
 * target_storage.c
 *	  Noticing that a target has lost rows to TRUNCATE, or with a partition.
 *
 * No event trigger fires for TRUNCATE, so each poll compares the target's tables
 * and their files with those that the last one saw.  VACUUM FULL and CLUSTER give
 * a table a new file too, but they leave its rows counted in reltuples.
 */
#include "postgres.h"

#include "jobs/subscribe/target_storage.h"
#include "jobs/worker/state_query.h"

/* Until ALTER EXTENSION UPDATE, there is nowhere to keep them. */
static bool
can_keep_files(void)
{
	return state_has_column("is_whole_copy");
}

void
target_storage_watch(const Subscription *subscription)
{
	if (can_keep_files())
		STATE_QUERY("UPDATE paimon.subscription SET is_whole_copy = true"
					" WHERE id = $1::int AND is_whole_copy IS NULL",
					subscription->id_text);
}

bool
target_storage_was_lost(const Subscription *subscription)
{
	if (!can_keep_files())
		return false;

	StateRows changed = STATE_QUERY(
		"WITH present AS ("
		"  SELECT oid::text AS relid, to_jsonb(relfilenode::text) AS file, reltuples FROM pg_class"
		"  WHERE relkind = 'r'"
		"  AND oid = ANY ($2::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree($2::oid)))),"
		" seen AS (SELECT target_files AS files FROM paimon.subscription_states"
		"  WHERE subscription = $1::int AND database = paimon.this_database()),"
		" found AS (SELECT jsonb_object_agg(relid, file) AS files FROM present)"
		" UPDATE paimon.subscription_states SET target_files = found.files"
		" FROM seen, found, paimon.subscription AS s"
		" WHERE subscription = $1::int AND database = paimon.this_database() AND id = subscription"
		"  AND found.files IS DISTINCT FROM seen.files"
		" RETURNING is_whole_copy AND EXISTS ("
		"  SELECT FROM jsonb_each(seen.files) LEFT JOIN present ON key = relid"
		"  WHERE relid IS NULL OR (file <> value AND reltuples <= 0))",
		subscription->id_text, state_argument(subscription->target));

	return changed.count > 0 && state_flag(changed.items[0][0]);
}
