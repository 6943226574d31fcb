/*
 * batch_node.c
 *	  A plan node whose rows can be read in batches.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/extensible.h"
#include "utils/rel.h"

#include "base/compat_explain.h"
#include "fdw/exec/batch_node.h"

void
batch_node_init(BatchNode *node, const BatchNodeOps *ops, ScanState *state)
{
	*node = (BatchNode){
		.ops = ops,
		.state = state,
		.arena = arena_current(),
		.workspace = {.memory_limit = get_hash_memory_limit(), .arena = arena_current()},
		.pass_arena = arena_create("paimon pass"),
	};
}

BatchNode *
batch_node_of(PlanState *plan)
{
	if (IsA(plan, CustomScanState) &&
		string_after(((CustomScanState *) plan)->methods->CustomName, OPERATOR_PREFIX))
		return &((CustomBatchNode *) plan)->node;

	Relation relation =
		IsA(plan, ForeignScanState) ? ((ScanState *) plan)->ss_currentRelation : NULL;

	return relation && relation_is_ours(RelationGetRelid(relation))
			   ? ((ForeignScanState *) plan)->fdw_state
			   : NULL;
}

BatchReader *
batch_node_open(BatchNode *node)
{
	Arena *caller = arena_switch(node->pass_arena);

	Assert(!node->reader);
	check_stack_depth();
	node->reader = node->ops->open(node);
	arena_switch(caller);
	return node->reader;
}

void
batch_node_restart(BatchNode *node)
{
	if (node->ops->restart)
		node->ops->restart(node);
	node->reader = NULL;
	arena_reset(node->pass_arena);
}

Compiler *
compiler_for_columns(const DataType *row_type, const int *column_of, const PlanState *plan)
{
	int *in_order = column_of ? NULL : mem_new_array(int, row_type->nfields + 1);

	for (int column = 0; in_order && column < row_type->nfields; column++)
		in_order[column + 1] = column;
	return compiler_create(
		&(ExpressionInput){row_type, column_of ? column_of : in_order, NULL, plan->ps_ExprContext});
}

Compiler *
batch_node_compiler(const BatchNode *node, const DataType *row_type)
{
	if (!node->binding)
		return compiler_for_columns(row_type, NULL, &node->state->ps);
	return compiler_create(&(ExpressionInput){row_type, node->binding->column_of, node->binding,
											  node->state->ps.ps_ExprContext});
}

List *
compile_conditions(Compiler *compiler, List *clauses)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach (cell, clauses)
		conditions = lappend(conditions, compile_expression(compiler, lfirst(cell)));
	return conditions;
}

void
apply_conditions(List *conditions, BatchReader *reader)
{
	for (int i = 0; i < list_length(conditions) && reader->selection.count > 0; i++)
		expression_filter(list_nth(conditions, i), reader);
}

void
explain_workspace(const Workspace *workspace, ExplainState *explain)
{
	if (workspace->peak_memory > 0)
		ExplainPropertyInteger("Peak Memory Usage", "kB", (int64) workspace->peak_memory / 1024,
							   explain);
	if (workspace->spilled_bytes > 0)
		ExplainPropertyInteger("Disk Usage", "kB", workspace->spilled_bytes / 1024, explain);
}
