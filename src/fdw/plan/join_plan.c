/*
 * join_plan.c
 *	  Planning hash joins on batches.
 *
 * Each side is an ordinary path, with its own privileges, row security and
 * barriers, all of which it applies before the join sees a row. Either may be a
 * local table or a subquery, as long as the other comes in batches.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "bridge/settings.h"
#include "compute/hash_join.h"
#include "fdw/exec/join_node.h"
#include "fdw/plan/batch_path.h"
#include "fdw/plan/estimate.h"
#include "fdw/plan/join_plan.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/early_evaluation.h"
#include "fdw/translate/key_form.h"

/* Costs in vector steps: of keeping a row, beyond finding its key, and of each value kept. */
#define BUILD_ROW_STEPS 3
#define BUILD_VALUE_STEPS 2

/* What a row takes in the table, besides its values. */
#define ROW_OVERHEAD 16

/* A path's custom_private has these lists. */
enum JoinPathPrivate
{
	PATH_FILTER,
	PATH_PROBE_KEYS,
	PATH_BUILD_KEYS,
	PATH_CONDITION,
	PATH_TARGET, /* the columns that the join passes on, before any projection */
	PATH_PLAN_PRIVATE,
};

/* A join's clauses, sorted by their part in it. */
typedef struct JoinClauses
{
	List *outer_keys;
	List *inner_keys;
	List *outer_operators; /* with the outer key on the left */
	List *inner_operators;
	List *collations;
	List *key_restrictions;
	Selectivity key_selectivity; /* only if there is one of these two: */
	List *condition;
	List *filter;
} JoinClauses;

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

	/* A semi join may stop at a row's first match, and so never meet the pair that fails. */
	return clauses->outer_keys != NIL && expression_suits_batches((Node *) clauses->condition) &&
		   !((type == JOIN_SEMI || type == JOIN_ANTI) &&
			 expression_may_fail((Node *) clauses->condition));
}

/* The same Var or PlaceHolderVar, whichever outer joins may have nulled it; or NULL. */
static Node *
find_version(List *expressions, const Node *node)
{
	ListCell *cell;

	foreach (cell, expressions)
	{
		const Node *other = lfirst(cell);

		if (IsA(node, Var) && IsA(other, Var) &&
			((const Var *) node)->varno == ((const Var *) other)->varno &&
			((const Var *) node)->varattno == ((const Var *) other)->varattno)
			return lfirst(cell);
		if (IsA(node, PlaceHolderVar) && IsA(other, PlaceHolderVar) &&
			((const PlaceHolderVar *) node)->phid == ((const PlaceHolderVar *) other)->phid)
			return lfirst(cell);
	}
	return NULL;
}

static bool
only_passes_on_columns(const RelOptInfo *join, const RelOptInfo *outer, const RelOptInfo *inner)
{
	ListCell *cell;

	foreach (cell, join->reltarget->exprs)
	{
		if (!find_version(outer->reltarget->exprs, lfirst(cell)) &&
			!find_version(inner->reltarget->exprs, lfirst(cell)))
			return false;
	}
	return true;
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

static Node *
use_versions(Node *node, void *outputs)
{
	Node *version =
		node && (IsA(node, Var) || IsA(node, PlaceHolderVar)) ? find_version(outputs, node) : NULL;

	return version ? copyObject(version) : expression_tree_mutator(node, use_versions, outputs);
}

static Plan *
create_join_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
				 List *children)
{
	List *outputs = NIL;
	ListCell *cell;

	/*
	 * Since PostgreSQL 16 a column differs above and below an outer join. Our scan tuple
	 * has it as the plans above expect, and our own expressions must then say the same.
	 */
	foreach (cell, list_concat(get_tlist_exprs(((Plan *) linitial(children))->targetlist, true),
							   get_tlist_exprs(((Plan *) lsecond(children))->targetlist, true)))
	{
		Node *version = find_version(list_nth(path->custom_private, PATH_TARGET), lfirst(cell));

		outputs = lappend(outputs, version ? version : lfirst(cell));
	}

	List *parts = (List *) use_versions(
		(Node *) list_truncate(list_copy(path->custom_private), PATH_TARGET), outputs);
	CustomScan *plan = operator_plan_create(
		root, &join_node_methods, tlist, outputs, list_nth(parts, PATH_FILTER),
		list_make3(list_nth(parts, PATH_PROBE_KEYS), list_nth(parts, PATH_BUILD_KEYS),
				   clauses_by_cost(root, list_nth(parts, PATH_CONDITION))),
		children);

	plan->custom_private = list_nth(path->custom_private, PATH_PLAN_PRIVATE);
	return &plan->scan.plan;
}

/* One way to run a join: which side is built, and what it then returns. */
typedef struct JoinWay
{
	RelOptInfo *probe;
	RelOptInfo *build;
	int output;
	List *probe_keys;
	List *build_keys;
	List *operators;
} JoinWay;

/* The share of the probe side that is still read, once it has been told of the build side's keys.
 */
static double
probed_share(PlannerInfo *root, const JoinWay *way, const Path *probe, double nkeys)
{
	double share = 1;
	ListCell *cell;

	if (!path_is_our_scan(probe) || (way->output & OUTPUT_UNMATCHED_PROBE) ||
		nkeys > MAX_LISTED_KEYS || !enable_filter_pushdown)
		return 1;
	foreach (cell, way->probe_keys)
	{
		const Var *key = lfirst(cell);

		if (IsA(key, Var) && (key->vartype == INT4OID || key->vartype == INT8OID))
			share = Min(share, nkeys * lookup_share(root, way->probe, key->varattno));
	}
	return share;
}

