/*
 * top_n_plan.h
 *	  Planning ORDER BY with LIMIT on batches.
 */
#ifndef PAIMON_TOP_N_PLAN_H
#define PAIMON_TOP_N_PLAN_H

#include "nodes/pathnodes.h"

extern void add_top_n_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output);

#endif /* PAIMON_TOP_N_PLAN_H */
