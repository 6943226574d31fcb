/*
 * maintenance_steps.h
 *	  The things that a table's options call for, in the order in which they are done.
 */
#ifndef PAIMON_MAINTENANCE_STEPS_H
#define PAIMON_MAINTENANCE_STEPS_H

#include "bridge/owned_table.h"
#include "jobs/maintain/table_state.h"
#include "table/compact/compaction.h"

typedef struct Survey
{
	bool in_background;
	Fragmentation fragmentation;
	bool is_write_only;
	const char *remark; /* why a step is never due, or NULL; a literal */
} Survey;

typedef struct StepResult
{
	const char *action;	   /* what it did, in words, or NULL */
	int64 overhead_millis; /* the time that it would have taken with nothing to do */
} StepResult;

typedef struct MaintenanceStep
{
	const char *phase; /* for progress_report() */
	bool (*is_due)(const OwnedTable *table, const Survey *survey);
	StepResult (*run)(const OwnedTable *table);
	bool removes_history;

	/* Whether a worker should still leave it alone after that run.  NULL if it never does. */
	bool (*is_resting)(const OwnedTable *table, StepRun last);
} MaintenanceStep;

#define MAINTENANCE_STEPS 4

extern const MaintenanceStep maintenance_steps[MAINTENANCE_STEPS];

extern Survey maintenance_survey(const OwnedTable *table, bool in_background);

/* Whether the table leaves its maintenance to a dedicated job. */
extern bool maintenance_is_forbidden(const TableVersion *version);

#endif /* PAIMON_MAINTENANCE_STEPS_H */