static CustomPath *
make_path(PlannerInfo *root, RelOptInfo *join, const JoinClauses *clauses, const JoinWay *way,
		  Path *probe, Path *build)
{
	static const CustomPathMethods methods = {.CustomName = "Paimon Hash Join",
											  .PlanCustomPath = create_join_plan};
	List *private = list_make5(clauses->filter, way->probe_keys, way->build_keys,
							   clauses->condition, join->reltarget->exprs);
	CustomPath *path =
		operator_path_create(&methods, join, join->reltarget, list_make2(probe, build),
							 lappend(private, list_make3(makeInteger(way->output), way->operators,
														 clauses->collations)));
	double share =
		probe->parallel_workers > 0 ? 1 / scan_parallel_divisor(probe->parallel_workers) : 1;
	Cost lookup = hash_lookup_cost(build->rows * (ROW_OVERHEAD + build->pathtarget->width)) *
				  sqrt(list_length(way->build_keys));
	Cost keep = VECTOR_STEP_COST *
				(BUILD_ROW_STEPS + BUILD_VALUE_STEPS * list_length(build->pathtarget->exprs));
	Cost opening = Min(probe->startup_cost, batch_input_cost(probe));
	Cost startup = opening + batch_input_cost(build) +
				   build->rows * (2 * lookup + keep + batch_expression_cost(root, way->build_keys));
	Cost run = (batch_input_cost(probe) - opening +
				probe->rows * (lookup + batch_expression_cost(root, way->probe_keys))) *
			   probed_share(root, way, probe, build->rows);

	path->path.rows = clamp_row_est(join->rows * share);
	run += path->path.rows * VECTOR_STEP_COST * list_length(join->reltarget->exprs);
	if (clauses->condition != NIL || clauses->filter != NIL)
		run += probe->rows * build->rows * clauses->key_selectivity *
			   (lookup +
				batch_expression_cost(root, list_concat_copy(clauses->condition, clauses->filter)));
	operator_path_set_costs(path, startup, run);
	return path;
}

static void
add_way(PlannerInfo *root, RelOptInfo *join, const JoinClauses *clauses, JoinWay way)
{
	Path *probe = cheapest_batch_input(way.probe->pathlist);
	Path *build = cheapest_batch_input(way.build->pathlist);

	if (!probe || !build || !(path_has_batches(probe) || path_has_batches(build)))
		return;
	add_path(join, &make_path(root, join, clauses, &way, probe, build)->path);

	/* Each process builds a table of its own, and so knows only of its own matches. */
	if (!join->consider_parallel || (way.output & OUTPUT_BUILD_ROWS))
		return;
	probe = cheapest_batch_input(way.probe->partial_pathlist);
	build = probe ? path_for_each_worker(build) : NULL;
	if (build)
		add_partial_path(join, &make_path(root, join, clauses, &way, probe, build)->path);
}

/* With the outer side as the probe side; 0 for the planner's other variants. */
static int
output_of(JoinType type)
{
	switch (type)
	{
		case JOIN_INNER:
			return OUTPUT_PAIRS;
		case JOIN_LEFT:
			return OUTPUT_PAIRS | OUTPUT_UNMATCHED_PROBE;
		case JOIN_RIGHT:
			return OUTPUT_PAIRS | OUTPUT_UNMATCHED_BUILD;
		case JOIN_FULL:
			return OUTPUT_PAIRS | OUTPUT_UNMATCHED_PROBE | OUTPUT_UNMATCHED_BUILD;
		case JOIN_SEMI:
			return OUTPUT_MATCHED_PROBE;
		case JOIN_ANTI:
			return OUTPUT_UNMATCHED_PROBE;
		default:
			return 0;
	}
}

/* The share of all pairs of rows that have equal keys. */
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

void
add_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, const JoinPathExtraData *extra)
{
	JoinClauses clauses = {0};

	/* A row that is locked or changed may have to be rechecked, which takes the server's joins. */
	if (!enable_hashjoin || output_of(type) == 0 || join->reloptkind != RELOPT_JOINREL ||
		root->rowMarks != NIL || root->parse->resultRelation != 0 ||
		!bms_is_empty(join->lateral_relids) ||
		!(rel_has_batches(outer) || rel_has_batches(inner)) ||
		!sort_clauses(&clauses, extra->restrictlist, type, join, outer, inner) ||
		!only_passes_on_columns(join, outer, inner) ||
		(may_stop_early(root) && !is_safe_to_read_ahead(root, join, extra->restrictlist)))
		return;
	if (clauses.condition != NIL || clauses.filter != NIL)
		clauses.key_selectivity = key_selectivity(root, clauses.key_restrictions, outer, inner);
	add_way(root, join, &clauses,
			(JoinWay){outer, inner, output_of(type), clauses.outer_keys, clauses.inner_keys,
					  clauses.outer_operators});

	/* The planner offers the other joins the other way round too. */
	if (type == JOIN_SEMI || type == JOIN_ANTI)
		add_way(root, join, &clauses,
				(JoinWay){inner, outer,
						  type == JOIN_SEMI ? OUTPUT_MATCHED_BUILD : OUTPUT_UNMATCHED_BUILD,
						  clauses.inner_keys, clauses.outer_keys, clauses.inner_operators});
}
