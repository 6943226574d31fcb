/*
 * table_state.h
 *	  What is remembered of a table's maintenance, and when the next is due.
 */
#ifndef PAIMON_TABLE_STATE_H
#define PAIMON_TABLE_STATE_H

#include "jobs/maintain/switches.h"

/* The longest that a table goes without a look, in seconds. */
extern int maintenance_naptime;

/* How one pass over a table went.  Strings are in the database's encoding. */
typedef struct PassReport
{
	uint32 commits_seen; /* before it began */
	const char *action;	 /* NULL if nothing was changed */
	bool is_measured;	 /* the next three are known */
	int sorted_runs;
	int64 small_files;
	bool is_write_only;
	bool was_put_off;	/* it made way for another process */
	const char *remark; /* on something that it will never do */
	ErrorData *error;	/* the first */
} PassReport;

/* Those that are on and need a look, the longest waiting first. */
extern MaintainedTables table_state_find_due(void);

/* Whether it still needs one. */
extern bool table_state_is_due(const MaintainedTable *table);

/* When a step of the table's maintenance last ended, and its StepResult's overhead. */
typedef struct StepRun
{
	int64 ended_millis; /* 0 if it never ran */
	int64 overhead_millis;
} StepRun;

extern StepRun table_state_last_run(Oid relid, const char *step);
extern void table_state_record_run(Oid relid, const char *step, StepRun run);

/* Also sets the time of the next pass.  Returns whether the error, if any, is a new one. */
extern bool table_state_record(const MaintainedTable *table, const PassReport *report);

/* Removes what is left of dropped tables and servers, and of the database that this is a copy of.
 */
extern void table_state_purge(void);

#endif /* PAIMON_TABLE_STATE_H */
