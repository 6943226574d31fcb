/*
 * round.c
 *	  Taking a subscription's target from one snapshot to a later one.
 */
#include "postgres.h"

#include "jobs/subscribe/consumer.h"
#include "jobs/subscribe/round.h"
#include "jobs/subscribe/target.h"
#include "jobs/worker/state_query.h"

static NORETURN void
report_lost(const Source *source, int64 id, CheckpointState state)
{
	const char *hint = "Call paimon.reload_subscription.";

	if (state == CHECKPOINT_EXPIRED)
		fail_with(FAIL_NOT_FOUND, "The changes since then can no longer be read.",
				  string_format(
					  "%s With consumer_id, Paimon keeps snapshots until they are applied.", hint),
				  "snapshot %" PRId64 " of table \"%s\" has expired", id,
				  source_label(&source->name));
	fail_with(
		FAIL_NOT_FOUND,
		string_format("Its history no longer has the snapshot %" PRId64 " that was read.", id),
		hint, "table \"%s\" was rolled back or replaced", source_label(&source->name));
}

static void
require_checkpoint(const Source *source, Checkpoint checkpoint)
{
	CheckpointState state = checkpoint_check(source->version, checkpoint);

	if (state != CHECKPOINT_VALID)
		report_lost(source, checkpoint.id, state);
}

void
round_require_empty_target(const Mapping *mapping)
{
	if (!mapping->is_keyed && !target_is_empty(mapping))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("target %s is not empty", mapping->target_name),
				errdetail("The source has no primary key by which to reconcile the rows."),
				errhint("Empty the target, or start from 'latest' or after_snapshot."));
}

static CatchUp *
plan_round(const Subscription *subscription, const Mapping *mapping, const TableSnapshot *goal)
{
	return catch_up_plan(&(CatchUpRequest){
		.version = version_at(mapping->binding->source->version, goal),
		.row_type = mapping->binding->row_type,
		.state = subscription->target_state,
		.after_snapshot = subscription->applied.id,
		.knows_partitions = mapping->knows_partitions,
	});
}

/* Tops up the queue, and ends the round if that leaves it empty.  The row must be locked. */
static bool
refill_queue(const Subscription *subscription)
{
	STATE_QUERY(
		"WITH added AS ("
		"  INSERT INTO paimon.subscription_step (subscription, step)"
		"  SELECT id, generate_series(steps_queued,"
		"    least(steps, steps_done::int8 + queue_capacity)::int - 1)"
		"  FROM paimon.subscription WHERE id = $1::int RETURNING step)"
		" UPDATE paimon.subscription"
		" SET steps_queued = steps_queued + (SELECT count(*) FROM added) WHERE id = $1::int",
		subscription->key);
	return STATE_QUERY(
			   "UPDATE paimon.subscription SET applied_snapshot = goal_snapshot,"
			   " applied_commit = goal_commit, applied_files = goal_files, goal_snapshot = NULL,"
			   " pending_load = NULL, behind_since = NULL"
			   " WHERE id = $1::int AND steps_done = steps",
			   subscription->key)
			   .count > 0;
}

/* When the oldest commit that the target lacks was made; NULL if that is not the measure. */
static const char *
first_commit_millis(const Subscription *subscription, const TableVersion *latest)
{
	if (subscription->target_state != COPY_AT_SNAPSHOT)
		return NULL;

	const TableSnapshot *first =
		table_dir_snapshot(&latest->table->dir, subscription->applied.id + 1);

	return first ? state_argument(Max(Min(first->time_millis, clock_millis()), 0)) : NULL;
}

