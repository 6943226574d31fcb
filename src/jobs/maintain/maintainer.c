/*
 * maintainer.c
 *	  The background workers of automatic maintenance.
 *
 * All of a database's maintenance is one job.  Its workers go through the tables
 * that are due, each taking those that no other has, and leave when none is.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "utils/guc.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "bridge/options.h"
#include "jobs/maintain/maintainer.h"
#include "jobs/maintain/maintenance_pass.h"
#include "jobs/worker/coordinator.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/state_query.h"

#define MAX_WORKERS 1024

/* Between looks at the schedule, which take longer the more tables there are. */
#define POLL_MILLIS 250

/* A worker waits this long for more work, and so stays while a stream of commits lasts. */
#define LINGER_MILLIS 1000

/* Between a backend's checks that the coordinator is there. */
#define RESUME_MILLIS 10000

static int max_workers = 2;

static int64
monotonic_millis(void)
{
	return monotonic_micros() / 1000;
}

/* With default_transaction_read_only, a worker could not even record that it failed. */
static JobDemands
find_demand(void)
{
	static int64 next_poll = 0;
	JobDemands demands = {mem_new(JobDemand), maintained_tables_on().has_switch};

	if (demands.count > 0 && !XactReadOnly && monotonic_millis() >= next_poll)
	{
		int due = table_state_find_due().count;

		demands.items[0].workers = Min(due, max_workers);
		next_poll = monotonic_millis() + POLL_MILLIS;
	}
	return demands;
}

static void
find_due(void *arg)
{
	MaintainedTables *due = arg;

	if (state_tables_lock())
		*due = table_state_find_due();
}

static void
purge(void *arg)
{
	if (state_tables_lock() && maintenance_is_installed())
		table_state_purge();
}

/* Returns whether it found anything to do that no other worker was doing. */
static bool
maintain_due_tables(bool only_one)
{
	MaintainedTables due = {0};
	ErrorData *error = job_transact(true, find_due, &due);
	bool has_worked = false;

	if (error)
		ReThrowError(error);
	for (int i = 0; i < due.count && !(only_one && has_worked); i++)
	{
		Arena *caller = arena_switch(arena_create("paimon maintenance"));
		PassReport report = maintenance_pass(due.items[i], PASS_IN_BACKGROUND);

		has_worked |= report.is_measured || report.error;
		arena_delete(arena_switch(caller));
	}
	pgstat_report_activity(STATE_IDLE, NULL);
	return has_worked;
}

static void
work(int job, bool is_brief)
{
	Arena *arena = arena_create("paimon maintenance worker");
	Arena *caller = arena_switch(arena);
	int64 last_worked = monotonic_millis();

	/* If this loses a race with another worker, that one has done it. */
	job_transact(true, purge, NULL);
	do
	{
		if (maintain_due_tables(is_brief))
			last_worked = monotonic_millis();
		else if (!is_brief)
			job_pause(POLL_MILLIS);
		arena_reset(arena);
	} while (!is_brief && max_workers > 0 && monotonic_millis() - last_worked < LINGER_MILLIS);
	arena_switch(caller);
	arena_delete(arena);
}

void
maintenance_init(void)
{
	static const JobKind kind = {find_demand, work};

	DefineCustomIntVariable("paimon_fdw.max_maintenance_workers",
							"Sets how many of a database's tables are maintained at once.", NULL,
							&max_workers, max_workers, 0, MAX_WORKERS, PGC_SUSET, 0, NULL, NULL,
							NULL);
	DefineCustomIntVariable("paimon_fdw.maintenance_naptime",
							"Sets the longest time between two looks at a maintained table.", NULL,
							&maintenance_naptime, maintenance_naptime, 1, SECS_PER_DAY, PGC_SUSET,
							GUC_UNIT_S, NULL, NULL, NULL);
	coordinator_add_kind(&kind);
}

void
maintenance_resume(Oid relid)
{
	static int64 next_check = 0;

	if (coordinator_is_preloaded() || monotonic_millis() < next_check ||
		!table_option_is_on(relid, "auto_maintenance"))
		return;
	next_check = monotonic_millis() + RESUME_MILLIS;
	coordinator_require();
}
