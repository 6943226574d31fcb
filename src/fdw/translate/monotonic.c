/*
 * monotonic.c
 *	  Functions of a column that keep its order.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "fdw/translate/monotonic.h"
#include "fdw/translate/time_calls.h"

/* In its last argument. */
static bool
is_monotonic(const FuncExpr *call)
{
	TimeField field;

	switch (call->funcid)
	{
		case F_INT4_INT2:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_NUMERIC:
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMPTZ_TIMESTAMP:
			return true;
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
			return time_field_of(linitial(call->args), &field) && field >= FIELD_SECOND &&
				   field <= FIELD_YEAR;
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			return time_field_of(linitial(call->args), &field) && field == FIELD_YEAR;
		default:
			return false;
	}
}

const Var *
monotonic_argument(const Node *node)
{
	while (IsA(node, FuncExpr) && is_monotonic((const FuncExpr *) node))
	{
		node = llast(((const FuncExpr *) node)->args);
		if (IsA(node, Var))
			return (const Var *) node;
	}
	return NULL;
}

Datum
monotonic_apply(const Node *node, Datum value)
{
	if (IsA(node, Var))
		return value;
	check_stack_depth();

	const FuncExpr *call = (const FuncExpr *) node;
	Datum argument = monotonic_apply(llast(call->args), value);

	if (list_length(call->args) == 1)
		return OidFunctionCall1(call->funcid, argument);
	return OidFunctionCall2(call->funcid, linitial_node(Const, call->args)->constvalue, argument);
}
