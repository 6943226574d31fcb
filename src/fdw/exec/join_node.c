/*
 * join_node.c
 *	  The executor node of a hash join on batches.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "base/compat_explain.h"
#include "compute/hash_join.h"
#include "fdw/exec/join_node.h"
#include "fdw/exec/operator.h"
#include "fdw/exec/parallel_join.h"
#include "fdw/exec/reshape.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/conditions.h"
#include "fdw/translate/key_form.h"

#define NODE_NAME OPERATOR_PREFIX "Hash Join"

enum
{
	PROBE,
	BUILD,
};

/*
 * One child, as the join reads it: its outputs, and after them any keys that are
 * not among those.
 */
typedef struct Side
{
	int noutputs;
	Reshape *reshape;
	Compiler *compiler;
	KeyColumn *keys;
} Side;

typedef struct JoinNode
{
	Operator operator;
	int output;
	Side sides[2];
	int *column_of; /* for each attribute of the scan tuple, its column in the join's result */
	BatchReader *join;

	/* The build side outlasts a rescan that cannot have changed it. */
	Arena *table_arena;
	JoinTable *table;
	bool table_is_filtered;
} JoinNode;

static List *
expressions_of(const JoinNode *node, int slot)
{
	return list_nth(node->operator.plan->custom_exprs, slot);
}

static void
begin_join(Operator *operator)
{
	JoinNode *node = (JoinNode *) operator;

	node->output = intVal(list_nth(operator->plan->custom_private, JOIN_OUTPUT));
	node->table_arena = arena_create("paimon build side");
	for (int side = PROBE; side <= BUILD; side++)
		node->sides[side].noutputs =
			list_length(((const Plan *) list_nth(operator->plan->custom_plans, side))->targetlist);
}

/* The first attribute of the scan tuple that is this side's, counted from 0. */
static int
first_attribute(const JoinNode *node, int side)
{
	return side == PROBE ? 0 : node->sides[PROBE].noutputs;
}

static void
open_side(JoinNode *node, int index)
{
	Side *side = &node->sides[index];
	BatchReader *input = batch_input_open(node->operator.inputs[index]);
	int *column_of = mem_new_array(int, list_length(node->operator.plan->custom_scan_tlist) + 1);

	side->reshape = reshape_begin(input);
	for (int column = 0; column < side->noutputs; column++)
	{
		const DataType *type = input->row_type->fields[column].type;

		reshape_add_column(side->reshape, column, index == BUILD ? steady_type(type) : type);
		column_of[first_attribute(node, index) + column + 1] = column;
	}
	side->compiler =
		compiler_for_columns(input->row_type, column_of, &node->operator.base.state.ss.ps);
	side->keys = mem_new_array(KeyColumn, list_length(expressions_of(node, EXPRS_PROBE_KEYS)));
}

static void
add_key(JoinNode *node, int key)
{
	const List *private = node->operator.plan->custom_private;
	Expr *probe_sql = list_nth(expressions_of(node, EXPRS_PROBE_KEYS), key);
	Expr *build_sql = list_nth(expressions_of(node, EXPRS_BUILD_KEYS), key);
	Side *probe = &node->sides[PROBE];
	Side *build = &node->sides[BUILD];
	Expression *probe_key = compile_expression(probe->compiler, probe_sql);
	Expression *build_key = compile_expression(build->compiler, build_sql);
	KeyForm form = key_form(list_nth_oid(list_nth(private, JOIN_OPERATORS), key),
							list_nth_oid(list_nth(private, JOIN_COLLATIONS), key),
							expression_type(probe_key), exprType((Node *) probe_sql),
							expression_type(build_key), exprType((Node *) build_sql));

	probe->keys[key] = (KeyColumn){reshape_add_expression(probe->reshape, probe_key, form.left),
								   form.type, form.equality};
	build->keys[key] = (KeyColumn){reshape_add_expression(build->reshape, build_key, form.right),
								   form.type, form.equality};
}

static void
filter_side(JoinNode *node, int side, int column, const KeyFilter *filter)
{
	int source = reshape_source_column(node->sides[side].reshape, column);

	if (source < 0 || (side == BUILD && node->table))
		return;
	node->table_is_filtered |= side == BUILD;
	batch_input_add_filter(node->operator.inputs[side], source, filter);
}

static void
offer_filter(void *arg, int key, const KeyFilter *filter)
{
	JoinNode *node = arg;

	filter_side(node, PROBE, node->sides[PROBE].keys[key].column, filter);
}

/*
 * A row that fails the filter may be dropped from its side, unless a row of the
 * other side would then be returned, or not, for having no match.
 */
static void
add_filter(Operator *operator, int column, const KeyFilter *filter)
{
	JoinNode *node = (JoinNode *) operator;
	int side = column < node->sides[PROBE].noutputs ? PROBE : BUILD;
	int own = column - first_attribute(node, side);

	if (node->output &
		(side == PROBE ? OUTPUT_BUILD_ROWS : OUTPUT_MATCHED_PROBE | OUTPUT_UNMATCHED_PROBE))
		return;
	filter_side(node, side, own, filter);

	/* The other side's rows with such a key could match only those. */
	for (int key = 0; key < list_length(expressions_of(node, EXPRS_PROBE_KEYS)); key++)
	{
		if (node->sides[side].keys[key].column != own)
			continue;
		filter_side(node, !side, node->sides[!side].keys[key].column, filter);
		if (node->output & (OUTPUT_UNMATCHED_PROBE | OUTPUT_UNMATCHED_BUILD))
			operator_enforce_filter(operator, column, filter);
	}
}

