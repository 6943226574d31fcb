/*
 * table_state.c
 *	  What is remembered of a table's maintenance, and when the next is due.
 *
 * Our own commits make a table due at once.  Those of other engines, and the passing
 * of time, are found by looking: after as long a wait as the table has been quiet.
 */
#include "postgres.h"

#include "base/memory.h"
#include "catalog/commit_counts.h"
#include "jobs/maintain/table_state.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"

int maintenance_naptime = 60;

enum ScheduleColumn
{
	SCHEDULE_TABLE,
	SCHEDULE_IS_TIME,
	SCHEDULE_MAY_WAKE,
	SCHEDULE_COMMITS,
	SCHEDULE_DEFINITION,
};

#define THIS_TABLE " WHERE foreign_table = $1::oid AND database = (SELECT paimon.this_database())"

/* The pause after a pass lets a stream of commits be compacted in batches. */
#define SELECT_SCHEDULES \
	"SELECT foreign_table, next_run <= now()," \
	" failures = 0 AND last_run + interval '500 ms' <= now(), commits_seen, definition_seen" \
	" FROM paimon.maintenance_states WHERE database = (SELECT paimon.this_database())"

/* A change of options also ends the wait after an error, which it may have cured. */
static bool
is_due(const MaintainedTable *table, const char **schedule)
{
	return state_flag(schedule[SCHEDULE_IS_TIME]) ||
		   state_number(schedule[SCHEDULE_DEFINITION]) != table->definition ||
		   (state_flag(schedule[SCHEDULE_MAY_WAKE]) &&
			state_number(schedule[SCHEDULE_COMMITS]) != commit_count(table->commit_counter));
}

static int
compare_tables(const void *a, const void *b)
{
	return THREE_WAY(((const MaintainedTable *) a)->relid, ((const MaintainedTable *) b)->relid);
}

MaintainedTables
table_state_find_due(void)
{
	MaintainedTables on = maintained_tables_on();
	MaintainedTables due = {mem_new_array(MaintainedTable, on.count), 0, on.has_switch};

	if (on.count == 0)
		return due;

	StateRows rows = state_query(SELECT_SCHEDULES " ORDER BY last_run", NULL, 0);
	bool *has_run = mem_new_array(bool, on.count);

	for (int i = 0; i < rows.count; i++)
	{
		MaintainedTable key = {.relid = (Oid) state_number(rows.items[i][SCHEDULE_TABLE])};
		const MaintainedTable *table =
			bsearch(&key, on.items, on.count, sizeof(key), compare_tables);

		if (!table)
			continue;
		has_run[table - on.items] = true;
		if (is_due(table, rows.items[i]))
			due.items[due.count++] = *table;
	}
	for (int i = 0; i < on.count; i++)
	{
		if (!has_run[i])
			due.items[due.count++] = on.items[i];
	}
	return due;
}

bool
table_state_is_due(const MaintainedTable *table)
{
	StateRows rows =
		STATE_QUERY(SELECT_SCHEDULES " AND foreign_table = $1::oid", state_argument(table->relid));

	return rows.count == 0 || is_due(table, rows.items[0]);
}

StepRun
table_state_last_run(Oid relid, const char *step)
{
	StateRows rows = STATE_QUERY(
		"SELECT step_runs -> $2 ->> 0, step_runs -> $2 ->> 1 FROM paimon.maintenance_states" THIS_TABLE,
		state_argument(relid), step);

	if (rows.count == 0)
		return (StepRun){0};
	return (StepRun){state_number(rows.items[0][0]), state_number(rows.items[0][1])};
}

void
table_state_record_run(Oid relid, const char *step, StepRun run)
{
	STATE_QUERY(
		"UPDATE paimon.maintenance_states"
		" SET step_runs = step_runs || jsonb_build_object($2, ARRAY[$3::int8, $4::int8])" THIS_TABLE,
		state_argument(relid), step, state_argument(run.ended_millis),
		state_argument(run.overhead_millis));
}

static const char *
flag_argument(bool flag)
{
	return flag ? "true" : "false";
}

bool
table_state_record(const MaintainedTable *table, const PassReport *report)
{
	const char *relid = state_argument(table->relid);
	const char *problem = report->error ? error_describe(report->error) : report->remark;

	STATE_QUERY("INSERT INTO paimon.maintenance_states (foreign_table) VALUES ($1::oid)"
				" ON CONFLICT DO NOTHING",
				relid);

	StateRows known = STATE_QUERY(
		"SELECT FROM paimon.maintenance_states" THIS_TABLE " AND last_error = $2", relid, problem);

	STATE_QUERY("UPDATE paimon.maintenance_states SET last_run = now(), commits_seen = $2::int8,"
				" definition_seen = $3::int8, last_action = coalesce($4, last_action),"
				" last_change = CASE WHEN $4 IS NULL AND NOT $5::bool AND commits_seen = $2::int8"
				"  THEN last_change ELSE now() END,"
				" sorted_runs = coalesce($6::int, sorted_runs),"
				" small_files = coalesce($7::int8, small_files), is_write_only = $8::bool,"
				" last_error = $9, failures = CASE WHEN $10::bool THEN failures + 1 ELSE 0 END,"
				" next_run = now() + CASE WHEN $10::bool THEN " RETRY_DELAY_SQL
				"  WHEN $4 IS NULL AND NOT $5::bool AND commits_seen = $2::int8"
				"  THEN least(now() - last_change + interval '1 s', $11::int * interval '1 s')"
				"  ELSE interval '1 s' END" THIS_TABLE,
				relid, state_argument(report->commits_seen), state_argument(table->definition),
				report->action, flag_argument(report->was_put_off),
				report->is_measured ? state_argument(report->sorted_runs) : NULL,
				report->is_measured ? state_argument(report->small_files) : NULL,
				flag_argument(report->is_write_only), problem, flag_argument(report->error != NULL),
				state_argument(maintenance_naptime));
	return known.count == 0;
}

void
table_state_purge(void)
{
	state_query(
		"WITH switches AS (DELETE FROM paimon.maintenance_switches"
		"  WHERE database <> (SELECT paimon.this_database()) OR object NOT IN"
		"  (SELECT ftrelid FROM pg_foreign_table UNION ALL SELECT oid FROM pg_foreign_server))"
		" DELETE FROM paimon.maintenance_states"
		" WHERE database <> (SELECT paimon.this_database())"
		" OR foreign_table NOT IN (SELECT ftrelid FROM pg_foreign_table)",
		NULL, 0);
}