static void
begin_round(const Subscription *subscription, const Mapping *mapping)
{
	static const char *const loads[] = {
		[COPY_EMPTY] = "load", [COPY_UNKNOWN] = "reload", [COPY_AT_SNAPSHOT] = NULL};
	const TableVersion *latest = mapping->binding->source->version;
	Checkpoint goal = checkpoint_create(latest, latest->snapshot ? latest->snapshot->id : 0);
	const CatchUp *plan = plan_round(subscription, mapping, latest->snapshot);
	double records = 0;

	for (int i = 0; i < plan->nsteps; i++)
		records += (double) plan->steps[i]->records;
	STATE_QUERY(
		"UPDATE paimon.subscription SET round = round + 1, pending_load = $2, columns = $3::jsonb,"
		" goal_snapshot = $4::int8, goal_commit = $5::int8, goal_files = $6::int8,"
		" plan_digest = $7::int8, steps = $8::int, steps_queued = 0, steps_done = 0,"
		" records = $9::float8, records_done = 0,"
		" behind_since = coalesce(behind_since, to_timestamp($10::float8 / 1000), now())"
		" WHERE id = $1::int",
		subscription->key, loads[subscription->target_state], mapping_describe(mapping),
		state_argument(goal.id), state_argument(goal.commit_digest),
		state_argument(goal.files_digest), state_argument(plan->digest),
		state_argument(plan->nsteps), psprintf("%.0f", records),
		first_commit_millis(subscription, latest));
	refill_queue(subscription);
}

static CopyState
assess_target(const Subscription *subscription, const Mapping *mapping)
{
	if (subscription->target_state == COPY_AT_SNAPSHOT)
	{
		require_checkpoint(mapping->binding->source, subscription->applied);
		if (mapping_continues(mapping, subscription->columns))
			return COPY_AT_SNAPSHOT;
	}
	if (subscription->target_state == COPY_EMPTY)
		round_require_empty_target(mapping);
	return target_is_empty(mapping) ? COPY_EMPTY : COPY_UNKNOWN;
}

void
round_poll(Subscription *subscription)
{
	const Mapping *mapping = mapping_create(subscription);
	const Source *source = mapping->binding->source;
	int64 latest = source->version->snapshot ? source->version->snapshot->id : 0;

	subscription->target_state = assess_target(subscription, mapping);

	/* Even if it has not moved: Paimon may expire a consumer that was not written lately. */
	if (subscription->holds_consumer)
		consumer_update(subscription, source);
	if (subscription->target_state != COPY_AT_SNAPSHOT || latest > subscription->applied.id)
		begin_round(subscription, mapping);
	STATE_QUERY("UPDATE paimon.subscription_state"
				" SET last_poll = clock_timestamp(), latest_snapshot = $2::int8"
				" WHERE subscription = $1::int",
				subscription->key, state_argument(latest));
	subscription_clear_error(subscription, false);
}

Round *
round_open(const Subscription *subscription)
{
	const Mapping *mapping = mapping_create(subscription);
	const Source *source = mapping->binding->source;
	const TableSnapshot *goal = NULL;

	if (subscription->target_state == COPY_AT_SNAPSHOT)
		require_checkpoint(source, subscription->applied);
	if (subscription->goal.id > 0)
	{
		require_checkpoint(source, subscription->goal);
		goal = source->version->snapshot->id == subscription->goal.id
				   ? source->version->snapshot
				   : table_dir_snapshot(&source->version->table->dir, subscription->goal.id);
		if (!goal)
			report_lost(source, subscription->goal.id, CHECKPOINT_EXPIRED);
	}
	if (!mapping_continues(mapping, subscription->columns))
		return NULL;

	Round *round = mem_new(Round);

	*round = (Round){subscription->round, subscription_layout(subscription), mapping,
					 plan_round(subscription, mapping, goal)};
	return round->plan->digest == subscription->plan_digest ? round : NULL;
}

bool
round_finish_step(const Subscription *subscription, const Round *round, int step)
{
	STATE_QUERY("WITH done AS ("
				"  DELETE FROM paimon.subscription_step"
				"  WHERE subscription = $1::int AND step = $2::int RETURNING applied)"
				" UPDATE paimon.subscription SET rows_applied = rows_applied + done.applied,"
				"  steps_done = steps_done + 1, records_done = records_done + $3::float8"
				" FROM done WHERE id = $1::int",
				subscription->key, state_argument(step),
				state_argument(round->plan->steps[step]->records));
	subscription_clear_error(subscription, false);
	return refill_queue(subscription);
}