static Expression *
compile_condition(const JoinNode *node, const DataType *row_type)
{
	List *clauses = expressions_of(node, EXPRS_CONDITION);

	return clauses == NIL
			   ? NULL
			   : compile_expression(compiler_for_columns(row_type, node->column_of,
														 &node->operator.base.state.ss.ps),
									make_ands_explicit(clauses));
}

/* The join's own result has the sides' keys too. */
static const DataType *
joined_type(JoinNode *node, const DataType *probe, const DataType *build)
{
	Field *fields = mem_new_array(Field, probe->nfields + build->nfields);
	int nprobe = node->sides[PROBE].noutputs;
	int noutputs = nprobe + node->sides[BUILD].noutputs;

	memcpy(fields, probe->fields, probe->nfields * sizeof(Field));
	memcpy(fields + probe->nfields, build->fields, build->nfields * sizeof(Field));
	node->column_of = mem_new_array(int, noutputs + 1);
	for (int i = 0; i < noutputs; i++)
		node->column_of[i + 1] = i < nprobe ? i : probe->nfields + i - nprobe;
	return type_row(fields, probe->nfields + build->nfields);
}

static BatchReader *
open_join(Operator *operator)
{
	JoinNode *node = (JoinNode *) operator;
	int nkeys = list_length(expressions_of(node, EXPRS_PROBE_KEYS));
	Arena *pass_arena = arena_current();

	open_side(node, PROBE);

	/* A table that is kept points to its types and keys, so those must be kept with it. */
	arena_switch(node->table ? pass_arena : node->table_arena);
	open_side(node, BUILD);
	for (int key = 0; key < nkeys; key++)
		add_key(node, key);

	JoinRequest request = {
		.output = node->output,
		.probe = {reshape_open(node->sides[PROBE].reshape), {node->sides[PROBE].keys, nkeys}},
		.build = {reshape_open(node->sides[BUILD].reshape), {node->sides[BUILD].keys, nkeys}},
		.workspace = &operator->base.node.workspace,
		.table = node->table,
		.table_arena = node->table_arena,
		.offer_filter = offer_filter,
		.arg = node,
	};

	arena_switch(pass_arena);
	if (operator->exchange)
		request.build.reader =
			parallel_join_build_side(operator->exchange, request.build.reader,
									 boolVal(list_nth(operator->plan->custom_private,
													  JOIN_BUILD_IS_PARTIAL)),
									 node->output);
	request.row_type =
		joined_type(node, request.probe.reader->row_type, request.build.reader->row_type);
	request.condition = compile_condition(node, request.row_type);
	node->join = operator->exchange ? parallel_join_open(operator->exchange, &request)
									: hash_join_open(&request);

	Reshape *result = reshape_begin(node->join);

	for (int i = 1; i <= list_length(operator->plan->custom_scan_tlist); i++)
		reshape_add_column(result, node->column_of[i],
						   request.row_type->fields[node->column_of[i]].type);
	return reshape_open(result);
}

static void
restart_join(Operator *operator)
{
	JoinNode *node = (JoinNode *) operator;
	const PlanState *build = list_nth(operator->base.state.custom_ps, BUILD);

	/* New workers would need the rows of a parallel join to be exchanged again. */
	if (node->join && !node->table && !operator->plan->scan.plan.parallel_aware)
		node->table = hash_join_table(node->join);
	node->join = NULL;
	if (node->table && !build->chgParam && !node->table_is_filtered &&
		internal_parameters((Node *) expressions_of(node, EXPRS_BUILD_KEYS)) == NIL)
		return;
	node->table = NULL;
	node->table_is_filtered = false;
	arena_reset(node->table_arena);
}

/* As the server names them, with the probe side on the left. */
static const char *
join_type_name(int output)
{
	switch (output)
	{
		case OUTPUT_PAIRS:
			return "Inner";
		case OUTPUT_PAIRS | OUTPUT_UNMATCHED_PROBE:
			return "Left";
		case OUTPUT_PAIRS | OUTPUT_UNMATCHED_BUILD:
			return "Right";
		case OUTPUT_MATCHED_PROBE:
			return "Semi";
		case OUTPUT_UNMATCHED_PROBE:
			return "Anti";
		case OUTPUT_MATCHED_BUILD:
			return "Right Semi";
		case OUTPUT_UNMATCHED_BUILD:
			return "Right Anti";
		default:
			return "Full";
	}
}

static void
explain_join(Operator *operator, List * context, ExplainState *explain)
{
	const JoinNode *node = (JoinNode *) operator;

	ExplainPropertyText("Join Type", join_type_name(node->output), explain);
	explain_expressions("Probe Key", expressions_of(node, EXPRS_PROBE_KEYS), context, explain);
	explain_expressions("Build Key", expressions_of(node, EXPRS_BUILD_KEYS), context, explain);
	explain_expressions("Join Filter", expressions_of(node, EXPRS_CONDITION), context, explain);
}

static Node *
create_state(CustomScan *plan)
{
	static const OperatorKind kind = {
		.name = NODE_NAME,
		.size = sizeof(JoinNode),
		.open = open_join,
		.add_filter = add_filter,
		.restart = restart_join,
		.begin = begin_join,
		.explain = explain_join,
	};

	return operator_create(&kind, plan);
}

const CustomScanMethods join_node_methods = {NODE_NAME, create_state};
