/*
 * delete_scan.c
 *	  The scan of a DELETE that needs nothing of its rows but which they are.
 *
 * A plan does not know whether its table has a key, so it always asks for the
 * whole row.  Doing without it is faster, and lets a row be deleted even if one of
 * its values cannot be shown.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "fdw/exec/batch_scan.h"
#include "fdw/modify/delete_scan.h"

/* The scan of that table, if every row that it returns is the plan's. */
static ForeignScanState *
find_scan(PlanState *state, Index rtindex)
{
	check_stack_depth();
	if (state && IsA(state, ForeignScanState))
		return ((const Scan *) state->plan)->scanrelid == rtindex ? (ForeignScanState *) state
																  : NULL;
	if (state && IsA(state, ResultState) && !state->qual)
		return find_scan(outerPlanState(state), rtindex);
	for (int i = 0; state && IsA(state, AppendState) && i < ((AppendState *) state)->as_nplans; i++)
	{
		ForeignScanState *found = find_scan(((AppendState *) state)->appendplans[i], rtindex);

		if (found)
			return found;
	}
	return NULL;
}

static bool
needs_old_rows(const ModifyTableState *node, const ResultRelInfo *result)
{
	const TriggerDesc *triggers = result->ri_TrigDesc;

	return ((const ModifyTable *) node->ps.plan)->returningLists != NIL ||
		   node->mt_transition_capture || node->ps.state->es_plannedstmt->hasModifyingCTE ||
		   (triggers && (triggers->trig_delete_before_row || triggers->trig_delete_after_row));
}

const DeleteScan *
delete_scan_prepare(ModifyTableState *node, const ResultRelInfo *result)
{
	ForeignScanState *state = node->operation == CMD_DELETE && !needs_old_rows(node, result)
								  ? find_scan(outerPlanState(node), result->ri_RangeTableIndex)
								  : NULL;

	if (!state)
		return NULL;

	const ForeignScan *plan = (const ForeignScan *) state->ss.ps.plan;
	BatchScan *scan = state->fdw_state;
	const Source *source = scan->node.binding->source;
	Node *conditions = (Node *) list_concat_copy(plan->fdw_recheck_quals, plan->scan.plan.qual);
	Bitmapset *used = NULL;
	Bitmapset *attnums = NULL;

	pull_varattnos(conditions, plan->scan.scanrelid, &used);
	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
	{
		if (member + FirstLowInvalidHeapAttributeNumber <= 0)
			return NULL;
		attnums = bms_add_member(attnums, member + FirstLowInvalidHeapAttributeNumber);
	}

	DeleteScan found = {state, conditions, binding_create(source, scan->relation, attnums)};

	if (!schema_has_primary_key(source->version->schema))
		scan->node.binding = found.binding;
	return mem_copy(&found, sizeof(found));
}
