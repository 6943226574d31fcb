/*
 * round.c
 *	  Taking a subscription's target from one snapshot to a later one.
 */
#include "postgres.h"

#include "base/pg_encoding.h"
#include "jobs/subscribe/consumer.h"
#include "jobs/subscribe/fallback.h"
#include "jobs/subscribe/mapper.h"
#include "jobs/subscribe/origins.h"
#include "jobs/subscribe/round.h"
#include "jobs/subscribe/table_checks.h"
#include "jobs/subscribe/target.h"
#include "jobs/subscribe/target_storage.h"
#include "jobs/worker/state_query.h"
#include "table/merge/merge.h"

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

/*
 * Whether the checkpoint is of a compaction that was rolled back.  Raises if the
 * table's history has lost it in any other way.
 */
static bool
was_undone(const Subscription *subscription, const Source *source, Checkpoint checkpoint,
		   Fallback *fallback)
{
	CheckpointState state = checkpoint_check(source->version, checkpoint);

	if (state == CHECKPOINT_VALID)
		return false;
	if (state != CHECKPOINT_DIVERGED || !fallback_find(subscription, source->version, fallback))
		report_lost(source, checkpoint.id, state);
	return true;
}

void
round_require_empty_target(const Mapping *mapping)
{
	if (!mapping->is_keyed && !target_is_empty(mapping))
		fail_with(FAIL_WRONG_STATE, "The source has no primary key by which to reconcile the rows.",
				  "Empty the target, or start from 'latest' or after_snapshot.",
				  "target %s is not empty", string_from_server(mapping->target_name));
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

/*
 * What is stored to recognize a round's plan.  A step's position counts rows in the
 * order of reading, and merges gave them in another order in release 0.1.0.
 */
static int64
stored_digest(const Mapping *mapping, const CatchUp *plan)
{
	return mapping->is_keyed ? (int64) ((uint64) plan->digest + MERGE_ORDER_VERSION) : plan->digest;
}

/*
 * Tops up the queue.  If every step is done, makes the goal the checkpoint and
 * returns true.  The caller has updated, and so locked, the subscription's row.
 */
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
		subscription->id_text);
	return STATE_QUERY(
			   "UPDATE paimon.subscription SET applied_snapshot = goal_snapshot,"
			   " applied_commit = goal_commit, applied_files = goal_files, goal_snapshot = NULL,"
			   " pending_load = NULL, behind_since = NULL"
			   " WHERE id = $1::int AND steps_done = steps",
			   subscription->id_text)
			   .count > 0;
}

int64
round_oldest_missing_commit(const Subscription *subscription, const TableVersion *latest)
{
	if (subscription->target_state != COPY_AT_SNAPSHOT || !latest->snapshot ||
		latest->snapshot->id <= subscription->applied.id)
		return 0;

	/* If that one has expired, the latest still shows that the target is behind. */
	const TableSnapshot *first = checkpoint_find_snapshot(latest, subscription->applied.id + 1);

	return Max(Min((first ? first : latest->snapshot)->time_millis, clock_millis()), 1);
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
		" behind_since = least(behind_since, to_timestamp(nullif($10::float8, 0) / 1000), now())"
		" WHERE id = $1::int",
		subscription->id_text, loads[subscription->target_state], origins_format(mapping),
		state_argument(goal.id), state_argument(goal.commit_digest),
		state_argument(goal.files_digest), state_argument(stored_digest(mapping, plan)),
		state_argument(plan->nsteps), psprintf("%.0f", records),
		state_argument(round_oldest_missing_commit(subscription, latest)));
	if (subscription->target_state != COPY_AT_SNAPSHOT)
		target_storage_watch(subscription);
	fallback_record(subscription, mapping, goal.id);
	refill_queue(subscription);
}

/* Whether the target still equals a snapshot of the table.  May move the checkpoint back. */
static bool
confirm_checkpoint(Subscription *subscription, const Source *source)
{
	Fallback fallback;

	if (!was_undone(subscription, source, subscription->applied, &fallback))
		return true;
	if (!fallback.has_same_rows)
		return false;
	subscription->applied = fallback.checkpoint;
	STATE_QUERY("UPDATE paimon.subscription SET applied_snapshot = fallback_snapshot,"
				" applied_commit = fallback_commit, applied_files = fallback_files,"
				" fallback_snapshot = NULL WHERE id = $1::int",
				subscription->id_text);
	return true;
}

