/*
 * hooks.c
 *	  Where the operators on batches meet the planner and the executor.
 *
 * The wrapper's own callbacks would only offer us joins and aggregates of one
 * server's tables. The hooks also see local tables, subqueries and partitions.
 * They are in time even if the library is loaded while a query is being planned.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "bridge/settings.h"
#include "fdw/exec/aggregate_node.h"
#include "fdw/exec/join_node.h"
#include "fdw/exec/pushdown_check.h"
#include "fdw/exec/top_n_node.h"
#include "fdw/hooks.h"
#include "fdw/plan/aggregate_plan.h"
#include "fdw/plan/estimate.h"
#include "fdw/plan/join_plan.h"
#include "fdw/plan/subquery_memo.h"
#include "fdw/plan/top_n_plan.h"

static set_join_pathlist_hook_type previous_join_hook;
static create_upper_paths_hook_type previous_upper_hook;
static ExecutorStart_hook_type previous_start_hook;

static void
add_paths_to_join(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
				  JoinType type, JoinPathExtraData *extra)
{
	if (previous_join_hook)
		previous_join_hook(root, join, outer, inner, type, extra);
	if (enable_join_pushdown)
		add_join_paths(root, join, outer, inner, type, extra);
}

static void
add_paths_to_stage(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				   RelOptInfo *output, void *extra)
{
	if (previous_upper_hook)
		previous_upper_hook(root, stage, input, output, extra);
	if (stage == UPPERREL_GROUP_AGG && enable_aggregate_pushdown)
		add_grouping_paths(root, input, output, extra);
	else if (stage == UPPERREL_DISTINCT && enable_aggregate_pushdown)
		add_distinct_paths(root, input, output);
	else if (stage == UPPERREL_ORDERED && enable_top_n_pushdown)
		add_top_n_paths(root, input, output);
	else if (stage == UPPERREL_FINAL && enable_rescan_cache)
		memoize_correlated_paths(root, output);
}

static void
start_executor(QueryDesc *query, int eflags)
{
	(previous_start_hook ? previous_start_hook : standard_ExecutorStart)(query, eflags);
	if (require_pushdown && !(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		pushdown_check(query->planstate);
}

void
hooks_install(void)
{
	RegisterCustomScanMethods(&aggregate_node_methods);
	RegisterCustomScanMethods(&join_node_methods);
	RegisterCustomScanMethods(&top_n_node_methods);

	estimate_install_hook();
	previous_join_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_paths_to_join;
	previous_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_paths_to_stage;
	previous_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
