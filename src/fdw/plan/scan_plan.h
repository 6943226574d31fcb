/*
 * scan_plan.h
 *	  Planning scans of foreign tables.
 */
#ifndef PAIMON_SCAN_PLAN_H
#define PAIMON_SCAN_PLAN_H

#include "foreign/fdwapi.h"

#include "fdw/plan/estimate.h"

extern void fdw_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern ForeignScan *fdw_get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path,
								 List *tlist, List *clauses, Plan *outer_plan);
extern bool fdw_is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte);

#endif /* PAIMON_SCAN_PLAN_H */
