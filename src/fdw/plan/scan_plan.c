/*
 * scan_plan.c
 *	  Paths and plans for scans of foreign tables.
 *
 * Only a parallel-aware scan may run in a worker, because only it is handed
 * the leader's snapshot.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"

#include "base/compat.h"
#include "bridge/settings.h"
#include "fdw/plan/batch_path.h"
#include "fdw/plan/composite_keys.h"
#include "fdw/plan/scan_plan.h"
#include "fdw/translate/conditions.h"
#include "fdw/translate/early_evaluation.h"

/* A guess at how many calls of a correlated subquery share a pass; see rescan_cache.c. */
#define CALLS_PER_PASS 10000

static bool
is_batchable(RelOptInfo *rel, RestrictInfo *restriction)
{
	return restriction_is_securely_promotable(restriction, rel) &&
		   condition_is_batchable((Node *) restriction->clause, rel->relid);
}

static bool
is_pushable(RelOptInfo *rel, RestrictInfo *restriction)
{
	return enable_filter_pushdown && !restriction->pseudoconstant &&
		   is_batchable(rel, restriction) &&
		   condition_is_pushable((Node *) restriction->clause, rel->relid);
}

/*
 * What the conditions cost in all. Those that need tuples see only the rows that
 * pass the others.
 */
static Cost
qual_cost(PlannerInfo *root, RelOptInfo *rel, const RelationInfo *read, double rows)
{
	List *by_tuples = NIL;
	List *on_batches = NIL;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst(cell);

		if (!enable_filter_pushdown || !is_batchable(rel, restriction))
			by_tuples = lappend(by_tuples, restriction);
		else if (!is_pushable(rel, restriction))
			on_batches = lappend(on_batches, restriction->clause);
	}

	QualCost each;
	double tuples =
		Min(rows / Max(clauselist_selectivity(root, by_tuples, 0, JOIN_INNER, NULL), 1e-9),
			Max(read->records, rows));

	cost_qual_eval(&each, by_tuples, root);
	return read->records * batch_expression_cost(root, on_batches) + tuples * each.per_tuple +
		   (tuples - rows) * cpu_tuple_cost;
}

/* The parameters that an outer query sets for this one, row after row. */
static Bitmapset *
correlation_parameters(const PlannerInfo *root)
{
	Bitmapset *parameters = NULL;
	ListCell *cell;

	for (const PlannerInfo *outer = root->parent_root; outer; outer = outer->parent_root)
	{
		foreach (cell, outer->plan_params)
			parameters = bms_add_member(parameters, lfirst_node(PlannerParamItem, cell)->paramId);
	}
	return parameters;
}

static ForeignPath *
make_path(PlannerInfo *root, RelOptInfo *rel, const RelationInfo *read, double rows, double share,
		  Relids outer)
{
	const Bitmapset *correlation = enable_rescan_cache ? correlation_parameters(root) : NULL;
	Cost opening = scan_startup_cost();
	Cost reading = scan_read_cost(read);

	/*
	 * The server takes a subquery's cost for that of every call. If each paid for the
	 * files, that would drown the differences between all plans for the outer query.
	 */
	if (correlation)
	{
		Node *clauses = (Node *) extract_actual_clauses(rel->baserestrictinfo, false);

		opening /= CALLS_PER_PASS;
		reading = reading / CALLS_PER_PASS +
				  (expression_uses_parameter(clauses, correlation) ? 0 : rows * VECTOR_STEP_COST);
	}

	Cost startup = opening + rel->baserestrictcost.startup + rel->reltarget->cost.startup;
	Cost run =
		reading + qual_cost(root, rel, read, rows) + rows * tuple_output_cost(rel->reltarget);
	ForeignPath *path = foreign_scan_path(root, rel, clamp_row_est(rows * share), startup,
										  startup + run * share, outer);

	path->path.parallel_safe = false;
	return path;
}

/* The index in the binding of the column that a join clause compares for equality, or -1. */
static int
looked_up_column(RelOptInfo *rel, RestrictInfo *restriction)
{
	const RelationInfo *info = rel->fdw_private;
	Bitmapset *attributes = NULL;
	int member;

	pull_varattnos((Node *) restriction->clause, rel->relid, &attributes);
	if (!restriction->mergeopfamilies || !is_pushable(rel, restriction) ||
		!bms_get_singleton_member(attributes, &member))
		return -1;
	return info->binding->column_of[member + FirstLowInvalidHeapAttributeNumber];
}

static void
add_lookup_path(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *restriction)
{
	Relids outer = bms_del_member(bms_union(restriction->clause_relids, rel->lateral_relids),
								  (int) rel->relid);
	int column =
		join_clause_is_movable_to(restriction, rel) ? looked_up_column(rel, restriction) : -1;
	RelationInfo read = *(const RelationInfo *) rel->fdw_private;

	if (column < 0 || bms_is_empty(outer))
		return;

	double rows = get_baserel_parampathinfo(root, rel, outer)->ppi_rows;
	const TableSchema *schema = read.binding->source->version->schema;

	if (schema->primary_keys.count == 1 &&
		type_find_field_id(schema->key_type, read.binding->row_type->fields[column].id) == 0)
		rows = 1;

	double share =
		lookup_share(root, rel, (AttrNumber) (read.binding->columns[column].attribute + 1));

	read.files = Max(read.files * share, 1.0);
	read.records *= share;
	read.merged_records *= share;
	add_path(rel, (Path *) make_path(root, rel, &read, rows, 1.0, outer));
}

