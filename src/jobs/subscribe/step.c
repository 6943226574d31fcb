/*
 * step.c
 *	  Taking a step from a subscription's queue, and applying it batch by batch.
 */
#include "postgres.h"

#include "bridge/role.h"
#include "jobs/subscribe/step.h"
#include "jobs/subscribe/target.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/state_query.h"
#include "table/follow/step_reader.h"

struct ClaimedStep
{
	Arena *arena;
	int number;
	int64 position; /* as the queue has it */

	StepReader *reader; /* NULL until the first batch */
	int64 to_skip;		/* rows that were applied before the claim */
	RowSlice rows;		/* read, but not applied yet */
	bool are_gone;
};

ClaimedStep *
step_claim(const Subscription *subscription)
{
	/* Those that others have are at the front, and there are only so many workers. */
	StateRows queued = STATE_QUERY("SELECT step FROM paimon.subscription_step"
								   " WHERE subscription = $1::int ORDER BY step LIMIT $2::int * 2",
								   subscription->key, state_argument(subscription->workers));

	for (int i = 0; i < queued.count; i++)
	{
		int number = (int) state_number(queued.items[i][0]);

		if (!job_lock_claim(LOCK_STEP, subscription->id, number))
			continue;

		/* It may have been finished meanwhile, and even its round. */
		StateRows current =
			STATE_QUERY("SELECT position FROM paimon.subscription_step, paimon.subscription"
						" WHERE subscription = $1::int AND step = $2::int AND id = subscription"
						" AND round = $3::int8",
						subscription->key, queued.items[i][0], state_argument(subscription->round));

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

static void
sweep(ClaimedStep *claim, const Round *round)
{
	EphemeralNamedRelation keys = row_set_create(round->mapping, "kept");
	BatchReader *batch;

	while ((batch = step_reader_next(claim->reader, &claim->are_gone)))
		row_set_add(keys, rows_convert(round->mapping, batch, KEY_COLUMNS));
	target_clear(round->mapping, round->plan, keys);
}

static void
record_progress(ClaimedStep *claim, const Subscription *subscription, int64 read, int64 applied)
{
	if (STATE_QUERY("UPDATE paimon.subscription_step"
					" SET position = position + $4::int8, applied = applied + $5::int8"
					" WHERE subscription = $1::int AND step = $2::int AND position = $3::int8",
					subscription->key, state_argument(claim->number),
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
		applied += target_apply(subscription, claim->are_gone ? CHANGE_REMOVE : change, rows);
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

	if (step->kind == STEP_SWEEP)
		sweep(claim, round);
	else if (step->kind == STEP_REPLACE)
	{
		/* In one transaction, so that readers never miss the rows that stay. */
		target_clear(round->mapping, round->plan, NULL);
		apply_rows(claim, subscription, round, PG_INT64_MAX);
	}
	else
		has_more = apply_rows(claim, subscription, round, subscription->batch_size);
	role_restore(previous);

	if (has_more)
		return STEP_CONTINUES;
	return round_finish_step(subscription, round, claim->number) ? STEP_FINISHED_ROUND
																 : STEP_FINISHED;
}
