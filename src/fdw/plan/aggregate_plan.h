/*
 * aggregate_plan.h
 *	  Planning GROUP BY, aggregates and DISTINCT on batches.
 */
#ifndef PAIMON_AGGREGATE_PLAN_H
#define PAIMON_AGGREGATE_PLAN_H

#include "nodes/pathnodes.h"

extern void add_grouping_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
							   const GroupPathExtraData *extra);
extern void add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output);

#endif /* PAIMON_AGGREGATE_PLAN_H */