static bool
is_attribute(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class, EquivalenceMember *member,
			 void *attnum)
{
	Expr *expr = member->em_expr;

	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	return IsA(expr, Var) && ((Var *) expr)->varattno == *(int *) attnum;
}

static void
add_lookup_paths(PlannerInfo *root, RelOptInfo *rel)
{
	const RelationInfo *info = rel->fdw_private;
	List *joins = list_copy(rel->joininfo);
	ListCell *cell;

	for (int attnum = -1;
		 rel->has_eclass_joins && (attnum = bms_next_member(info->attnums, attnum)) >= 0;)
		joins = list_concat(joins, generate_implied_equalities_for_column(
									   root, rel, is_attribute, &attnum, rel->lateral_referencers));
	foreach (cell, joins)
		add_lookup_path(root, rel, lfirst_node(RestrictInfo, cell));
}

void
fdw_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	const RelationInfo *info = rel->fdw_private;
	int nworkers = scan_parallel_workers(rel);

	add_path(rel, (Path *) make_path(root, rel, info, rel->rows, 1.0, rel->lateral_relids));
	if (nworkers > 0)
	{
		ForeignPath *path =
			make_path(root, rel, info, rel->rows, 1.0 / scan_parallel_divisor(nworkers), NULL);

		path->path.parallel_aware = path->path.parallel_safe = true;
		path->path.parallel_workers = nworkers;
		add_partial_path(rel, (Path *) path);
	}
	if (info->binding && enable_parameterized_scans)
		add_lookup_paths(root, rel);
	if (info->binding && enable_statistics)
		suggest_composite_keys(root, rel);
}

bool
fdw_is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return source_name_to_read(rte->relid).listing == NULL;
}

static List *
scan_private(const RelOptInfo *rel, const Path *path)
{
	const RelationInfo *info = rel->fdw_private;
	List *attnums = NIL;

	for (int attnum = -1; (attnum = bms_next_member(info->attnums, attnum)) >= 0;)
		attnums = lappend_int(attnums, attnum);
	return list_make3(attnums, list_make1_oid(rel->userid),
					  makeBoolean(path->parallel_workers == 0));
}

static bool
uses_deferred_column(RelOptInfo *rel, Node *clause)
{
	const RelationInfo *info = rel->fdw_private;
	const Listing *listing = info->name.listing;
	ListCell *cell;

	if (!listing || !listing->fetch_last)
		return false;
	foreach (cell, pull_var_clause(clause, PVC_RECURSE_PLACEHOLDERS))
	{
		const Var *var = lfirst(cell);

		if ((Index) var->varno == rel->relid && var->varattno > 0 &&
			string_equal_any_case(source_column_name(info->relid, var->varattno),
								  listing->columns[listing->ncolumns - 1].name))
			return true;
	}
	return false;
}

/* The parts that become predicates compute nothing for a row, and so cannot fail on one. */
static bool
unpushable_part_may_fail(const RelOptInfo *rel, Node *clause)
{
	ListCell *cell;

	check_stack_depth();
	if (!IsA(clause, BoolExpr))
		return !condition_is_pushable(clause, rel->relid) && expression_may_fail(clause);
	foreach (cell, ((BoolExpr *) clause)->args)
	{
		if (unpushable_part_may_fail(rel, lfirst(cell)))
			return true;
	}
	return false;
}

/* Those that are not are tested afterwards, by the server, on each tuple in its turn. */
static bool
is_tested_on_batches(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *restriction,
					 bool follows_local)
{
	const Listing *listing = ((const RelationInfo *) rel->fdw_private)->name.listing;
	Node *clause = (Node *) restriction->clause;

	/* A costly column is made only for rows that pass every condition that can do without it. */
	if (uses_deferred_column(rel, clause) || !is_batchable(rel, restriction))
		return false;
	if (listing && listing->fetch_last)
		return true;
	return enable_filter_pushdown &&
		   !((follows_local || may_stop_early(root)) && unpushable_part_may_fail(rel, clause));
}

ForeignScan *
fdw_get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *tlist,
			 List *clauses, Plan *outer_plan)
{
	List *guards = NIL;
	List *ours = NIL;
	List *local = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		RestrictInfo *restriction = lfirst_node(RestrictInfo, cell);

		if (restriction->pseudoconstant)
		{
			/* Splits are planned before the node above tests this, and it may be a guard. */
			if (path->path.parallel_aware &&
				condition_is_batchable((Node *) restriction->clause, rel->relid))
				guards = lappend(guards, restriction->clause);
		}
		else if (is_tested_on_batches(root, rel, restriction, local != NIL))
			ours = lappend(ours, restriction->clause);
		else
			local = lappend(local, restriction->clause);
	}
	ours = list_concat(guards, ours);
	return make_foreignscan(tlist, local, rel->relid, ours, scan_private(rel, &path->path), NIL,
							copyObject(ours), outer_plan);
}
