/*
 * runner.c
 *	  One process's work on one subscription, transaction after transaction.
 *
 * Each transaction reloads the subscription and runs one Action.  That is usually
 * find_work(), which polls the source or applies a batch.  An action that needs a
 * transaction of its own, or a stronger lock, is named as the next by the one before.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "jobs/subscribe/consumer.h"
#include "jobs/subscribe/mapper.h"
#include "jobs/subscribe/reorder.h"
#include "jobs/subscribe/runner.h"
#include "jobs/subscribe/step.h"
#include "jobs/subscribe/table_checks.h"
#include "jobs/worker/coordinator.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"

#define IDLE_PAUSE_MILLIS 50

typedef enum Outcome
{
	OUTCOME_WORKED,
	OUTCOME_IDLE,
	OUTCOME_ENDED,
} Outcome;

typedef struct Runner Runner;
typedef Outcome (*Action)(Runner *runner, Subscription *subscription);

struct Runner
{
	int id;
	bool in_background;
	Oid source; /* these two are invalid until the first transaction */
	Oid target;
	int64 poll_timeout_millis;
	int64 round_at_start; /* in the foreground: we are done when a later round ends */
	int64 round_seen;	  /* by the last find_work() */

	Arena *arena;
	Arena *transaction_arena;
	Arena *round_arena;
	Arena *step_arena;
	Round *round;	   /* NULL until a step needs it */
	ClaimedStep *step; /* NULL between steps */

	Action action; /* of the transaction at hand, or the next */
	Outcome outcome;
	const ErrorData *error; /* for record_error() */
};

static void
release_step(Runner *runner)
{
	runner->step = NULL;
	arena_reset(runner->step_arena);
}

static void
release_round(Runner *runner)
{
	release_step(runner);
	runner->round = NULL;
	arena_reset(runner->round_arena);
}

static Outcome
recover_round(Runner *runner, Subscription *subscription)
{
	if (subscription->in_round && subscription->round == runner->round_seen)
		round_recover(subscription);
	return OUTCOME_WORKED;
}

/* This follows the round's commit, since a consumer that ran ahead could lose snapshots. */
static Outcome
move_consumer(Runner *runner, Subscription *subscription)
{
	job_lock(LOCK_POLLING, runner->id, ExclusiveLock, true);
	subscription = subscription_load(runner->id);
	if (subscription->holds_consumer && subscription->target_state == COPY_AT_SNAPSHOT)
		consumer_update(subscription, mapping_create(subscription)->binding->source);
	return OUTCOME_WORKED;
}

/* After a constraint has refused a row that it may accept in another order. */
static Outcome
finish_round_together(Runner *runner, Subscription *subscription)
{
	if (!subscription->in_round || subscription->round != runner->round_seen)
		return OUTCOME_WORKED;

	const Round *round = round_open(subscription);

	if (round)
		steps_apply_together(subscription, round);
	runner->action = round ? move_consumer : recover_round;
	return OUTCOME_WORKED;
}

static Outcome
record_error(Runner *runner, Subscription *subscription)
{
	/* If a reload was requested since the error, its cause may be gone. */
	if (subscription->round == runner->round_seen)
		subscription_record_error(runner->id, runner->error);
	return OUTCOME_ENDED;
}

static Outcome
poll_source(Runner *runner, Subscription *subscription)
{
	if (!job_lock(LOCK_POLLING, runner->id, ExclusiveLock, false))
		return OUTCOME_IDLE;
	subscription = subscription_load(runner->id);
	if (subscription->in_round)
		return OUTCOME_WORKED;
	round_poll(subscription);

	const Subscription *after = subscription_load(runner->id);

	if (after->round == subscription->round)
		return runner->in_background ? OUTCOME_IDLE : OUTCOME_ENDED;
	if (!after->in_round)
		runner->action = move_consumer;
	return OUTCOME_WORKED;
}

