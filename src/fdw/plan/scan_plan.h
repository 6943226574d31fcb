/*
 * scan_plan.h
 *	  Planning scans of foreign tables.
 */
#ifndef PAIMON_SCAN_PLAN_H
#define PAIMON_SCAN_PLAN_H

#include "foreign/fdwapi.h"

#include "fdw/plan/estimate.h"

extern void fdw_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern ForeignScan *scan_get_plan(RelOptInfo *rel, ForeignPath *path, List *tlist, List *clauses,
								  Plan *outer_plan);
extern bool fdw_is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte);

/* The first two elements of fdw_private, for a scan of this base relation. */
extern List *scan_private(const RelOptInfo *rel);

/* The cost for each record of the conditions that are tested row by row. */
extern Cost scan_qual_cost(PlannerInfo *root, RelOptInfo *rel);

#endif /* PAIMON_SCAN_PLAN_H */
