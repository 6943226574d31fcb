/*
 * join_plan.h
 *	  Planning hash joins on batches.
 */
#ifndef PAIMON_JOIN_PLAN_H
#define PAIMON_JOIN_PLAN_H

#include "nodes/pathnodes.h"

extern void add_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
						   RelOptInfo *inner, JoinType type, const JoinPathExtraData *extra);

#endif /* PAIMON_JOIN_PLAN_H */
