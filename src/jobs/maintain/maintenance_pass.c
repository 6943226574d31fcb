/*
 * maintenance_pass.c
 *	  Doing what is due on one table.
 *
 * A survey finds out which steps are due, and is usually all there is to do.  Each
 * step has a transaction of its own, so that its locks and its hold on a snapshot
 * end with it, and so that one which fails does not keep the others from running.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "base/pg_encoding.h"
#include "base/progress.h"
#include "bridge/lake_lock.h"
#include "bridge/owned_table.h"
#include "bridge/role.h"
#include "catalog/commit_counts.h"
#include "jobs/maintain/maintenance_pass.h"
#include "jobs/maintain/maintenance_steps.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"
#include "table/commit/commit_checks.h"

#define CLAIM_PAUSE_MILLIS 20
#define WAITER_CHECK_MICROS 50000

typedef struct Pass
{
	MaintainedTable table;
	PassKind kind;
	Arena *arena;
	PassReport report;
	StringList actions;
	int next_step;
	bool is_due[MAINTENANCE_STEPS];
	StepRun runs[MAINTENANCE_STEPS]; /* of those that ran to their end */
	bool is_obsolete; /* the table is gone, was altered, or has been seen to by another */

	/* Of the transaction at hand. */
	const MaintenanceStep *step; /* NULL for the survey */
	const TableDir *locked;
	int64 next_waiter_check;
} Pass;

static Pass *background_pass = NULL; /* for make_way(), which has no argument */

static bool
is_wanted_elsewhere(const Pass *pass)
{
	AcceptInvalidationMessages();
	return table_definition_stamp(pass->table.relid) != pass->table.definition ||
		   relation_has_waiter(pass->table.relid) || database_has_waiter() ||
		   lake_lock_has_waiter(pass->locked, LAKE_MAINTENANCE);
}

/* As autovacuum does.  A waiting ALTER or DROP would also hold up every query behind it. */
static void
make_way(void)
{
	Pass *pass = background_pass;

	if (pass->locked && monotonic_micros() >= pass->next_waiter_check)
	{
		pass->report.was_put_off |= is_wanted_elsewhere(pass);
		job_release_snapshot();
		pass->next_waiter_check = monotonic_micros() + WAITER_CHECK_MICROS;
	}
	if (pass->report.was_put_off)
		fail(FAIL_CONFLICT, "maintenance makes way for another process");
}

/* A procedure is asked for what is due now. */
static bool
is_resting(const Pass *pass, const MaintenanceStep *step, const OwnedTable *table)
{
	return pass->kind == PASS_IN_BACKGROUND && step->is_resting &&
		   step->is_resting(table, table_state_last_run(table->relid, step->phase));
}

static void
survey(Pass *pass, const OwnedTable *table)
{
	const TableVersion *latest = table->source->version;
	PassReport *report = &pass->report;
	Survey found = maintenance_survey(table, pass->kind == PASS_IN_BACKGROUND);

	report->is_measured = true;
	report->sorted_runs = found.fragmentation.sorted_runs;
	report->small_files = found.fragmentation.small_files;
	report->is_write_only = found.is_write_only;
	if (found.is_write_only)
		return;
	require_no_other_writer(latest, table->allows_shared_writes);
	report->remark = found.remark;
	for (int i = 0; i < MAINTENANCE_STEPS; i++)
	{
		const MaintenanceStep *step = &maintenance_steps[i];

		/* Those up to the one that has just run have had their turn. */
		pass->is_due[i] =
			i >= pass->next_step && !is_resting(pass, step, table) && step->is_due(table, &found);
	}
}

static void
run_step(Pass *pass, OwnedTable *table)
{
	const TableDir *dir = &table->source->version->table->dir;
	bool waits = pass->kind != PASS_IN_BACKGROUND;

	if (!lake_lock(dir, LAKE_MAINTENANCE, waits) ||
		(pass->step->removes_history && !lake_lock(dir, LAKE_HISTORY, waits)))
	{
		pass->report.was_put_off = true;
		return;
	}
	pass->locked = dir;

	/* The table may have changed since the survey. */
	table->source->version = version_reload(table->source->version);
	if (maintenance_is_forbidden(table->source->version))
		return;
	require_no_other_writer(table->source->version, table->allows_shared_writes);
	if (!waits)
		job_release_snapshot();

	StepResult result = pass->step->run(table);
	Arena *caller = arena_switch(pass->arena);

	if (result.action)
		string_list_add(&pass->actions, string_copy(result.action));
	arena_switch(caller);
	pass->runs[pass->step - maintenance_steps] = (StepRun){clock_millis(), result.overhead_millis};
}

