/*
 * conditions.c
 *	  A query's conditions as predicates on columns.
 *
 * The planner sees only the form of a clause.  It is translated when a scan
 * starts or restarts, since parameters, stable functions and even the Paimon
 * types of the columns can differ each time that a plan is run.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "fdw/translate/call_site.h"
#include "fdw/translate/conditions.h"
#include "fdw/translate/monotonic.h"

typedef enum Match
{
	MATCH_COMPARISON,
	MATCH_PATTERN,
	MATCH_PREFIX,
} Match;

typedef struct Comparator
{
	const char *name;
	Match match;
	PredicateKind kind;
	PredicateKind negated;
} Comparator;

/* A clause of the form: column operator operand. */
typedef struct Test
{
	const Var *column;
	const Node *function; /* of the column, which keeps its order; or NULL */
	Node *operand;
	const Comparator *comparator;
	Oid opno;
	Oid collation;
	bool takes_array;
} Test;

static const Comparator comparators[] = {
	{"=", MATCH_COMPARISON, PREDICATE_IN, PREDICATE_NOT_IN},
	{"<>", MATCH_COMPARISON, PREDICATE_NOT_IN, PREDICATE_IN},
	{"<", MATCH_COMPARISON, PREDICATE_LESS, PREDICATE_GREATER_EQUAL},
	{"<=", MATCH_COMPARISON, PREDICATE_LESS_EQUAL, PREDICATE_GREATER},
	{">", MATCH_COMPARISON, PREDICATE_GREATER, PREDICATE_LESS_EQUAL},
	{">=", MATCH_COMPARISON, PREDICATE_GREATER_EQUAL, PREDICATE_LESS},
	{"~~", MATCH_PATTERN, PREDICATE_IN, PREDICATE_NOT_IN},
	{"!~~", MATCH_PATTERN, PREDICATE_NOT_IN, PREDICATE_IN},
	{"^@", MATCH_PREFIX, PREDICATE_IN, PREDICATE_NOT_IN},
};

static bool
is_table_var(const Node *node, Index varno)
{
	return IsA(node, Var) && (varno == 0 || (Index) ((const Var *) node)->varno == varno);
}

static List *
vars_of(Node *node)
{
	return pull_var_clause(node, PVC_INCLUDE_PLACEHOLDERS);
}

bool
condition_is_batchable(Node *clause, Index varno)
{
	ListCell *cell;

	if (contain_volatile_functions(clause) || contain_subplans(clause) ||
		(clause && IsA(clause, CurrentOfExpr)))
		return false;
	foreach (cell, vars_of(clause))
	{
		const Var *var = lfirst(cell);

		if (!IsA(var, Var) || (is_table_var((const Node *) var, varno) && var->varattno <= 0))
			return false;
	}
	return true;
}

/* Whether it has one value throughout a scan. */
static bool
is_operand(Node *node, Index varno)
{
	ListCell *cell;

	foreach (cell, vars_of(node))
	{
		if (is_table_var(lfirst(cell), varno))
			return false;
	}
	return true;
}

static const Var *
as_column(Node *node, Index varno)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return is_table_var(node, varno) ? (const Var *) node : NULL;
}

/* The column, alone or within functions that keep its order. */
static const Var *
as_subject(Node *node, Index varno)
{
	const Var *argument = monotonic_argument(node);

	return as_column(argument ? (Node *) argument : node, varno);
}

static const Comparator *
find_comparator(Oid opno)
{
	const char *name = OidIsValid(opno) && is_built_in(opno) ? get_opname(opno) : NULL;

	for (int i = 0; i < COUNT_OF(comparators); i++)
	{
		if (string_equal(name, comparators[i].name))
			return &comparators[i];
	}
	return NULL;
}

