/*
 * call_site.c
 *	  Functions, operators and casts through text, all seen as calls.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "fdw/translate/call_site.h"

bool
call_site_of(Node *node, CallSite *site)
{
	if (IsA(node, FuncExpr))
	{
		const FuncExpr *function = (FuncExpr *) node;

		*site = (CallSite){is_built_in(function->funcid) ? get_func_name(function->funcid) : NULL,
						   function->args, function->funcresulttype, function->inputcollid,
						   func_strict(function->funcid)};
	}
	else if (IsA(node, OpExpr))
	{
		const OpExpr *op = (OpExpr *) node;

		*site = (CallSite){is_built_in(op->opno) ? get_opname(op->opno) : NULL, op->args,
						   op->opresulttype, op->inputcollid, op_strict(op->opno)};
	}
	else if (IsA(node, CoerceViaIO))
		*site = (CallSite){"::", list_make1(((CoerceViaIO *) node)->arg), exprType(node),
						   InvalidOid, true};
	else
		return false;
	return true;
}