/* False if the pass is to end. */
static bool
lock_table(Pass *pass)
{
	Oid relid = pass->table.relid;

	pass->is_obsolete = !state_tables_lock();
	if (pass->is_obsolete || pass->kind != PASS_IN_BACKGROUND)
		return !pass->is_obsolete;

	/* A step takes autovacuum's lock, for which the functions that alter the table wait too. */
	pass->report.was_put_off =
		!ConditionalLockRelationOid(relid, pass->step ? ShareUpdateExclusiveLock : AccessShareLock);
	pass->is_obsolete = table_definition_stamp(relid) != pass->table.definition ||
						(!pass->report.is_measured && !table_state_is_due(&pass->table));
	return !pass->is_obsolete && !pass->report.was_put_off;
}

static void
open_and_run(void *arg)
{
	Pass *pass = arg;
	Oid relid = pass->table.relid;

	if (!lock_table(pass))
		return;
	if (pass->kind == PASS_IN_BACKGROUND)
		pgstat_report_activity(STATE_RUNNING,
							   psprintf("maintenance of \"%s\"", get_rel_name(relid)));

	SavedRole previous = role_assume(
		pass->kind == PASS_AS_CALLER ? GetUserId() : relation_owner(relid), SYSTEM_SEARCH_PATH);
	OwnedTable table = owned_table_open(relid);

	if (pass->step)
		run_step(pass, &table);
	else
		survey(pass, &table);
	role_restore(previous);
}

/* Runs a step, or with NULL the survey.  Returns whether it succeeded. */
static bool
transact(Pass *pass, const MaintenanceStep *step)
{
	bool in_background = pass->kind == PASS_IN_BACKGROUND;
	Arena *arena = arena_create("paimon maintenance step");

	arena_switch(arena);
	pass->step = step;
	pass->locked = NULL;
	progress_report(step ? step->phase : "surveying", 0, 0);

	ErrorData *error = job_transact(in_background, open_and_run, pass);

	arena_switch(pass->arena);
	pass->locked = NULL;

	/* The arena must end now, since it holds the snapshot that was read. */
	if (error && !pass->report.error && !pass->report.was_put_off)
		pass->report.error = error_copy(error);
	arena_delete(arena);
	return !error;
}

static bool
has_ended(const Pass *pass)
{
	return pass->is_obsolete || pass->report.was_put_off;
}

static void
run_steps(Pass *pass)
{
	bool is_surveyed = transact(pass, NULL);

	while (is_surveyed && pass->next_step < MAINTENANCE_STEPS && !has_ended(pass))
	{
		int step = pass->next_step++;

		/* What one step commits can make the later ones due. */
		if (pass->is_due[step] && transact(pass, &maintenance_steps[step]) && !has_ended(pass))
			is_surveyed = transact(pass, NULL);
	}
}

static void
record(void *arg)
{
	Pass *pass = arg;

	if (!state_tables_lock())
		return;
	job_commit_lazily();

	/* A lasting error is logged once, and not at each attempt. */
	if (table_state_record(&pass->table, &pass->report) && pass->report.error &&
		pass->kind == PASS_IN_BACKGROUND)
		error_log(pass->report.error);
	for (int i = 0; i < MAINTENANCE_STEPS; i++)
	{
		if (pass->runs[i].ended_millis > 0 && maintenance_steps[i].is_resting)
			table_state_record_run(pass->table.relid, maintenance_steps[i].phase, pass->runs[i]);
	}
}

/* Until the current arena ends. */
static bool
claim_table(const Pass *pass)
{
	while (!job_lock_claim(LOCK_MAINTAINER, (int) pass->table.relid, 0))
	{
		if (pass->kind == PASS_IN_BACKGROUND)
			return false;
		job_pause(CLAIM_PAUSE_MILLIS);
	}
	return true;
}

PassReport
maintenance_pass(MaintainedTable table, PassKind kind)
{
	bool in_background = kind == PASS_IN_BACKGROUND;
	Arena *claims = arena_create("paimon maintenance claims");
	Pass *pass = mem_new(Pass);

	*pass = (Pass){.table = table, .kind = kind, .arena = arena_switch(claims)};
	if (claim_table(pass))
	{
		background_pass = in_background ? pass : NULL;
		progress_begin(table.relid, in_background ? make_way : NULL);
		arena_switch(pass->arena);
		pass->report.commits_seen = commit_count(table.commit_counter);
		run_steps(pass);
		if (pass->actions.count > 0)
			pass->report.action = string_list_join(pass->actions, ", ");

		ErrorData *error = pass->is_obsolete && !pass->report.action
							   ? NULL
							   : job_transact(in_background, record, pass);

		if (error)
			ReThrowError(error);
	}
	arena_switch(pass->arena);
	arena_delete(claims);
	return pass->report;
}
