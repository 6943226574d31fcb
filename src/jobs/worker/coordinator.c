/*
 * coordinator.c
 *	  The background processes that run jobs: subscriptions and maintenance.
 *
 * A database with jobs to run has one coordinator, which the server starts again
 * if it dies.  It starts workers for the jobs that have something to do, so an
 * idle job takes no worker slot, and one whose catalog hangs holds up no other.
 * If no slot is free, it does the work itself.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/memory.h"
#include "jobs/worker/coordinator.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/state_query.h"

#define TICK_MILLIS 100
#define RESTART_SECONDS 1
#define MAX_JOB_KINDS 2

extern PGDLLEXPORT void paimon_launcher_main(Datum arg);
extern PGDLLEXPORT void paimon_coordinator_main(Datum database);
extern PGDLLEXPORT void paimon_worker_main(Datum database);

typedef struct Job
{
	int kind; /* every process adds the kinds in the same order */
	int number;
} Job;

typedef struct Worker
{
	Job job;
	BackgroundWorkerHandle *handle;
} Worker;

static const JobKind *kinds[MAX_JOB_KINDS];
static int nkinds = 0;
static bool is_preloaded = false;
static bool is_connecting = false;
static volatile sig_atomic_t was_terminated = false;
static List *workers = NIL; /* those that this coordinator started, in TopMemoryContext */

static BackgroundWorker
describe_process(const char *role, Oid database, int restart_seconds)
{
	BackgroundWorker process = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = restart_seconds,
		.bgw_library_name = "paimon_fdw",
		.bgw_main_arg = ObjectIdGetDatum(database),
	};

	snprintf(process.bgw_function_name, BGW_MAXLEN, "paimon_%s_main", role);
	snprintf(process.bgw_name, BGW_MAXLEN, "paimon_fdw %s", role);
	strlcpy(process.bgw_type, process.bgw_name, BGW_MAXLEN);
	return process;
}

static bool
start_coordinator(Oid database)
{
	BackgroundWorker process = describe_process("coordinator", database, RESTART_SECONDS);

	return RegisterDynamicBackgroundWorker(&process, NULL);
}

void
coordinator_add_kind(const JobKind *kind)
{
	Assert(nkinds < MAX_JOB_KINDS);
	kinds[nkinds++] = kind;
}

void
coordinator_preload(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;

	BackgroundWorker process = describe_process("launcher", InvalidOid, RESTART_SECONDS);

	is_preloaded = true;
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&process);
}

bool
coordinator_is_preloaded(void)
{
	return is_preloaded;
}

void
coordinator_require(void)
{
	Arena *arena = arena_create("paimon probe");
	Arena *caller = arena_switch(arena);

	/* A coordinator cannot see our changes yet.  Keep it from exiting as idle until it can. */
	job_lock(LOCK_KEEP_COORDINATOR, 0, ShareLock, true);

	bool is_absent = job_lock_claim(LOCK_COORDINATOR, 0, 0);

	arena_switch(caller);
	arena_delete(arena);
	if (is_absent && !start_coordinator(MyDatabaseId))
		ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no background worker slot is free to run subscriptions and maintenance"),
				errhint("Raise max_worker_processes and enable them again, or use CALL paimon.sync "
						"and CALL paimon.maintain."));
}

static void
handle_sigterm(SIGNAL_ARGS)
{
	was_terminated = true;
	die(postgres_signal_arg);
}

static void
before_exit(int code, Datum arg)
{
	for (int i = 0; i < list_length(workers); i++)
		TerminateBackgroundWorker(((Worker *) list_nth(workers, i))->handle);

	/* The database is gone or closed, and status 0 keeps the server from trying forever. */
	if (is_connecting && !was_terminated)
		proc_exit(0);
}

static void
connect_to(Oid database)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, handle_sigterm);
	BackgroundWorkerUnblockSignals();
	before_shmem_exit(before_exit, 0);
	is_connecting = true;
	BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
	is_connecting = false;
}

/* Starts a coordinator in every database.  Those that find no job exit again. */
void
paimon_launcher_main(Datum arg)
{
	List *databases = NIL;
	HeapTuple tuple;

	connect_to(InvalidOid);
	StartTransactionCommand();
	arena_switch(TopMemoryContext);

	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);

	while ((tuple = heap_getnext(scan, ForwardScanDirection)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->datallowconn && !database->datistemplate)
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();

	for (int i = 0; i < list_length(databases); i++)
	{
		while (!start_coordinator(list_nth_oid(databases, i)))
			job_pause(TICK_MILLIS);
	}
}