static bool
as_test(Node *clause, Index varno, Test *test)
{
	List *args;

	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
	{
		const OpExpr *op = (OpExpr *) clause;
		bool commuted = !as_subject(linitial(op->args), varno);

		*test = (Test){.opno = commuted ? get_commutator(op->opno) : op->opno,
					   .collation = op->inputcollid};
		args = commuted ? list_make2(lsecond(op->args), linitial(op->args)) : op->args;
		test->comparator = find_comparator(test->opno);
	}
	else if (IsA(clause, ScalarArrayOpExpr))
	{
		const ScalarArrayOpExpr *op = (ScalarArrayOpExpr *) clause;
		const Comparator *comparator = find_comparator(op->opno);

		*test = (Test){.opno = op->opno, .collation = op->inputcollid, .takes_array = true};
		args = op->args;
		if (comparator && comparator->match == MATCH_COMPARISON &&
			comparator->kind == (op->useOr ? PREDICATE_IN : PREDICATE_NOT_IN))
			test->comparator = comparator;
	}
	else
		return false;

	test->column = as_subject(linitial(args), varno);
	test->function = monotonic_argument(linitial(args)) ? linitial(args) : NULL;
	test->operand = lsecond(args);
	return test->comparator && test->column && is_operand(test->operand, varno);
}

bool
condition_is_pushable(Node *clause, Index varno)
{
	ListCell *cell;
	Test test;

	check_stack_depth();
	if (IsA(clause, NullTest) && !((NullTest *) clause)->argisrow &&
		as_column((Node *) ((NullTest *) clause)->arg, varno))
		return true;
	if (is_operand(clause, varno) || as_column(clause, varno))
		return true;
	if (!IsA(clause, BoolExpr))
		return as_test(clause, varno, &test);

	/* Some arm of an AND is enough to narrow the rows; an OR needs them all. */
	bool is_and = is_andclause(clause);

	foreach (cell, ((BoolExpr *) clause)->args)
	{
		if (condition_is_pushable(lfirst(cell), varno) == is_and)
			return is_and;
	}
	return !is_and;
}

Node *
condition_with_estimates(PlannerInfo *root, Node *clause, Index varno)
{
	List *arms = NIL;
	ListCell *cell;
	Test test;

	check_stack_depth();
	if (is_operand(clause, varno) || as_test(clause, varno, &test))
		return estimate_expression_value(root, clause);
	if (!IsA(clause, BoolExpr))
		return clause;
	foreach (cell, ((BoolExpr *) clause)->args)
		arms = lappend(arms, condition_with_estimates(root, lfirst(cell), varno));
	return (Node *) makeBoolExpr(((BoolExpr *) clause)->boolop, arms, -1);
}

bool
operand_evaluate(const ConditionContext *context, Node *operand, NullableDatum *result)
{
	if (IsA(operand, Const))
		*result =
			(NullableDatum){((Const *) operand)->constvalue, ((Const *) operand)->constisnull};
	else if (context->econtext)
		result->value =
			ExecEvalExpr(ExecInitExpr((Expr *) operand, NULL), context->econtext, &result->isnull);
	return IsA(operand, Const) || context->econtext;
}

/* False if conditions on the column cannot be judged by its stored values. */
static bool
find_column(const ConditionContext *context, const Var *var, Comparison *comparison)
{
	const Binding *binding = context->binding;

	comparison->column = binding->column_of[var->varattno];
	comparison->type = binding->row_type->fields[comparison->column].type;
	return datum_converter_is_faithful(binding->columns[comparison->column].converter);
}

static Translation
translate_array(const Comparison *comparison, PredicateKind kind, Datum operand)
{
	ArrayType *array = DatumGetArrayTypeP(operand);
	Datum *elements;
	bool *nulls;
	int total;
	int count = 0;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, &nulls,
					  &total);
	for (int i = 0; i < total; i++)
	{
		if (!nulls[i])
			elements[count++] = elements[i];
	}

	/* <> ALL is true for an empty array, even of a NULL, and never if the array has a NULL. */
	if (kind == PREDICATE_NOT_IN && (total == 0 || count < total))
		return (Translation){total == 0 ? NULL : predicate_false(), true};
	return comparison_translate(comparison, kind, elements, count);
}

