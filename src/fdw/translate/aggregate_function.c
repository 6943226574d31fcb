/*
 * aggregate_function.c
 *	  The aggregate functions that are computed on batches.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "base/text.h"
#include "fdw/translate/aggregate_function.h"
#include "fdw/translate/call_site.h"
#include "fdw/translate/key_form.h"

static const struct
{
	const char *name;
	AggregateFunction function;
} functions[] = {
	{"count", FUNCTION_COUNT},
	{"sum", FUNCTION_SUM},
	{"avg", FUNCTION_AVERAGE},
	{"min", FUNCTION_MIN},
	{"max", FUNCTION_MAX},
	{"bool_and", FUNCTION_MIN},
	{"every", FUNCTION_MIN},
	{"bool_or", FUNCTION_MAX},
	{"variance", FUNCTION_VARIANCE},
	{"var_pop", FUNCTION_VARIANCE},
	{"var_samp", FUNCTION_VARIANCE},
	{"stddev", FUNCTION_VARIANCE},
	{"stddev_pop", FUNCTION_VARIANCE},
	{"stddev_samp", FUNCTION_VARIANCE},
	{"bit_and", FUNCTION_BITWISE},
	{"bit_or", FUNCTION_BITWISE},
	{"bit_xor", FUNCTION_BITWISE},
};

AggregateFunction
aggregate_function_of(const Aggref *call)
{
	if (!is_built_in(call->aggfnoid) || call->aggkind != AGGKIND_NORMAL || call->aggorder != NIL ||
		(call->aggdistinct != NIL &&
		 !equality_is_supported(linitial_node(SortGroupClause, call->aggdistinct)->eqop,
								exprType((Node *) linitial_node(TargetEntry, call->args)->expr))))
		return FUNCTION_UNSUPPORTED;

	const char *name = get_func_name(call->aggfnoid);

	for (int i = 0; i < COUNT_OF(functions); i++)
	{
		if (string_equal(name, functions[i].name))
			return functions[i].function;
	}
	return FUNCTION_UNSUPPORTED;
}

Expr *
aggregate_input_of(const Aggref *call)
{
	Node *argument = call->args ? (Node *) linitial_node(TargetEntry, call->args)->expr : NULL;

	if (!call->aggfilter)
		return (Expr *) argument;
	if (!argument)
		argument = makeBoolConst(true, false);

	CaseExpr *choice = makeNode(CaseExpr);
	CaseWhen *arm = makeNode(CaseWhen);

	arm->expr = call->aggfilter;
	arm->result = (Expr *) argument;
	arm->location = choice->location = -1;
	choice->casetype = exprType(argument);
	choice->casecollid = exprCollation(argument);
	choice->args = list_make1(arm);
	choice->defresult =
		(Expr *) makeNullConst(choice->casetype, exprTypmod(argument), choice->casecollid);
	return (Expr *) choice;
}
