/*
 * aggregate_plan.h
 *	  Aggregation on column batches, as a ForeignScan of an upper relation.
 *
 * The node returns partial states, and the server's Finalize Aggregate merges
 * them.  That gives the server's own result types, scales and HAVING, lets us
 * bound memory by returning groups early, and serves parallel plans as it is.
 *
 * Its fdw_scan_tlist has the key columns first, and then the partial Aggrefs.
 */
#ifndef PAIMON_AGGREGATE_PLAN_H
#define PAIMON_AGGREGATE_PLAN_H

#include "foreign/fdwapi.h"

extern void fdw_get_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
								RelOptInfo *output, void *extra);
extern ForeignScan *aggregate_get_plan(ForeignPath *path, List *tlist);

#endif /* PAIMON_AGGREGATE_PLAN_H */
