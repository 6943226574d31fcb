/*
 * early_evaluation.c
 *	  Whether anyone could tell that an expression is evaluated a batch at a time.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "fdw/translate/conditions.h"
#include "fdw/translate/early_evaluation.h"

bool
expression_suits_batches(Node *expression)
{
	return !contain_volatile_functions(expression) && !contain_subplans(expression);
}

/* A leakproof function cannot fail. Nor can these, short of a malformed pattern or a huge value. */
static bool
function_may_fail(Oid function, void *context)
{
	switch (function)
	{
		case F_NUMERIC_EQ:
		case F_NUMERIC_NE:
		case F_NUMERIC_LT:
		case F_NUMERIC_LE:
		case F_NUMERIC_GT:
		case F_NUMERIC_GE:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_DATE_EQ_TIMESTAMP:
		case F_DATE_NE_TIMESTAMP:
		case F_DATE_LT_TIMESTAMP:
		case F_DATE_LE_TIMESTAMP:
		case F_DATE_GT_TIMESTAMP:
		case F_DATE_GE_TIMESTAMP:
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
		case F_TEXTLIKE:
		case F_TEXTNLIKE:
		case F_TEXTICLIKE:
		case F_TEXTICNLIKE:
		case F_LOWER_TEXT:
		case F_UPPER_TEXT:
		case F_LENGTH_TEXT:
		case F_JSONB_OBJECT_FIELD:
		case F_JSONB_OBJECT_FIELD_TEXT:
			return false;
		default:
			return !get_func_leakproof(function);
	}
}

static bool
may_fail_walker(Node *node, void *context)
{
	/* What is the same for every row fails at the first, if at all. */
	if (!node || !contain_var_clause(node))
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_List:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_RelabelType:
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_PlaceHolderVar:
			break;
		case T_FuncExpr:
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
			if (check_functions_in_node(node, function_may_fail, NULL))
				return true;
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, may_fail_walker, context);
}

bool
expression_may_fail(Node *expression)
{
	return may_fail_walker(expression, NULL);
}

bool
expression_uses_parameter(Node *expression, const Bitmapset *parameters)
{
	ListCell *cell;

	foreach (cell, internal_parameters(expression))
	{
		if (bms_is_member(lfirst_node(Param, cell)->paramid, parameters))
			return true;
	}
	return false;
}
