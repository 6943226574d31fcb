/*
 * reorder.c
 *	  Applying changes whose order matters to the target's constraints.
 *
 * We do not analyse the constraints.  We try these in turn, the least intrusive
 * first, and see what the target accepts:
 *
 * 1. Everything as one statement, deletions first.  That satisfies foreign keys
 *	  and deferrable constraints, and values that pass from a deleted row.
 * 2. Row by row, a few times over, for values that pass from an updated row.
 * 3. Deleting all the rows that are left and inserting them anew, since no order
 *	  of updates can swap two values under a unique index.
 * 4. If that fails too, some rows break a constraint in any order.  A trial finds
 *	  them, and they are set aside so that 3 can apply the others.
 */
#include "postgres.h"

#include "jobs/subscribe/reorder.h"
#include "jobs/subscribe/statement_group.h"
#include "jobs/subscribe/target_sql.h"

/* Each pass or trial may gain only one row of a long chain, so their number is limited. */
#define MAX_PASSES 3
#define MAX_TRIALS 10

typedef struct Reordering
{
	const Subscription *subscription;
	const Mapping *mapping;
	Backlog left;
	RowSet *set_aside; /* puts that failed a trial */
	int64 rejected;

	/* During apply_each() */
	bool is_trial;
	bool *was_refused; /* for each row of the slice at hand */

	/* During a trial */
	RowSet *passed;
	bool trial_is_complete;
} Reordering;

static bool
concerns_other_rows(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION ||
		   error->sqlerrcode == ERRCODE_EXCLUSION_VIOLATION ||
		   error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION;
}

bool
order_may_be_the_cause(const Mapping *mapping, const CatchUp *plan, const ErrorData *error)
{
	bool only_adds_rows = plan->request.state == COPY_EMPTY ||
						  (!mapping->is_keyed && !plan->rebuilds_all && plan->nrebuilt == 0);

	/* More rows can supply one that is referred to, but cannot make room for one. */
	if (only_adds_rows)
		return mapping->refers_to_itself && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION;
	return concerns_other_rows(error);
}

static void
run_deletions(const Reordering *self)
{
	const Clearing *clearing = self->left.clearing;

	if (clearing)
		group_run(clearing->statement, clearing->partitions, clearing->kept);
	if (row_set_count(self->left.removes) > 0)
		group_run(sql_delete(self->mapping), self->left.removes, NULL);
}

static void
apply_in_place(void *arg)
{
	const Reordering *self = arg;
	StatementGroup group = group_begin(self->mapping);

	run_deletions(self);
	target_put(self->mapping, self->left.puts, true);
	group_end(&group);
}

static void
apply_by_reinserting(void *arg)
{
	const Reordering *self = arg;

	if (!self->mapping->is_keyed)
	{
		apply_in_place(arg);
		return;
	}

	/* Two groups, because rows that go for good must still cascade to other tables. */
	StatementGroup deletions = group_begin(self->mapping);

	run_deletions(self);

	StatementGroup insertions = group_begin(self->mapping);

	insertions.reinserts_rows = true;
	group_run(sql_reinsert(self->mapping), self->left.puts, NULL);
	group_run(sql_insert(self->mapping, NEW_KEYS, true), self->left.puts, NULL);
	group_end(&insertions);
	group_end(&deletions);
}

static void
reject(RowSlice row, const ErrorData *error, void *arg)
{
	Reordering *self = arg;

	target_reject(self->subscription, row, error);
	self->rejected++;
}

static void
postpone(RowSlice row, const ErrorData *error, void *arg)
{
	Reordering *self = arg;

	if (self->is_trial || concerns_other_rows(error))
		self->was_refused[row.start] = true;
	else
		reject(row, error, arg);
}

/*
 * Applies each row that the target takes.  Without a set for those that it
 * refuses, they are rejected.  The set for the others may be NULL too.
 */
static void
apply_each(Reordering *self, RowChange change, RowSet *rows, RowSet *taken, RowSet *refused)
{
	Arena *scratch = arena_create("paimon reorder");
	Arena *caller = arena_switch(scratch);
	RowSlice slice;

	row_set_rewind(rows);
	while ((slice = row_set_fetch(rows, self->mapping)).count > 0)
	{
		self->was_refused = mem_new_array(bool, slice.count);
		target_apply(change, slice, refused ? postpone : reject, self);
		for (int i = 0; i < slice.count; i++)
		{
			RowSet *destination = self->was_refused[i] ? refused : taken;

			if (destination)
				row_set_add(destination, (RowSlice){slice.mapping, slice.columns, i, 1});
		}
		arena_reset(scratch);
	}
	arena_switch(caller);
	arena_delete(scratch);
}

