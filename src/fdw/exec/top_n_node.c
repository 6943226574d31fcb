/*
 * top_n_node.c
 *	  The executor node that drops rows which ORDER BY with LIMIT cannot return.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "base/compat_explain.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/exec/operator.h"
#include "fdw/exec/reshape.h"
#include "fdw/exec/top_n_node.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/key_form.h"

#define NODE_NAME OPERATOR_PREFIX "Top-N"

typedef struct TopNNode
{
	Operator operator;
	BatchScan *scan;	 /* NULL unless the first key is one of a scan's columns, as it is stored */
	int *scan_column_of; /* for the bound: -1 but for that key */
} TopNNode;

static void *
private_of(const Operator *operator, int slot)
{
	return list_nth(operator->plan->custom_private, slot);
}

static void
offer_bound(void *arg, const Predicate *bound)
{
	const TopNNode *node = arg;

	batch_scan_set_bound(node->scan, bound, node->scan_column_of);
}

static void
find_scan(TopNNode *node, const SortKey *key, int ncolumns)
{
	const BatchInput *input = node->operator.inputs[0];
	BatchScan *scan = batch_input_scan(input);
	int column = scan && !key->compare ? batch_input_scan_column(input, key->column) : -1;

	node->scan = column >= 0 ? scan : NULL;
	if (!node->scan)
		return;
	node->scan_column_of = memset(mem_alloc(ncolumns * sizeof(int)), -1, ncolumns * sizeof(int));
	node->scan_column_of[key->column] = column;
	batch_scan_prefer_order(scan, column, key->descending, key->nulls_first);
}

static BatchReader *
open_top_n(Operator *operator)
{
	TopNNode *node = (TopNNode *) operator;
	BatchReader *input = batch_input_open(operator->inputs[0]);
	const List *clauses = private_of(operator, TOP_N_CLAUSES);
	SortKey *keys = mem_new_array(SortKey, list_length(clauses));
	Reshape *reshape = reshape_begin(input);

	for (int i = 0; i < input->row_type->nfields; i++)
		reshape_add_column(reshape, i, input->row_type->fields[i].type);
	for (int i = 0; i < list_length(clauses); i++)
	{
		const SortGroupClause *clause = list_nth(clauses, i);
		int column = list_nth_int(private_of(operator, TOP_N_COLUMNS), i);
		Node *sql =
			(Node *) list_nth_node(TargetEntry, operator->plan->custom_scan_tlist, column)->expr;

		keys[i] = sort_key_of(clause->sortop, exprCollation(sql), clause->nulls_first,
							  input->row_type->fields[column].type, exprType(sql));
		keys[i].column = reshape_add_column(reshape, column, keys[i].type);
	}
	find_scan(node, &keys[0], input->row_type->nfields);

	TopNRequest request = {
		.input = reshape_open(reshape),
		.keys = keys,
		.nkeys = list_length(clauses),
		.count = intVal(private_of(operator, TOP_N_COUNT)),
		.keeps_ties = boolVal(private_of(operator, TOP_N_KEEPS_TIES)),
		.offer_bound = node->scan ? offer_bound : NULL,
		.arg = node,
	};

	return top_n_open(&request);
}

static void
explain_top_n(Operator *operator, List * context, ExplainState *explain)
{
	ExplainPropertyInteger("Rows Wanted", NULL, intVal(private_of(operator, TOP_N_COUNT)), explain);
}

static Node *
create_state(CustomScan *plan)
{
	static const OperatorKind kind = {
		.name = NODE_NAME,
		.size = sizeof(TopNNode),
		.open = open_top_n,
		.explain = explain_top_n,
	};

	return operator_create(&kind, plan);
}

const CustomScanMethods top_n_node_methods = {NODE_NAME, create_state};
