/*
 * fallback.c
 *	  Where a subscription goes on from if the compactions that it last saw are undone.
 */
#include "postgres.h"

#include "jobs/subscribe/fallback.h"
#include "jobs/worker/state_query.h"

/* Until ALTER EXTENSION UPDATE, there is nowhere to keep one. */
static bool
can_keep_fallback(void)
{
	return state_has_column("fallback_snapshot");
}

static bool
changes_no_rows(const Mapping *mapping, int64 after, const TableSnapshot *last)
{
	const CatchUp *plan = catch_up_plan(&(CatchUpRequest){
		.version = version_at(mapping->binding->source->version, last),
		.row_type = mapping->binding->row_type,
		.state = COPY_AT_SNAPSHOT,
		.after_snapshot = after,
		.knows_partitions = mapping->knows_partitions,
	});

	return plan->nsteps == 0;
}

void
fallback_record(const Subscription *subscription, const Mapping *mapping, int64 snapshot_id)
{
	if (!can_keep_fallback())
		return;

	const TableVersion *latest = mapping->binding->source->version;
	const TableSnapshot *snapshot = checkpoint_find_snapshot(latest, snapshot_id);
	int64 id = snapshot ? checkpoint_before_compactions(latest, snapshot) : snapshot_id;

	if (id == snapshot_id)
	{
		STATE_QUERY("UPDATE paimon.subscription SET fallback_snapshot = NULL"
					" WHERE id = $1::int AND fallback_snapshot IS NOT NULL",
					subscription->id_text);
		return;
	}

	Checkpoint checkpoint = checkpoint_create(latest, id);

	STATE_QUERY("UPDATE paimon.subscription SET fallback_snapshot = $2::int8,"
				" fallback_commit = $3::int8, fallback_files = $4::int8,"
				" fallback_has_same_rows = $5::bool WHERE id = $1::int",
				subscription->id_text, state_argument(id), state_argument(checkpoint.commit_digest),
				state_argument(checkpoint.files_digest),
				state_argument(changes_no_rows(mapping, id, snapshot)));
}

bool
fallback_find(const Subscription *subscription, const TableVersion *latest, Fallback *fallback)
{
	if (!can_keep_fallback())
		return false;

	StateRows rows = STATE_QUERY(
		"SELECT fallback_snapshot, fallback_commit, fallback_files, fallback_has_same_rows"
		" FROM paimon.subscription WHERE id = $1::int AND fallback_snapshot IS NOT NULL",
		subscription->id_text);

	if (rows.count == 0)
		return false;

	const char **row = rows.items[0];

	*fallback = (Fallback){
		{state_number(row[0]), state_number(row[1]), state_number(row[2])},
		state_flag(row[3]),
	};
	return checkpoint_check(latest, fallback->checkpoint) == CHECKPOINT_VALID;
}
