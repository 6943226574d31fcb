/*
 * maintenance_functions.c
 *	  paimon.maintain, and the rows of paimon.maintenance_status.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "base/pg_encoding.h"
#include "base/progress.h"
#include "bridge/owned_table.h"
#include "jobs/maintain/maintenance_pass.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/state_query.h"

PG_FUNCTION_INFO_V1(paimon_maintain);
PG_FUNCTION_INFO_V1(paimon_maintenance_report);

typedef struct Worklist
{
	FunctionCallInfo fcinfo;
	MaintainedTable *tables;
	StringList names; /* in UTF-8 */
} Worklist;

static void
select_table(Worklist *worklist, MaintainedTable table, const char *name)
{
	int count = worklist->names.count;

	*array_push(worklist->tables, count) = table;
	string_list_add(&worklist->names, string_from_server(name));
}

/* Like VACUUM, a call without a table passes over those of other roles. */
static void
select_tables(void *arg)
{
	Worklist *worklist = arg;
	FunctionCallInfo fcinfo = worklist->fcinfo;

	if (!PG_ARGISNULL(0))
	{
		Oid relid = arg_relation(fcinfo, 0);

		require_table_owner(relid, AccessShareLock, "maintain a table");
		select_table(worklist, maintained_table_of(relid), get_rel_name(relid));
		return;
	}

	MaintainedTables all = maintained_tables_all();

	for (int i = 0; i < all.count; i++)
	{
		const char *name = get_rel_name(all.items[i].relid);

		if (name && all.items[i].mode != MAINTENANCE_OFF && relation_is_owned(all.items[i].relid))
			select_table(worklist, all.items[i], name);
	}
}

static void
report_pass(const PassReport *report, const char *name)
{
	if (report->is_write_only)
		notice_with("Compact it with paimon.compact, and expire it with paimon.expire_snapshots.",
					"\"%s\" is not maintained, because it has option \"write-only\"", name);
	if (report->remark)
		warn_with(NULL, "\"%s\": %s", name, report->remark);
}

Datum
paimon_maintain(PG_FUNCTION_ARGS)
{
	Worklist worklist = {.fcinfo = fcinfo};
	PassKind kind = PG_ARGISNULL(0) ? PASS_AS_OWNER : PASS_AS_CALLER;

	PreventCommandIfReadOnly("paimon.maintain()");
	job_procedure_begin(fcinfo, "paimon.maintain", "It commits as it goes.");

	Arena *arena = arena_current();

	SPI_commit();
	arena_switch(arena);

	ErrorData *error = job_transact(false, select_tables, &worklist);

	/* One table's error is raised at the end, so that it holds up no other. */
	for (int i = 0; i < worklist.names.count; i++)
	{
		PassReport report = maintenance_pass(worklist.tables[i], kind);

		report_pass(&report, worklist.names.items[i]);
		if (report.error && error)
			ereport(WARNING,
					errmsg("could not maintain \"%s\": %s",
						   string_to_server(worklist.names.items[i]), report.error->message));
		else if (report.error)
			error = report.error;
	}
	if (error)
		ReThrowError(error);
	SPI_finish();
	PG_RETURN_VOID();
}

typedef struct Report
{
	MaintainedTables tables;
	int position;
	bool has_coordinator;
} Report;

enum StateColumn
{
	STATE_LAST_RUN,
	STATE_LAST_ACTION,
	STATE_SORTED_RUNS,
	STATE_SMALL_FILES,
	STATE_LAST_ERROR,
	STATE_NEXT_RUN,
	STATE_HAS_FAILED,
	STATE_IS_WRITE_ONLY,
	STATE_COLUMNS,
};

static void *
begin_report(FunctionCallInfo fcinfo)
{
	Report *report = mem_new(Report);

	report->tables = maintained_tables_all();
	report->has_coordinator =
		STATE_QUERY("SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = $1::int"
					" AND granted AND database = (SELECT paimon.this_database())",
					state_argument(LOCK_COORDINATOR))
			.count > 0;
	return report;
}

static const char *
state_name(const Report *report, const MaintainedTable *table, const char **stored)
{
	if (table->mode != MAINTENANCE_ON)
		return table->mode == MAINTENANCE_OFF ? "off" : "disabled";
	if (!report->has_coordinator)
		return "waiting";
	if (state_flag(stored[STATE_HAS_FAILED]))
		return "retrying";
	return state_flag(stored[STATE_IS_WRITE_ONLY]) ? "write-only" : "idle";
}

static void
row_add_number(ResultRow *row, const char *value, bool is_wide)
{
	if (!value)
		row_add_null(row);
	else
		row_add(row, is_wide ? Int64GetDatum(state_number(value))
							 : Int32GetDatum((int32) state_number(value)));
}

static void
row_add_progress(ResultRow *row, const Progress *progress)
{
	row_add_number(row, progress ? state_argument(progress->pid) : NULL, false);
	row_add_string(row, progress && progress->phase[0] != '\0' ? progress->phase : NULL);
	if (progress && progress->total > 0)
		row_add(row, Float8GetDatum(Min((double) progress->done / (double) progress->total, 1)));
	else
		row_add_null(row);
}

/* False if there is nothing to say about the table, or the user may not know. */
static bool
describe_table(const Report *report, const MaintainedTable *table, ResultRow *row)
{
	if (!get_rel_name(table->relid) ||
		!(relation_is_owned(table->relid) || has_privs_of_role(GetUserId(), ROLE_PG_MONITOR)))
		return false;

	Progress progress;
	bool is_running = progress_find(table->relid, &progress);
	StateRows rows = STATE_QUERY(
		"SELECT (extract(epoch FROM last_run) * 1000)::int8, last_action, sorted_runs, small_files,"
		" last_error, (extract(epoch FROM next_run) * 1000)::int8, failures > 0, is_write_only"
		" FROM paimon.maintenance_states"
		" WHERE foreign_table = $1::oid AND database = (SELECT paimon.this_database())",
		state_argument(table->relid));
	const char **stored =
		rows.count > 0 ? rows.items[0] : mem_new_array(const char *, STATE_COLUMNS);

	if (table->mode == MAINTENANCE_OFF && rows.count == 0 && !is_running)
		return false;
	row_add(row, ObjectIdGetDatum(table->relid));
	row_add_string(row, is_running ? "running" : state_name(report, table, stored));
	row_add_time(row, state_number(stored[STATE_LAST_RUN]));
	row_add_string(row, string_from_server(stored[STATE_LAST_ACTION]));
	row_add_number(row, stored[STATE_SORTED_RUNS], false);
	row_add_number(row, stored[STATE_SMALL_FILES], true);
	row_add_string(row, string_from_server(stored[STATE_LAST_ERROR]));
	row_add_time(row, table->mode == MAINTENANCE_ON ? state_number(stored[STATE_NEXT_RUN]) : 0);
	row_add_progress(row, is_running ? &progress : NULL);
	return true;
}

static bool
next_report_row(void *state, ResultRow *row)
{
	Report *report = state;

	while (report->position < report->tables.count)
	{
		if (describe_table(report, &report->tables.items[report->position++], row))
			return true;
	}
	return false;
}

Datum
paimon_maintenance_report(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_report, next_report_row);
}
