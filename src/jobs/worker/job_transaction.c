/*
 * job_transaction.c
 *	  The transactions of a job, in a background worker or in a procedure.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_subtransaction.h"
#include "base/wait.h"
#include "bridge/settings.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/locks.h"

/* Between transactions, a background process reloads the configuration or makes way. */
static void
process_worker_signals(void)
{
	if (!AmBackgroundWorkerProcess())
		return;
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}

	/* The coordinator is started again, and finds out whether the database is still there. */
	if (database_has_waiter())
		proc_exit(1);
}

void
job_pause(long millis)
{
	wait_on_latch(millis, PG_WAIT_EXTENSION);
	process_worker_signals();
}

ErrorData *
job_transact(bool in_background, void (*action)(void *), void *arg)
{
	Arena *caller = arena_current();

	if (in_background)
	{
		process_worker_signals();
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
	}
	XactIsoLevel = XACT_READ_COMMITTED;
	PushActiveSnapshot(GetTransactionSnapshot());
	arena_switch(caller);

	ErrorData *error = subtransaction_try(action, arg);

	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	if (in_background)
	{
		CommitTransactionCommand();
		pgstat_report_stat(false);
	}
	else
		SPI_commit();
	arena_switch(caller);
	return error;
}

void
job_release_snapshot(void)
{
	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	InvalidateCatalogSnapshot();
}

void
job_commit_lazily(void)
{
	set_config_option("synchronous_commit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
					  true, 0, false);
}

void
job_procedure_begin(FunctionCallInfo fcinfo, const char *name, const char *reason)
{
	int64 as_of;

	if (!fcinfo->context || !IsA(fcinfo->context, CallContext) ||
		castNode(CallContext, fcinfo->context)->atomic || IsSubTransaction())
		fail_with(FAIL_IN_TRANSACTION, reason, NULL,
				  "%s cannot run inside a transaction block or a function", name);
	if (setting_as_of(&as_of))
		fail(FAIL_WRONG_STATE, "%s cannot run while paimon_fdw.as_of is set", name);
	SPI_connect_ext(SPI_OPT_NONATOMIC);
}