/* Leaves in the set only the rows that must wait, if any may.  Returns whether it shrank. */
static bool
drain(Reordering *self, RowChange change, RowSet **rows, bool may_wait)
{
	RowSet *waiting = row_set_create(self->mapping, CHANGES_SET);
	int64 before = row_set_count(*rows);

	apply_each(self, change, *rows, NULL, may_wait ? waiting : NULL);
	row_set_end(*rows);
	*rows = waiting;
	return row_set_count(waiting) < before;
}

static void
clear(void *arg)
{
	Reordering *self = arg;

	target_clear(self->mapping, self->left.clearing);
}

/* Returns whether it got any further. */
static bool
apply_row_by_row(Reordering *self)
{
	bool has_advanced = false;

	if (self->left.clearing && !target_try(clear, self))
	{
		self->left.clearing = NULL;
		has_advanced = true;
	}

	/* Without keys, a later clearing could not tell the new rows from the old. */
	if (self->left.clearing && !self->mapping->is_keyed)
		return false;
	has_advanced |= drain(self, CHANGE_REMOVE, &self->left.removes, true);
	has_advanced |= drain(self, CHANGE_PUT, &self->left.puts, true);
	return has_advanced;
}

/* Takes all the old rows out of the way, and sees which of the new ones go in. */
static void
run_trial(void *arg)
{
	Reordering *self = arg;

	/* This group never ends, so no trigger or foreign key learns of the deletions. */
	group_begin(self->mapping);
	run_deletions(self);
	if (self->mapping->is_keyed)
		group_run(sql_delete(self->mapping), self->left.puts, NULL);
	apply_each(self, CHANGE_PUT, self->left.puts, self->passed, self->set_aside);
	self->trial_is_complete = true;
	fail(FAIL_BAD_VALUE, "a trial is always rolled back");
}

/* Returns whether it found any. */
static bool
set_aside_violations(Reordering *self)
{
	int64 before = row_set_count(self->left.puts);

	self->passed = row_set_create(self->mapping, CHANGES_SET);
	self->is_trial = true;
	self->trial_is_complete = false;
	target_try(run_trial, self);
	self->is_trial = false;
	if (!self->trial_is_complete)
	{
		row_set_end(self->passed);
		return false;
	}
	row_set_end(self->left.puts);
	self->left.puts = self->passed;
	return row_set_count(self->passed) < before;
}

/* Returns whether all that is left was applied, but for the rows that it set aside. */
static bool
find_an_order(Reordering *self)
{
	for (int pass = 0;; pass++)
	{
		if (!target_try(apply_in_place, self))
			return true;
		if (pass == MAX_PASSES || !apply_row_by_row(self))
			break;
	}

	/* A row that is set aside keeps its old values, which may then be in another's way. */
	for (int trial = 0; trial < MAX_TRIALS; trial++)
	{
		if (!target_try(apply_by_reinserting, self))
			return true;

		/* If no new row is at fault, a deletion is. */
		if (!set_aside_violations(self) && !drain(self, CHANGE_REMOVE, &self->left.removes, false))
			break;
	}
	return false;
}

int64
backlog_apply(const Subscription *subscription, const Mapping *mapping, Backlog backlog)
{
	int64 total = row_set_count(backlog.removes) + row_set_count(backlog.puts);
	Reordering self = {
		.subscription = subscription,
		.mapping = mapping,
		.left = backlog,
		.set_aside = row_set_create(mapping, CHANGES_SET),
	};

	if (!find_an_order(&self))
	{
		if (self.left.clearing)
			clear(&self);
		apply_each(&self, CHANGE_REMOVE, self.left.removes, NULL, NULL);
		apply_each(&self, CHANGE_PUT, self.left.puts, NULL, NULL);
	}

	/* These fail once more, and this time the error is reported. */
	apply_each(&self, CHANGE_PUT, self.set_aside, NULL, NULL);

	if (backlog.clearing)
		clearing_end(backlog.clearing);
	row_set_end(self.left.removes);
	row_set_end(self.left.puts);
	row_set_end(self.set_aside);
	return total - self.rejected;
}
