/*
 * pushdown_check.c
 *	  What paimon_fdw.require_pushdown demands of a plan.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "fdw/exec/batch_scan.h"
#include "fdw/exec/pushdown_check.h"

/* Whether the plan returns a scan's rows, as opposed to something computed from them. */
static bool
passes_on_scan(PlanState *plan, void *context)
{
	switch (nodeTag(plan))
	{
		case T_AppendState:
		case T_GatherState:
		case T_GatherMergeState:
		case T_HashState:
		case T_MaterialState:
		case T_MemoizeState:
		case T_ResultState:
		case T_SortState:
			return planstate_tree_walker(plan, passes_on_scan, context);
		default:
			return batch_scan_of(batch_node_of(plan)) != NULL;
	}
}

static const char *
work_by_tuples(PlanState *plan)
{
	switch (nodeTag(plan))
	{
		case T_ForeignScanState:
		case T_CustomScanState:
			return batch_node_of(plan) && plan->qual ? "a condition" : NULL;
		case T_AggState:
		case T_GroupState:
		case T_UniqueState:
			return passes_on_scan(outerPlanState(plan), NULL) ? "an aggregation" : NULL;
		case T_HashJoinState:
		case T_MergeJoinState:
		case T_NestLoopState:
			return passes_on_scan(outerPlanState(plan), NULL) ||
						   passes_on_scan(innerPlanState(plan), NULL)
					   ? "a join"
					   : NULL;
		default:
			return NULL;
	}
}

static bool
check_walker(PlanState *plan, void *context)
{
	const char *work = work_by_tuples(plan);

	if (work)
		fail_with(FAIL_UNSUPPORTED, "The setting paimon_fdw.require_pushdown is on.",
				  "EXPLAIN shows the plan.", "%s on a Paimon table is not pushed down", work);
	return planstate_tree_walker(plan, check_walker, context);
}

void
pushdown_check(PlanState *plan)
{
	check_walker(plan, NULL);
}