static Outcome
work_on_step(Runner *runner, Subscription *subscription)
{
	Arena *caller = arena_switch(runner->step_arena);

	if (!runner->step)
		runner->step = step_claim(subscription);
	arena_switch(runner->round_arena);
	if (runner->step && !runner->round)
		runner->round = round_open(subscription);
	arena_switch(caller);

	if (!runner->step)
		return OUTCOME_IDLE;
	if (!runner->round)
	{
		release_round(runner);
		runner->action = recover_round;
		return OUTCOME_WORKED;
	}

	StepOutcome outcome = step_advance(runner->step, subscription, runner->round);

	if (outcome != STEP_CONTINUES)
		runner->step = NULL;
	if (outcome == STEP_FINISHED_ROUND)
		runner->action = move_consumer;
	else
	{
		/* No need to wait for the disk: a crash loses the rows and their progress together. */
		job_commit_lazily();
	}
	return OUTCOME_WORKED;
}

/* Whether a round that began after paimon.sync was called has ended. */
static bool
has_caught_up(const Runner *runner, const Subscription *subscription)
{
	return subscription->target_state == COPY_AT_SNAPSHOT &&
		   subscription->round - subscription->in_round > runner->round_at_start;
}

static Outcome
find_work(Runner *runner, Subscription *subscription)
{
	runner->round_seen = subscription->round;
	if (runner->in_background ? !subscription->may_run : has_caught_up(runner, subscription))
		return OUTCOME_ENDED;
	subscription_check_tables(subscription);
	if (runner->round && !round_is_current(runner->round, subscription))
		release_round(runner);

	if (subscription->in_round)
		return work_on_step(runner, subscription);
	if (subscription->poll_is_due || !runner->in_background)
		return poll_source(runner, subscription);
	return OUTCOME_IDLE;
}

/* Waits for a poll that is under way, since it may have missed commits that the caller saw. */
static Outcome
record_start_round(Runner *runner, Subscription *subscription)
{
	job_lock(LOCK_POLLING, runner->id, ExclusiveLock, true);
	runner->round_at_start = subscription_load(runner->id)->round;
	return OUTCOME_WORKED;
}

static Outcome
claim_worker_slot(Runner *runner, Subscription *subscription)
{
	Arena *caller = arena_switch(runner->arena);
	int slot = 0;

	while (slot < subscription->workers && !job_lock_claim(LOCK_WORKER, runner->id, slot))
		slot++;
	arena_switch(caller);
	runner->source = subscription->source;
	runner->target = subscription->target;
	runner->poll_timeout_millis = subscription->poll_timeout_millis;
	pgstat_report_activity(STATE_RUNNING, psprintf("subscription \"%s\"", subscription->name));
	return slot < subscription->workers ? OUTCOME_WORKED : OUTCOME_ENDED;
}

/* NULL if it was dropped. */
static Subscription *
lock_subscription(const Runner *runner, LOCKMODE mode)
{
	if (!state_tables_lock())
		return NULL;

	/* Tables first, as in DROP and ALTER TABLE, whose event triggers then lock the definition. */
	if (OidIsValid(runner->source))
	{
		LockRelationOid(runner->source, AccessShareLock);
		LockRelationOid(runner->target, RowExclusiveLock);
		target_tables(runner->target);
	}
	job_lock(LOCK_DEFINITION, runner->id, mode, true);
	return subscription_load(runner->id);
}

static void
run_action(void *arg)
{
	Runner *runner = arg;
	Action action = runner->action;
	bool needs_all_steps = action == recover_round || action == finish_round_together;
	Subscription *subscription =
		lock_subscription(runner, needs_all_steps ? ExclusiveLock : ShareLock);

	if (!subscription && !runner->in_background)
		fail(FAIL_NOT_FOUND, "the subscription was dropped");
	runner->action = find_work;
	runner->outcome = subscription ? action(runner, subscription) : OUTCOME_ENDED;
}

