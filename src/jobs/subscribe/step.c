/*
 * step.c
 *	  Taking a step from a subscription's queue, and applying it batch by batch.
 */
#include "postgres.h"

#include "bridge/role.h"
#include "jobs/subscribe/reorder.h"
#include "jobs/subscribe/step.h"
#include "jobs/subscribe/target_sql.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/state_query.h"
#include "table/follow/step_reader.h"

struct ClaimedStep
{
	Arena *arena;
	int number;
	int64 position; /* the rows that are done, as last written to the queue */

	StepReader *reader; /* NULL until the first batch */
	int64 to_skip;		/* rows that were applied before the claim */
	RowSlice rows;		/* read, but not applied yet */
	bool are_gone;		/* those rows are keys to delete */
};

/* What handle_refusal() needs. */
typedef struct Applier
{
	const Subscription *subscription;
	const Round *round;
} Applier;

ClaimedStep *
step_claim(const Subscription *subscription)
{
	/* Other workers hold the first few steps at most, so a free one is near the front. */
	StateRows queued = STATE_QUERY("SELECT step FROM paimon.subscription_step"
								   " WHERE subscription = $1::int ORDER BY step LIMIT $2::int * 2",
								   subscription->id_text, state_argument(subscription->workers));

	for (int i = 0; i < queued.count; i++)
	{
		int number = (int) state_number(queued.items[i][0]);

		if (!job_lock_claim(LOCK_STEP, subscription->id, number))
			continue;

		/* The step, or even the round, may have been finished since we read the queue. */
		StateRows current = STATE_QUERY(
			"SELECT position FROM paimon.subscription_step, paimon.subscription"
			" WHERE subscription = $1::int AND step = $2::int AND id = subscription"
			" AND round = $3::int8",
			subscription->id_text, queued.items[i][0], state_argument(subscription->round));

		if (current.count == 0)
			return NULL;

		ClaimedStep *claim = mem_new(ClaimedStep);

		claim->arena = arena_current();
		claim->number = number;
		claim->position = claim->to_skip = state_number(current.items[0][0]);
		return claim;
	}
	return NULL;
}

/* False at the end of the step. */
static bool
read_rows(ClaimedStep *claim, const Mapping *mapping)
{
	while (claim->rows.count == 0)
	{
		BatchReader *batch = step_reader_next(claim->reader, &claim->are_gone);

		if (!batch)
			return false;

		int skipped = (int) Min(claim->to_skip, batch->selection.count);

		claim->to_skip -= skipped;
		if (skipped == batch->selection.count)
			continue;
		claim->rows = rows_convert(mapping, batch, claim->are_gone ? KEY_COLUMNS : ALL_COLUMNS);
		claim->rows.start += skipped;
		claim->rows.count -= skipped;
	}
	return true;
}

static Clearing *
prepare_clearing(ClaimedStep *claim, const Round *round)
{
	Clearing *clearing = clearing_create(round->mapping, round->plan);
	BatchReader *batch;

	while (clearing->kept && (batch = step_reader_next(claim->reader, &claim->are_gone)))
		row_set_add(clearing->kept, rows_convert(round->mapping, batch, KEY_COLUMNS));
	return clearing;
}

static void
handle_refusal(RowSlice row, const ErrorData *error, void *arg)
{
	const Applier *applier = arg;

	/* The runner answers such an error with steps_apply_together(). */
	if (order_may_be_the_cause(row.mapping, applier->round->plan, error))
		ReThrowError(unconstify(ErrorData *, error));
	target_reject(applier->subscription, row, error);
}

static void
record_progress(ClaimedStep *claim, const Subscription *subscription, int64 read, int64 applied)
{
	if (STATE_QUERY("UPDATE paimon.subscription_step"
					" SET position = position + $4::int8, applied = applied + $5::int8"
					" WHERE subscription = $1::int AND step = $2::int AND position = $3::int8",
					subscription->id_text, state_argument(claim->number),
					state_argument(claim->position), state_argument(read), state_argument(applied))
			.count == 0)
		fail(FAIL_CONFLICT, "another process has applied the same changes");
	claim->position += read;
}

