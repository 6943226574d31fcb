/*
 * rewrites.c
 *	  Expressions restated in terms of others that have kernels.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "fdw/translate/call_site.h"
#include "fdw/translate/rewrites.h"

static CaseExpr *
case_like(const Node *original, void *otherwise)
{
	CaseExpr *result = makeNode(CaseExpr);

	result->casetype = exprType(original);
	result->casecollid = exprCollation(original);
	result->defresult = otherwise;
	return result;
}

static void
add_arm(CaseExpr *choice, void *condition, void *result)
{
	CaseWhen *arm = makeNode(CaseWhen);

	arm->expr = condition;
	arm->result = result;
	choice->args = lappend(choice->args, arm);
}

static Expr *
null_test(void *arg, NullTestType type)
{
	NullTest *test = makeNode(NullTest);

	test->arg = arg;
	test->nulltesttype = type;
	return (Expr *) test;
}

static Expr *
truth_test(void *arg, BoolTestType type)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = arg;
	test->booltesttype = type;
	return (Expr *) test;
}

static Node *
first_not_null(const Node *original, List *args)
{
	CaseExpr *result = case_like(original, llast(args));

	for (int i = 0; i < list_length(args) - 1; i++)
		add_arm(result, null_test(list_nth(args, i), IS_NOT_NULL), list_nth(args, i));
	return (Node *) result;
}

/* The comparison within NULLIF or IS DISTINCT FROM. */
static Expr *
equality_of(const OpExpr *op)
{
	return make_opclause(op->opno, BOOLOID, false, linitial(op->args), lsecond(op->args),
						 InvalidOid, op->inputcollid);
}

static Node *
rewrite_null_if(const NullIfExpr *null_if)
{
	CaseExpr *result = case_like((const Node *) null_if, linitial(null_if->args));

	add_arm(result, equality_of(null_if), makeNullConst(result->casetype, -1, result->casecollid));
	return (Node *) result;
}

static Node *
rewrite_distinct(const DistinctExpr *distinct)
{
	Expr *both_null = make_andclause(list_make2(null_test(linitial(distinct->args), IS_NULL),
												null_test(lsecond(distinct->args), IS_NULL)));

	return (Node *) truth_test(make_orclause(list_make2(equality_of(distinct), both_null)),
							   IS_NOT_TRUE);
}

/* NULLs are passed over, and of equal values the first is taken. */
static Node *
rewrite_extreme(const MinMaxExpr *extreme)
{
	const TypeCacheEntry *type =
		lookup_type_cache(extreme->minmaxtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid beats = extreme->op == IS_GREATEST ? type->gt_opr : type->lt_opr;

	if (list_length(extreme->args) != 2 || !OidIsValid(beats) ||
		!(type->typbyval || type->type_id == NUMERICOID) || !is_built_in(type->type_id))
		return NULL;

	Expr *first = linitial(extreme->args);
	Expr *second = lsecond(extreme->args);
	CaseExpr *result = case_like((const Node *) extreme, first);
	Expr *is_beaten = make_opclause(beats, BOOLOID, false, second, first, InvalidOid, InvalidOid);

	add_arm(result, make_orclause(list_make2(is_beaten, null_test(first, IS_NULL))), second);
	return (Node *) result;
}

static bool
has_case_test(Node *node, void *context)
{
	return node &&
		   (IsA(node, CaseTestExpr) || expression_tree_walker(node, has_case_test, context));
}

/* These nodes set a CaseTestExpr of their own, which is not to be replaced. */
static bool
may_own_case_test(Node *node)
{
	return !IsA(node, OpExpr) && !IsA(node, FuncExpr) && !IsA(node, RelabelType) &&
		   !IsA(node, BoolExpr) && !IsA(node, List);
}

static Node *
replace_case_test(Node *node, void *value)
{
	if (node && IsA(node, CaseTestExpr))
		return value;
	return !node || may_own_case_test(node)
			   ? node
			   : expression_tree_mutator(node, replace_case_test, value);
}

static Node *
rewrite_simple_case(const CaseExpr *simple)
{
	CaseExpr *result = case_like((const Node *) simple, simple->defresult);
	Node *stand_in = (Node *) makeNullConst(exprType((Node *) simple->arg), -1, InvalidOid);
	ListCell *cell;

	foreach (cell, simple->args)
	{
		const CaseWhen *arm = lfirst(cell);

		if (has_case_test(replace_case_test((Node *) arm->expr, stand_in), NULL))
			return NULL;
		add_arm(result, replace_case_test((Node *) arm->expr, simple->arg), arm->result);
	}
	return (Node *) result;
}

static Expr *
text_function(Oid function, List *args, Oid collation)
{
	return (Expr *) makeFuncExpr(function, TEXTOID, args, collation, collation,
								 COERCE_EXPLICIT_CALL);
}

/* In UTF-8, the server too lowers both sides and then matches them. */
static Node *
rewrite_ilike(const OpExpr *op)
{
	Oid collation = op->inputcollid;

	if (GetDatabaseEncoding() != PG_UTF8 || !OidIsValid(collation) ||
		!get_collation_isdeterministic(collation))
		return NULL;

	Expr *like =
		make_opclause(OID_TEXT_LIKE_OP, BOOLOID, false,
					  text_function(F_LOWER_TEXT, list_make1(linitial(op->args)), collation),
					  text_function(F_LOWER_TEXT, list_make1(lsecond(op->args)), collation),
					  InvalidOid, collation);

	return (Node *) (op->opno == OID_TEXT_ICLIKE_OP ? like : make_notclause(like));
}

static Node *
rewrite_concat(const FuncExpr *concat)
{
	Const *empty =
		makeConst(TEXTOID, -1, concat->funccollid, -1, CStringGetTextDatum(""), false, false);
	Node *result = NULL;
	ListCell *cell;

	foreach (cell, concat->args)
	{
		Node *arg = lfirst(cell);

		if (exprType(arg) != TEXTOID)
		{
			CoerceViaIO *cast = makeNode(CoerceViaIO);

			cast->arg = (Expr *) arg;
			cast->resulttype = TEXTOID;
			cast->resultcollid = concat->funccollid;
			arg = (Node *) cast;
		}
		arg = first_not_null((const Node *) concat, list_make2(arg, empty));
		result =
			result ? (Node *) text_function(F_TEXTCAT, list_make2(result, arg), concat->funccollid)
				   : arg;
	}
	return result;
}

Node *
rewrite_for_kernels(Node *node)
{
	const OpExpr *op = (OpExpr *) node;
	const FuncExpr *function = (FuncExpr *) node;

	switch (nodeTag(node))
	{
		case T_CoalesceExpr:
			return first_not_null(node, ((CoalesceExpr *) node)->args);
		case T_NullIfExpr:
			return op_strict(op->opno) ? rewrite_null_if(op) : NULL;
		case T_DistinctExpr:
			return is_built_in(op->opno) ? rewrite_distinct(op) : NULL;
		case T_MinMaxExpr:
			return rewrite_extreme((MinMaxExpr *) node);
		case T_CaseExpr:
			return ((CaseExpr *) node)->arg ? rewrite_simple_case((CaseExpr *) node) : NULL;
		case T_OpExpr:
			return op->opno == OID_TEXT_ICLIKE_OP || op->opno == get_negator(OID_TEXT_ICLIKE_OP)
					   ? rewrite_ilike(op)
					   : NULL;
		case T_FuncExpr:
			return function->funcid == F_CONCAT && !function->funcvariadic
					   ? rewrite_concat(function)
					   : NULL;
		default:
			return NULL;
	}
}