/* Runs runner->action in a transaction.  Returns its error, which lasts as long as the runner. */
static ErrorData *
transact(Runner *runner)
{
	arena_switch(runner->transaction_arena);

	ErrorData *error = job_transact(runner->in_background, run_action, runner);

	arena_switch(runner->arena);

	/* A finished step is released only after the commit, when others can see that it is done. */
	if (error)
	{
		if (runner->round &&
			order_may_be_the_cause(runner->round->mapping, runner->round->plan, error))
		{
			runner->action = finish_round_together;
			runner->outcome = OUTCOME_WORKED;
			error = NULL;
		}
		release_round(runner);
	}
	if (error)
	{
		/* The old arena holds the error. */
		runner->transaction_arena = arena_create("paimon sync transaction");
	}
	else if (!runner->step)
		release_step(runner);
	arena_reset(runner->transaction_arena);
	return error;
}

/* After an error, records it in a second transaction.  In the foreground it is then raised. */
static Outcome
run_next_action(Runner *runner)
{
	ErrorData *error = transact(runner);

	if (!error)
		return runner->outcome;
	runner->error = error;
	runner->action = record_error;
	transact(runner);
	if (!runner->in_background)
		ReThrowError(error);
	error_log(error);
	return OUTCOME_ENDED;
}

/* Leaves the runner's arena current. */
static Runner *
runner_create(int id, bool in_background)
{
	Arena *arena = arena_create("paimon sync");

	arena_switch(arena);

	Runner *runner = mem_new(Runner);

	*runner = (Runner){
		.id = id,
		.in_background = in_background,
		.arena = arena,
		.transaction_arena = arena_create("paimon sync transaction"),
		.round_arena = arena_create("paimon sync round"),
		.step_arena = arena_create("paimon sync step"),
		.action = in_background ? claim_worker_slot : record_start_round,
	};
	return runner;
}

/* A step's readers use its round, so they must go first. */
static void
runner_end(Runner *runner, Arena *caller)
{
	release_round(runner);
	arena_switch(caller);
	arena_delete(runner->arena);
}

/* Works until the subscription may not run, or has been idle for its poll_timeout. */
static void
work_in_background(int subscription, bool is_brief)
{
	Arena *caller = arena_current();
	Runner *runner = runner_create(subscription, true);
	Outcome outcome = run_next_action(runner);
	TimestampTz last_worked = GetCurrentTimestamp();

	while (outcome != OUTCOME_ENDED)
	{
		outcome = run_next_action(runner);
		if (is_brief && !runner->step && runner->action == find_work)
			break;
		if (outcome == OUTCOME_WORKED)
			last_worked = GetCurrentTimestamp();
		else if (TimestampDifferenceMilliseconds(last_worked, GetCurrentTimestamp()) >=
				 runner->poll_timeout_millis)
			break;
		else if (outcome == OUTCOME_IDLE)
			job_pause(IDLE_PAUSE_MILLIS);
	}
	pgstat_report_activity(STATE_IDLE, NULL);
	runner_end(runner, caller);
}

/* A subscription wants workers when a poll is due or steps are queued. */
static JobDemands
find_runnable(void)
{
	StateRows rows = state_query("SELECT id, workers_wanted FROM paimon.subscription_now"
								 " WHERE enabled AND NOT stopped ORDER BY last_poll NULLS FIRST",
								 NULL, 0);
	JobDemands demands = {mem_new_array(JobDemand, rows.count), rows.count};

	for (int i = 0; i < rows.count; i++)
		demands.items[i] =
			(JobDemand){(int) state_number(rows.items[i][0]), (int) state_number(rows.items[i][1])};
	return demands;
}

void
subscriptions_init(void)
{
	static const JobKind kind = {find_runnable, work_in_background};

	coordinator_add_kind(&kind);
}

void
runner_catch_up(const Subscription *subscription)
{
	Arena *caller = arena_current();
	Runner *runner = runner_create(subscription->id, false);
	Outcome outcome;

	runner->source = subscription->source;
	runner->target = subscription->target;
	SPI_commit();
	while ((outcome = run_next_action(runner)) != OUTCOME_ENDED)
	{
		if (outcome == OUTCOME_IDLE)
			job_pause(IDLE_PAUSE_MILLIS);
	}
	runner_end(runner, caller);
}