void
paimon_worker_main(Datum database)
{
	Job job;

	memcpy(&job, MyBgworkerEntry->bgw_extra, sizeof(job));
	connect_to(DatumGetObjectId(database));
	kinds[job.kind]->work(job.number, false);
}

static void
forget_stopped_workers(void)
{
	for (int i = list_length(workers) - 1; i >= 0; i--)
	{
		Worker *worker = list_nth(workers, i);
		pid_t pid;

		if (GetBackgroundWorkerPid(worker->handle, &pid) != BGWH_STOPPED)
			continue;
		workers = list_delete_nth_cell(workers, i);
		pfree(worker->handle);
		pfree(worker);
	}
}

/* Returns how many workers the job then has. */
static int
start_workers(Job job, int wanted)
{
	BackgroundWorker process = describe_process("worker", MyDatabaseId, BGW_NEVER_RESTART);
	Arena *caller = arena_switch(TopMemoryContext);
	Worker worker = {job, NULL};
	int count = 0;

	memcpy(process.bgw_extra, &job, sizeof(job));
	for (int i = 0; i < list_length(workers); i++)
	{
		const Worker *other = list_nth(workers, i);

		count += other->job.kind == job.kind && other->job.number == job.number;
	}
	for (; count < wanted && RegisterDynamicBackgroundWorker(&process, &worker.handle); count++)
		workers = lappend(workers, mem_copy(&worker, sizeof(worker)));
	arena_switch(caller);
	return count;
}

/* Fills in the demands of each kind, and returns whether there are any. */
static bool
find_jobs(JobDemands *demands)
{
	bool has_extension = state_tables_lock();
	bool has_jobs = false;

	for (int i = 0; i < nkinds; i++)
	{
		demands[i] = has_extension ? kinds[i]->find() : (JobDemands){0};
		has_jobs |= demands[i].count > 0;
	}
	return has_jobs;
}

static void
find_jobs_or_exit(JobDemands *demands, Arena *lock_arena)
{
	Arena *caller = arena_current();

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	XactIsoLevel = XACT_READ_COMMITTED;
	PushActiveSnapshot(GetTransactionSnapshot());
	arena_switch(caller);

	/* Look once more under the lock: a job may have been enabled in between. */
	if (!find_jobs(demands) && job_lock(LOCK_KEEP_COORDINATOR, 0, ExclusiveLock, false))
	{
		AcceptInvalidationMessages();
		if (!find_jobs(demands))
		{
			/* Release LOCK_COORDINATOR first, so that a waiting backend starts a successor. */
			arena_delete(lock_arena);
			proc_exit(0);
		}
	}
	PopActiveSnapshot();
	CommitTransactionCommand();
	arena_switch(caller);
}

/* Returns whether the coordinator did some work itself, for lack of a worker slot. */
static bool
assign_workers(int kind, JobDemands demands)
{
	bool has_worked = false;

	for (int i = 0; i < demands.count; i++)
	{
		Job job = {kind, demands.items[i].job};

		forget_stopped_workers();
		if (demands.items[i].workers > 0 && start_workers(job, demands.items[i].workers) == 0)
		{
			kinds[kind]->work(job.number, true);
			has_worked = true;
		}
	}
	return has_worked;
}

/* Tries more than once, since coordinator_require() takes the lock briefly to test it. */
static bool
become_coordinator(void)
{
	for (int attempt = 0; attempt < 3; attempt++)
	{
		if (job_lock_claim(LOCK_COORDINATOR, 0, 0))
			return true;
		job_pause(TICK_MILLIS);
	}
	return false;
}

void
paimon_coordinator_main(Datum database)
{
	connect_to(DatumGetObjectId(database));

	Arena *lock_arena = arena_create_lasting("paimon coordinator");
	Arena *tick = arena_create_lasting("paimon coordinator tick");

	arena_switch(lock_arena);
	if (!become_coordinator())
		return;
	for (;;)
	{
		JobDemands demands[MAX_JOB_KINDS] = {0};
		bool has_worked = false;

		arena_switch(tick);
		find_jobs_or_exit(demands, lock_arena);
		for (int i = 0; i < nkinds; i++)
			has_worked |= assign_workers(i, demands[i]);
		job_pause(has_worked ? 1 : TICK_MILLIS);
		arena_reset(tick);
	}
}
