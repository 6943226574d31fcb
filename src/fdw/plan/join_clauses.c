/*
 * join_clauses.c
 *	  A join's clauses, sorted by their part in a hash join on batches.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "fdw/plan/batch_path.h"
#include "fdw/plan/join_clauses.h"
#include "fdw/translate/early_evaluation.h"
#include "fdw/translate/key_form.h"

static bool
add_key(JoinClauses *clauses, RestrictInfo *restriction, const RelOptInfo *outer,
		const RelOptInfo *inner)
{
	const OpExpr *op = (OpExpr *) restriction->clause;

	if (!restriction->can_join || !OidIsValid(restriction->hashjoinoperator) ||
		!expression_suits_batches((Node *) op) || !OidIsValid(get_commutator(op->opno)) ||
		!op_strict(op->opno) || !equality_is_supported(op->opno, exprType(linitial(op->args))) ||
		list_length(clauses->outer_keys) == MAX_KEY_COLUMNS)
		return false;

	bool outer_is_left = bms_is_subset(restriction->left_relids, outer->relids);

	if (!bms_is_subset(restriction->left_relids, (outer_is_left ? outer : inner)->relids) ||
		!bms_is_subset(restriction->right_relids, (outer_is_left ? inner : outer)->relids))
		return false;
	clauses->outer_keys = lappend(clauses->outer_keys, list_nth(op->args, !outer_is_left));
	clauses->inner_keys = lappend(clauses->inner_keys, list_nth(op->args, outer_is_left));
	clauses->outer_operators =
		lappend_oid(clauses->outer_operators, outer_is_left ? op->opno : get_commutator(op->opno));
	clauses->inner_operators =
		lappend_oid(clauses->inner_operators, outer_is_left ? get_commutator(op->opno) : op->opno);
	clauses->collations = lappend_oid(clauses->collations, op->inputcollid);
	clauses->key_restrictions = lappend(clauses->key_restrictions, restriction);
	return true;
}

/* With this key, every row pairs with every other, and the remaining clauses decide. */
static void
add_constant_key(JoinClauses *clauses)
{
	clauses->outer_keys = clauses->inner_keys = list_make1(makeBoolConst(true, false));
	clauses->outer_operators = clauses->inner_operators = list_make1_oid(BooleanEqualOperator);
	clauses->collations = list_make1_oid(InvalidOid);
}

static bool
sort_clauses(JoinClauses *clauses, List *restrictions, JoinType type, const RelOptInfo *join,
			 const RelOptInfo *outer, const RelOptInfo *inner)
{
	ListCell *cell;

	foreach (cell, restrictions)
	{
		RestrictInfo *restriction = lfirst_node(RestrictInfo, cell);
		bool decides_match =
			!IS_OUTER_JOIN(type) || !RINFO_IS_PUSHED_DOWN(restriction, join->relids);

		if (restriction->pseudoconstant)
			return false;
		if (decides_match && add_key(clauses, restriction, outer, inner))
			continue;
		if (decides_match && type != JOIN_INNER)
			clauses->condition = lappend(clauses->condition, restriction->clause);
		else
			clauses->filter = lappend(clauses->filter, restriction->clause);
	}

	if (clauses->key_restrictions == NIL)
		add_constant_key(clauses);

	/* A semi join may stop at a row's first match, and so never meet the pair that fails. */
	return expression_suits_batches((Node *) clauses->condition) &&
		   !((type == JOIN_SEMI || type == JOIN_ANTI) &&
			 expression_may_fail((Node *) clauses->condition));
}

/* Reading a batch ahead of a LIMIT must not raise an error that the server would never reach. */
static bool
is_safe_to_read_ahead(PlannerInfo *root, const RelOptInfo *join, List *restrictions)
{
	for (int relid = -1; (relid = bms_next_member(join->relids, relid)) >= 0;)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		if (rel && rel->rtekind != RTE_RELATION)
			return false;
		if (rel)
			restrictions = list_concat_copy(restrictions,
											list_concat_copy(rel->baserestrictinfo, rel->joininfo));
	}

	Node *clauses = (Node *) extract_actual_clauses(restrictions, false);

	return expression_suits_batches(clauses) && !expression_may_fail(clauses);
}

static Selectivity
key_selectivity(PlannerInfo *root, List *keys, const RelOptInfo *outer, const RelOptInfo *inner)
{
	SpecialJoinInfo as_inner_join = {
		.type = T_SpecialJoinInfo,
		.min_lefthand = outer->relids,
		.min_righthand = inner->relids,
		.syn_lefthand = outer->relids,
		.syn_righthand = inner->relids,
		.jointype = JOIN_INNER,
	};

	return clauselist_selectivity(root, keys, 0, JOIN_INNER, &as_inner_join);
}

bool
join_clauses_sort(PlannerInfo *root, const RelOptInfo *join, const RelOptInfo *outer,
				  const RelOptInfo *inner, JoinType type, List *restrictions, JoinClauses *clauses)
{
	*clauses = (JoinClauses){0};
	if (!sort_clauses(clauses, restrictions, type, join, outer, inner) ||
		(may_stop_early(root) && !is_safe_to_read_ahead(root, join, restrictions)))
		return false;
	clauses->key_selectivity = key_selectivity(root, clauses->key_restrictions, outer, inner);
	return true;
}