/* Returns whether the step has more. */
static bool
apply_rows(ClaimedStep *claim, const Subscription *subscription, const Round *round, int64 limit)
{
	bool are_new = !round->mapping->is_keyed || round->plan->request.state == COPY_EMPTY;
	Arena *scratch = arena_create("paimon apply");
	int64 read = 0;
	int64 applied = 0;
	bool has_more;

	while ((has_more = read_rows(claim, round->mapping)) && read < limit)
	{
		RowChange change = are_new ? CHANGE_ADD_NEW : CHANGE_PUT;
		RowSlice rows = claim->rows;
		Arena *caller = arena_switch(scratch);

		rows.count = (int) Min(rows.count, limit - read);
		applied += target_apply(claim->are_gone ? CHANGE_REMOVE : change, rows, handle_refusal,
								&(Applier){subscription, round});
		arena_switch(caller);
		arena_reset(scratch);
		read += rows.count;
		claim->rows.start += rows.count;
		claim->rows.count -= rows.count;
	}
	record_progress(claim, subscription, read, applied);
	return has_more;
}

StepOutcome
step_advance(ClaimedStep *claim, const Subscription *subscription, const Round *round)
{
	if (claim->number < 0 || claim->number >= round->plan->nsteps)
		elog(ERROR, "subscription \"%s\" has no step %d", subscription->name, claim->number);

	const Step *step = round->plan->steps[claim->number];
	SavedRole previous = role_assume(subscription->owner, SYSTEM_SEARCH_PATH);
	bool has_more = false;

	if (!claim->reader)
	{
		Arena *caller = arena_switch(claim->arena);

		claim->reader = step_reader_open(round->plan, step);
		arena_switch(caller);
	}

	if (step_clears(step))
	{
		Clearing *clearing = prepare_clearing(claim, round);

		target_clear(round->mapping, clearing);
		clearing_end(clearing);
	}

	/* A replacement takes one transaction, so that readers never miss the rows that stay. */
	if (step->kind != STEP_SWEEP)
		has_more = apply_rows(claim, subscription, round,
							  step->kind == STEP_REPLACE ? PG_INT64_MAX : subscription->batch_size);
	role_restore(previous);

	if (has_more)
		return STEP_CONTINUES;
	return round_finish_step(subscription, round, claim->number) ? STEP_FINISHED_ROUND
																 : STEP_FINISHED;
}

static void
add_to_backlog(Backlog *backlog, const Round *round, int number, int64 position)
{
	const Step *step = round->plan->steps[number];
	Arena *scratch = arena_create("paimon backlog");
	Arena *caller = arena_switch(scratch);
	ClaimedStep claim = {.reader = step_reader_open(round->plan, step), .to_skip = position};

	arena_switch(caller);
	if (step_clears(step))
		backlog->clearing = prepare_clearing(&claim, round);
	while (step->kind != STEP_SWEEP && read_rows(&claim, round->mapping))
	{
		row_set_add(claim.are_gone ? backlog->removes : backlog->puts, claim.rows);
		claim.rows.count = 0;
	}
	arena_delete(scratch);
}

void
steps_apply_together(const Subscription *subscription, const Round *round)
{
	StateRows left = STATE_QUERY(
		"SELECT step, position FROM paimon.subscription_step WHERE subscription = $1::int"
		" UNION ALL SELECT generate_series(steps_queued, steps - 1), 0"
		" FROM paimon.subscription WHERE id = $1::int ORDER BY 1",
		subscription->id_text);
	SavedRole previous = role_assume(subscription->owner, SYSTEM_SEARCH_PATH);
	Backlog backlog = {
		.removes = row_set_create(round->mapping, CHANGES_SET),
		.puts = row_set_create(round->mapping, CHANGES_SET),
	};

	for (int i = 0; i < left.count; i++)
		add_to_backlog(&backlog, round, (int) state_number(left.items[i][0]),
					   state_number(left.items[i][1]));

	int64 applied = backlog_apply(subscription, round->mapping, backlog);

	role_restore(previous);
	STATE_QUERY("UPDATE paimon.subscription SET rows_applied = rows_applied + $2::int8"
				" WHERE id = $1::int",
				subscription->id_text, state_argument(applied));

	/* Each step that is finished lets the next one into the queue. */
	for (int i = 0; i < left.count; i++)
		round_finish_step(subscription, round, (int) state_number(left.items[i][0]));
}