static CopyState
assess_target(Subscription *subscription, const Mapping *mapping)
{
	bool is_at_snapshot = !target_storage_was_lost(subscription) &&
						  subscription->target_state == COPY_AT_SNAPSHOT &&
						  confirm_checkpoint(subscription, mapping->binding->source);

	/* In this order, so that a column that has lost its source stops a reload too. */
	if (origins_are_unchanged(mapping, subscription->origins) && is_at_snapshot)
		return COPY_AT_SNAPSHOT;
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

	/* Write the consumer even if it has not moved: Paimon may expire one that is idle. */
	if (subscription->holds_consumer)
		consumer_update(subscription, source);
	if (subscription->target_state != COPY_AT_SNAPSHOT || latest > subscription->applied.id)
		begin_round(subscription, mapping);
	else
		STATE_QUERY("UPDATE paimon.subscription SET behind_since = NULL"
					" WHERE id = $1::int AND behind_since IS NOT NULL",
					subscription->id_text);
	STATE_QUERY("UPDATE paimon.subscription_state"
				" SET last_poll = clock_timestamp(), latest_snapshot = $2::int8"
				" WHERE subscription = $1::int",
				subscription->id_text, state_argument(latest));
	subscription_clear_error(subscription, false);
}

/* NULL if the goal or the columns have changed.  The steps may have, too. */
static Round *
plan_again(const Subscription *subscription)
{
	const Mapping *mapping = mapping_create(subscription);
	const Source *source = mapping->binding->source;
	const TableSnapshot *goal = NULL;
	Fallback fallback;

	if (subscription->goal.id > 0 &&
		was_undone(subscription, source, subscription->goal, &fallback))
		return NULL;
	if (subscription->target_state == COPY_AT_SNAPSHOT &&
		was_undone(subscription, source, subscription->applied, &fallback))
		return NULL;
	if (subscription->goal.id > 0)
	{
		goal = checkpoint_find_snapshot(source->version, subscription->goal.id);
		if (!goal)
			report_lost(source, subscription->goal.id, CHECKPOINT_EXPIRED);
	}
	if (!origins_are_unchanged(mapping, subscription->origins))
		return NULL;

	Round *round = mem_new(Round);

	*round =
		(Round){subscription->round, subscription->goal.id, subscription_fingerprint(subscription),
				mapping, plan_round(subscription, mapping, goal)};
	return round;
}

Round *
round_open(const Subscription *subscription)
{
	Round *round = plan_again(subscription);

	if (round && stored_digest(round->mapping, round->plan) != subscription->plan_digest)
		return NULL;
	return round;
}

bool
round_is_current(const Round *round, const Subscription *subscription)
{
	return subscription->in_round && round->number == subscription->round &&
		   round->goal_id == subscription->goal.id &&
		   string_equal(round->fingerprint, subscription_fingerprint(subscription));
}

/* For when keys are now found in another order.  Applying one twice does no harm. */
static void
restart_steps(const Subscription *subscription)
{
	STATE_QUERY("UPDATE paimon.subscription_step SET position = 0, applied = 0"
				" WHERE subscription = $1::int",
				subscription->id_text);
}

/* Takes over a round that has the same steps, but was begun under another order of merging. */
static bool
adopt_older_round(const Subscription *subscription)
{
	const Round *round = plan_again(subscription);

	if (!round || !round->mapping->is_keyed ||
		(uint64) subscription->plan_digest - (uint64) round->plan->digest > MERGE_ORDER_VERSION)
		return false;

	int64 digest = stored_digest(round->mapping, round->plan);

	/* Another worker may have been first. */
	if (digest == subscription->plan_digest)
		return true;
	STATE_QUERY("UPDATE paimon.subscription SET plan_digest = $2::int8 WHERE id = $1::int",
				subscription->id_text, state_argument(digest));
	restart_steps(subscription);
	return true;
}

void
round_recover(const Subscription *subscription)
{
	if (adopt_older_round(subscription))
		return;

	const Mapping *mapping = mapping_create(subscription);
	Fallback fallback;

	if (subscription->target_state != COPY_AT_SNAPSHOT ||
		!was_undone(subscription, mapping->binding->source, subscription->goal, &fallback) ||
		!fallback.has_same_rows || fallback.checkpoint.id <= subscription->applied.id)
	{
		subscription_request_reload(subscription);
		return;
	}

	/* The same commits lie between the checkpoint and the fallback, so the steps stay. */
	STATE_QUERY("UPDATE paimon.subscription SET goal_snapshot = fallback_snapshot,"
				" goal_commit = fallback_commit, goal_files = fallback_files,"
				" fallback_snapshot = NULL WHERE id = $1::int",
				subscription->id_text);
	if (mapping->is_keyed)
		restart_steps(subscription);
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
				subscription->id_text, state_argument(step),
				state_argument(round->plan->steps[step]->records));
	subscription_clear_error(subscription, false);
	return refill_queue(subscription);
}