static Translation
translate_test(const ConditionContext *context, const Test *test, bool negated)
{
	PredicateKind kind = negated ? test->comparator->negated : test->comparator->kind;
	Comparison comparison = {.collation = test->collation, .function = test->function};
	NullableDatum operand;

	if (!find_column(context, test->column, &comparison) || type_is_nested(comparison.type) ||
		!operand_evaluate(context, test->operand, &operand))
		return NOT_TRANSLATED;
	if (operand.isnull)
		return (Translation){predicate_false(), true};

	op_input_types(test->opno, &comparison.column_oid, &comparison.operand_oid);
	if (test->takes_array)
		return translate_array(&comparison, kind, operand.value);
	if (test->comparator->match == MATCH_COMPARISON)
		return comparison_translate(&comparison, kind, &operand.value, 1);
	return prefix_translate(&comparison, operand.value, test->comparator->match == MATCH_PATTERN,
							kind == PREDICATE_NOT_IN);
}

static Translation translate(const ConditionContext *context, Node *clause, bool negated);

/*
 * Adds the arms that are not translated exactly to *inexact.  It stops at an arm that decides the
 * whole, as the executor does: those after it may fail, as in $1 = '' OR id = $1::int.
 */
static Translation
translate_arms(const ConditionContext *context, PredicateKind kind, List *arms, bool negated,
			   List **inexact)
{
	const Predicate **parts = mem_new_array(const Predicate *, list_length(arms));
	ListCell *cell;

	*inexact = NIL;
	foreach (cell, arms)
	{
		Translation arm = translate(context, lfirst(cell), negated);

		if (kind == PREDICATE_AND ? predicate_is_false(arm.predicate) : arm.exact && !arm.predicate)
		{
			*inexact = NIL;
			return (Translation){arm.predicate, true};
		}
		parts[foreach_current_index(cell)] = arm.predicate;
		if (!arm.exact)
			*inexact = lappend(*inexact, lfirst(cell));
	}
	return (Translation){predicate_combine_all(kind, parts, list_length(arms)), *inexact == NIL};
}

static Translation
translate_boolean(const ConditionContext *context, const BoolExpr *clause, bool negated)
{
	PredicateKind kind = (clause->boolop == AND_EXPR) != negated ? PREDICATE_AND : PREDICATE_OR;
	List *inexact;

	if (clause->boolop == NOT_EXPR)
		return translate(context, linitial(clause->args), !negated);
	return translate_arms(context, kind, clause->args, negated, &inexact);
}

static Translation
translate(const ConditionContext *context, Node *clause, bool negated)
{
	const NullTest *null_test = IsA(clause, NullTest) ? (NullTest *) clause : NULL;
	const Var *var = as_column(null_test ? (Node *) null_test->arg : clause, context->varno);
	Comparison column;
	NullableDatum constant;
	Test test;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (var && null_test && !null_test->argisrow && find_column(context, var, &column))
	{
		bool wants_null = (null_test->nulltesttype == IS_NULL) != negated;

		return (Translation){predicate_leaf(wants_null ? PREDICATE_IS_NULL : PREDICATE_IS_NOT_NULL,
											column.column, column.type, NULL, 0),
							 true};
	}
	if (var && !null_test && find_column(context, var, &column))
	{
		Value wanted = value_of_integer(!negated);

		return (Translation){predicate_leaf(PREDICATE_IN, column.column, column.type,
											mem_copy(&wanted, sizeof(wanted)), 1),
							 true};
	}
	if (is_operand(clause, context->varno) && operand_evaluate(context, clause, &constant))
		return (Translation){
			!constant.isnull && DatumGetBool(constant.value) != negated ? NULL : predicate_false(),
			true};
	if (IsA(clause, BoolExpr))
		return translate_boolean(context, (BoolExpr *) clause, negated);
	return as_test(clause, context->varno, &test) ? translate_test(context, &test, negated)
												  : NOT_TRANSLATED;
}

Translation
condition_translate(const ConditionContext *context, Node *clause)
{
	return translate(context, clause, false);
}

const Predicate *
conditions_translate(const ConditionContext *context, List *clauses, List **residual)
{
	return translate_arms(context, PREDICATE_AND, clauses, false, residual).predicate;
}

static bool
collect_parameters(Node *node, void *list)
{
	if (node && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		*(List **) list = lappend(*(List **) list, node);
	return expression_tree_walker(node, collect_parameters, list);
}

List *
internal_parameters(Node *expression)
{
	List *parameters = NIL;

	collect_parameters(expression, &parameters);
	return parameters;
}
