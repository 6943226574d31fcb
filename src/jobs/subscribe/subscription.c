/*
 * subscription.c
 *	  A subscription as it is stored: its definition, its checkpoint and its state.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "jobs/subscribe/subscription.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"

static Checkpoint
take_checkpoint(const char ***value)
{
	const char **first = *value;

	*value += 3;
	return (Checkpoint){state_number(first[0]), state_number(first[1]), state_number(first[2])};
}

static CopyState
state_of_target(const char *pending_load)
{
	if (!pending_load)
		return COPY_AT_SNAPSHOT;
	return string_equal(pending_load, "load") ? COPY_EMPTY : COPY_UNKNOWN;
}

Subscription *
subscription_load(int id)
{
	const char *key = state_argument(id);
	StateRows rows = STATE_QUERY(
		"SELECT name, owner::oid, source::oid, target::oid, field_mapping, workers, batch_size,"
		" (extract(epoch FROM poll_timeout) * 1000)::int8, consumer_id,"
		" on_error = 'skip', pending_load, applied_snapshot, applied_commit, applied_files,"
		" columns, round, goal_snapshot IS NOT NULL, goal_snapshot, goal_commit, goal_files,"
		" plan_digest, enabled, may_run, poll_is_due, consumer IS NOT NULL"
		" FROM paimon.subscription_now WHERE id = $1::int",
		key);

	if (rows.count == 0)
		return NULL;

	Subscription *subscription = mem_new(Subscription);
	const char **value = rows.items[0];

	subscription->id = id;
	subscription->id_text = key;
	subscription->name = *value++;
	subscription->owner = (Oid) state_number(*value++);
	subscription->source = (Oid) state_number(*value++);
	subscription->target = (Oid) state_number(*value++);
	subscription->field_mapping = *value++;
	subscription->workers = (int) state_number(*value++);
	subscription->batch_size = (int) state_number(*value++);
	subscription->poll_timeout_millis = state_number(*value++);
	subscription->consumer_id = *value++;
	subscription->skips_rejects = state_flag(*value++);
	subscription->target_state = state_of_target(*value++);
	subscription->applied = take_checkpoint(&value);
	subscription->origins = *value++;
	subscription->round = state_number(*value++);
	subscription->in_round = state_flag(*value++);
	subscription->goal = take_checkpoint(&value);
	subscription->plan_digest = state_number(*value++);
	subscription->is_enabled = state_flag(*value++);
	subscription->may_run = state_flag(*value++);
	subscription->poll_is_due = state_flag(*value++);
	subscription->holds_consumer = state_flag(*value);
	return subscription;
}

Subscription *
subscription_find(const char *name, bool missing_ok)
{
	StateRows rows = STATE_QUERY("SELECT id FROM paimon.subscription WHERE name = $1", name);
	Subscription *subscription =
		rows.count > 0 ? subscription_load((int) state_number(rows.items[0][0])) : NULL;

	if (!subscription && !missing_ok)
		fail(FAIL_NOT_FOUND, "subscription \"%s\" does not exist", string_from_server(name));
	if (!subscription)
		return NULL;
	if (!has_privs_of_role(GetUserId(), subscription->owner))
		fail(FAIL_FORBIDDEN, "must be owner of subscription \"%s\"", string_from_server(name));

	/* One that was restored or copied has no state in this database yet. */
	STATE_QUERY("INSERT INTO paimon.subscription_state (subscription) VALUES ($1::int)"
				" ON CONFLICT DO NOTHING",
				subscription->id_text);
	return subscription;
}

Subscription *
subscription_acquire(const char *name, bool missing_ok)
{
	Subscription *found = subscription_find(name, missing_ok);

	/* It may be dropped, and another take its name, while we wait. */
	while (found)
	{
		int locked = found->id;

		job_lock(LOCK_DEFINITION, locked, ExclusiveLock, true);
		found = subscription_find(name, missing_ok);
		if (found && found->id == locked)
			break;
	}
	return found;
}

void
subscription_request_reload(const Subscription *subscription)
{
	STATE_QUERY(
		"WITH step AS ("
		"  DELETE FROM paimon.subscription_step WHERE subscription = $1::int RETURNING applied)"
		" UPDATE paimon.subscription SET pending_load = 'reload', columns = $2::jsonb,"
		"  goal_snapshot = NULL, round = round + 1, behind_since = coalesce(behind_since, now()),"
		"  rows_applied = rows_applied + (SELECT coalesce(sum(applied), 0) FROM step)"
		" WHERE id = $1::int",
		subscription->id_text, subscription->origins);
	STATE_QUERY(
		"UPDATE paimon.subscription_state SET last_poll = NULL WHERE subscription = $1::int",
		subscription->id_text);
}

void
subscription_remove(const Subscription *subscription)
{
	STATE_QUERY("WITH steps AS (DELETE FROM paimon.subscription_step WHERE subscription = $1::int),"
				" rejects AS (DELETE FROM paimon.subscription_reject WHERE subscription = $1::int),"
				" states AS (DELETE FROM paimon.subscription_states WHERE subscription = $1::int)"
				" DELETE FROM paimon.subscription WHERE id = $1::int",
				subscription->id_text);
}

void
subscription_record_error(int id, const ErrorData *error)
{
	const char *text = error_describe(error);

	/* We cannot tell what the source does from now on, so the lag must grow. */
	STATE_QUERY("UPDATE paimon.subscription SET behind_since = now()"
				" WHERE id = $1::int AND behind_since IS NULL",
				state_argument(id));
	if (error_is_transient(error))
		STATE_QUERY("UPDATE paimon.subscription_state SET last_error = $2, failures = failures + 1,"
					" next_retry = clock_timestamp() + " RETRY_DELAY_SQL
					" WHERE subscription = $1::int AND NOT stopped",
					state_argument(id), text);
	else
		STATE_QUERY("UPDATE paimon.subscription_state"
					" SET last_error = $2, stopped = true, next_retry = NULL"
					" WHERE subscription = $1::int",
					state_argument(id),
					error->hint
						? text
						: psprintf("%s\nRemove the cause, then call paimon.alter_subscription "
								   "with enabled => true, or paimon.reload_subscription.",
								   text));
}

void
subscription_clear_error(const Subscription *subscription, bool even_if_stopped)
{
	STATE_QUERY(
		"UPDATE paimon.subscription_state"
		" SET last_error = NULL, stopped = false, failures = 0, next_retry = NULL"
		" WHERE subscription = $1::int AND last_error IS NOT NULL AND ($2::bool OR NOT stopped)",
		subscription->id_text, even_if_stopped ? "true" : "false");
}
