/*
 * aggregate_plan.c
 *	  Planning GROUP BY, aggregates and DISTINCT on batches.
 *
 * In a serial plan our node finishes the groups. In a parallel one each process
 * returns partial states, which the server's Finalize Aggregate merges; or, if
 * those would be many, the processes exchange their rows and finish a share of the
 * groups each. The child computes the keys and the arguments, as its target list.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"
#include "utils/selfuncs.h"

#include "base/compat.h"
#include "compute/partitioner.h"
#include "fdw/exec/aggregate_node.h"
#include "fdw/plan/aggregate_plan.h"
#include "fdw/plan/batch_path.h"
#include "fdw/translate/aggregate_function.h"
#include "fdw/translate/early_evaluation.h"
#include "fdw/translate/key_form.h"

/* What a group takes in memory for each of its columns and aggregates, about. */
#define BYTES_PER_OUTPUT 24

/* Finding a row's group and updating its states cost so many lookups in a join. */
#define LOOKUP_WEIGHT 2

/* Each grouping set has a table of its own, in a share of the memory. */
#define MAX_GROUPING_SETS 64

/* A path's custom_private has these lists. */
enum AggregatePathPrivate
{
	PATH_OUTPUTS,
	PATH_HAVING,
	PATH_PLAN_PRIVATE,
};

typedef struct Grouping
{
	List *clauses; /* a SortGroupClause for each key */
	List *keys;
	List *sets; /* each an IntList of places among the keys */
	bool has_explicit_sets;
	List *having;

	/* What the target and HAVING need of the node, besides the keys. */
	List *columns; /* that depend on the keys */
	List *grouping_calls;
	List *aggregates;

	double ngroups;	 /* in all sets */
	bool is_partial; /* see AGGREGATE_IS_PARTIAL */
} Grouping;

static Plan *
create_aggregate_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
					  List *clauses, List *children)
{
	CustomScan *plan = operator_plan_create(
		root, &aggregate_node_methods, tlist, list_nth(path->custom_private, PATH_OUTPUTS),
		list_nth(path->custom_private, PATH_HAVING), NIL, children);

	plan->custom_private = list_nth(path->custom_private, PATH_PLAN_PRIVATE);
	return &plan->scan.plan;
}

static int
place_in(const List *list, const void *node)
{
	ListCell *cell;

	foreach (cell, list)
	{
		if (equal(lfirst(cell), node))
			return foreach_current_index(cell);
	}
	return -1;
}

/* From the references of SortGroupClauses to the places of those keys. */
static List *
places_of_references(const Grouping *grouping, const List *references)
{
	List *places = NIL;
	ListCell *cell;

	foreach (cell, references)
		places = lappend_int(
			places, place_in(grouping->clauses,
							 get_sortgroupref_clause(lfirst_int(cell), grouping->clauses)));
	return places;
}

/* Returns true if it meets what the node cannot compute. */
static bool
collect_needs(Node *node, void *arg)
{
	Grouping *grouping = arg;

	if (!node || list_member(grouping->keys, node))
		return false;
	if (IsA(node, Aggref))
	{
		grouping->aggregates = list_append_unique(grouping->aggregates, node);
		return aggregate_function_of((Aggref *) node) == FUNCTION_UNSUPPORTED ||
			   !expression_suits_batches(node);
	}
	if (IsA(node, GroupingFunc))
		grouping->grouping_calls = list_append_unique(grouping->grouping_calls, node);
	else if (IsA(node, Var) || IsA(node, PlaceHolderVar))
		grouping->columns = list_append_unique(grouping->columns, node);
	else
		return expression_tree_walker(node, collect_needs, arg);
	return false;
}

static bool
set_keys(Grouping *grouping, List *clauses, List *tlist)
{
	List *all = NIL;
	ListCell *clause;
	ListCell *key;

	grouping->clauses = clauses;
	grouping->keys = get_sortgrouplist_exprs(clauses, tlist);
	forboth (clause, clauses, key, grouping->keys)
	{
		if (!equality_is_supported(lfirst_node(SortGroupClause, clause)->eqop,
								   exprType(lfirst(key))))
			return false;
		all = lappend_int(all, list_length(all));
	}
	grouping->sets = list_make1(all);
	return list_length(clauses) <= MAX_KEY_COLUMNS &&
		   expression_suits_batches((Node *) grouping->keys);
}

/* The planner has expanded them into lists of references. */
static bool
set_grouping_sets(Grouping *grouping, const List *sets)
{
	ListCell *cell;

	/* The plans above find a key by its expression, and would not see that a set has nulled it. */
	foreach (cell, grouping->keys)
	{
		if (!contain_var_clause(lfirst(cell)) ||
			place_in(grouping->keys, lfirst(cell)) != foreach_current_index(cell))
			return false;
	}
	grouping->has_explicit_sets = true;
	grouping->sets = NIL;
	foreach (cell, sets)
		grouping->sets = lappend(grouping->sets, places_of_references(grouping, lfirst(cell)));
	return list_length(sets) <= MAX_GROUPING_SETS;
}

/* Since PostgreSQL 18, a key that a set may null is marked so, but only above the grouping. */
static List *
as_input(const PlannerInfo *root, const Grouping *grouping, List *expressions)
{
#if PG_VERSION_NUM >= 180000
	if (root->parse->hasGroupRTE && grouping->has_explicit_sets)
		return (List *) remove_nulling_relids((Node *) expressions,
											  bms_make_singleton(root->group_rtindex), NULL);
#endif
	return expressions;
}

static double
estimate_groups(PlannerInfo *root, const Grouping *grouping, double rows)
{
	List *keys = as_input(root, grouping, grouping->keys);
	double total = 0;
	ListCell *set;
	ListCell *cell;

	foreach (set, grouping->sets)
	{
		List *members = NIL;

		foreach (cell, (List *) lfirst(set))
			members = lappend(members, list_nth(keys, lfirst_int(cell)));
		total += estimate_num_groups(root, members, rows, NULL, NULL);
	}
	return total;
}

/*
 * The planner gives an expression all the distinct values of its columns. But people group by
 * one, such as the hour of a timestamp, because it has far fewer.
 */
static double
estimate_partial_groups(const Grouping *grouping, double rows)
{
	ListCell *cell;

	foreach (cell, grouping->keys)
	{
		if (!IsA(strip_implicit_coercions(lfirst(cell)), Var))
			return Min(sqrt(grouping->ngroups), rows);
	}
	return Min(grouping->ngroups, rows);
}

static List *
plan_private(const Grouping *grouping, List *arguments)
{
	List *operators = NIL;
	List *groupings = NIL;
	ListCell *cell;

	foreach (cell, grouping->clauses)
		operators = lappend_oid(operators, lfirst_node(SortGroupClause, cell)->eqop);
	foreach (cell, grouping->grouping_calls)
		groupings = lappend(groupings,
							places_of_references(grouping, lfirst_node(GroupingFunc, cell)->refs));
	return list_make5(makeBoolean(grouping->is_partial), operators, grouping->sets, groupings,
					  arguments);
}

static bool
has_distinct_aggregate(const Grouping *grouping)
{
	ListCell *cell;

	foreach (cell, grouping->aggregates)
	{
		if (lfirst_node(Aggref, cell)->aggdistinct)
			return true;
	}
	return false;
}

/*
 * Of adding a row to one set's tables, which hold so many groups and rows at a time. The
 * server charges nothing for DISTINCT in a call. So we do only once, and only if its own
 * plan must pay for a sort.
 */
static Cost
row_cost(const Grouping *grouping, int noutputs, double groups, double rows)
{
	Cost lookups = 0;

	if (grouping->keys)
		lookups = hash_lookup_cost(groups * noutputs * BYTES_PER_OUTPUT);
	if (grouping->keys && !grouping->has_explicit_sets && has_distinct_aggregate(grouping))
		lookups += hash_lookup_cost(rows * BYTES_PER_OUTPUT);
	return LOOKUP_WEIGHT * lookups + noutputs * VECTOR_STEP_COST;
}

static Path *
make_path(PlannerInfo *root, RelOptInfo *output, PathTarget *target, const Grouping *grouping,
		  Path *input)
{
	static const CustomPathMethods methods = {.CustomName = "Paimon Aggregate",
											  .PlanCustomPath = create_aggregate_plan};
	List *shown = list_concat_copy(grouping->keys, grouping->columns);
	List *outputs =
		list_concat(list_concat_copy(shown, grouping->grouping_calls), grouping->aggregates);
	PathTarget *input_target = create_empty_pathtarget();
	List *arguments = NIL;
	ListCell *cell;

	input_target->exprs = as_input(root, grouping, shown);
	foreach (cell, grouping->aggregates)
	{
		Expr *argument = aggregate_input_of(lfirst(cell));

		if (argument)
			add_new_column_to_pathtarget(input_target, argument);
		arguments = lappend_int(arguments, argument ? place_in(input_target->exprs, argument) : -1);
	}
	input = (Path *) create_projection_path(root, input->parent, input,
											set_pathtarget_cost_width(root, input_target));

	CustomPath *path = operator_path_create(
		&methods, output, target, list_make1(input),
		list_make3(outputs, grouping->having, plan_private(grouping, arguments)));
	bool exchanges_rows = input->parallel_workers > 0 && !grouping->is_partial;
	double groups = grouping->is_partial ? estimate_partial_groups(grouping, input->rows)
										 : grouping->ngroups * parallel_share(input);
	double table_share = exchanges_rows ? 1 / parallel_share(input) / PARTITION_COUNT : 1;
	Cost each_row =
		list_length(grouping->sets) *
		row_cost(grouping, list_length(outputs), groups * table_share, input->rows * table_share);

	path->path.parallel_aware = exchanges_rows;
	path->path.rows =
		clamp_row_est(groups * clauselist_selectivity(root, grouping->having, 0, JOIN_INNER, NULL));
	operator_path_set_costs(path,
							batch_input_cost(input) * UNSKIPPED_SHARE + input->rows * each_row +
								(exchanges_rows ? exchange_cost(input, input->rows) : 0),
							groups * (batch_expression_cost(root, grouping->having) +
									  list_length(outputs) * VECTOR_STEP_COST));
	return &path->path;
}

/* The groups and states of all processes. The keys are labelled, for the node that merges them. */
static Path *
gather_partial_groups(PlannerInfo *root, RelOptInfo *output, Grouping grouping, Path *input)
{
	PathTarget *target = create_empty_pathtarget();
	ListCell *clause;
	ListCell *cell;

	grouping.is_partial = true;
	grouping.having = NIL;
	grouping.aggregates = copyObject(grouping.aggregates);
	foreach (cell, grouping.aggregates)
		mark_partial_aggref(lfirst(cell), AGGSPLIT_INITIAL_SERIAL);
	forboth (clause, grouping.clauses, cell, grouping.keys)
		add_column_to_pathtarget(target, lfirst(cell),
								 lfirst_node(SortGroupClause, clause)->tleSortGroupRef);
	add_new_columns_to_pathtarget(target, list_concat_copy(grouping.columns, grouping.aggregates));
	set_pathtarget_cost_width(root, target);

	Path *partial = make_path(root, output, target, &grouping, input);
	double rows = partial->rows * (partial->parallel_workers + 1);

	return (Path *) create_gather_path(root, output, partial, target, NULL, &rows);
}

/* The plans above may go on with each process's groups, or gather them. */
static void
add_exchanging_paths(PlannerInfo *root, RelOptInfo *output, PathTarget *target,
					 const Grouping *grouping, Path *input)
{
	if (grouping->keys == NIL || grouping->has_explicit_sets)
		return;

	Path *path = make_path(root, output, target, grouping, input);
	double rows = clamp_row_est(path->rows / parallel_share(path));

	add_path(output, (Path *) create_gather_path(root, output, path, target, NULL, &rows));

	/* A copy, since the planner frees a partial path that it has no use for. */
	add_partial_path(output, mem_copy(path, sizeof(CustomPath)));
}

static Path *
partial_input(const RelOptInfo *input, const RelOptInfo *output)
{
	Path *path = output->consider_parallel ? cheapest_batch_input(input->partial_pathlist) : NULL;

	return path && path_has_batches(path) ? path : NULL;
}

static Path *
serial_input(const RelOptInfo *input)
{
	List *paths = NIL;
	ListCell *cell;

	foreach (cell, input->pathlist)
	{
		if (path_has_batches(lfirst(cell)))
			paths = lappend(paths, lfirst(cell));
	}
	return cheapest_batch_input(paths);
}

void
add_grouping_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
				   const GroupPathExtraData *extra)
{
	const Query *query = root->parse;
	Path *serial = serial_input(input);
	Path *partial = partial_input(input, output);
	Grouping grouping = {.having = (List *) extra->havingQual};

	/* Where each partition is grouped on its own, only the extra data is in terms of its columns.
	 */
	if ((!serial && !partial) || !set_keys(&grouping, query->groupClause, extra->targetList) ||
		(query->groupingSets && !set_grouping_sets(&grouping, query->groupingSets)) ||
		collect_needs((Node *) list_make2(output->reltarget->exprs, grouping.having), &grouping))
		return;
	grouping.ngroups = estimate_groups(root, &grouping, input->cheapest_total_path->rows);
	if (serial)
		add_path(output, make_path(root, output, output->reltarget, &grouping, serial));
	if (partial)
		add_exchanging_paths(root, output, output->reltarget, &grouping, partial);
	if (!partial || !(extra->flags & GROUPING_CAN_PARTIAL_AGG))
		return;

	List *group_clause = planner_group_clause(root);
	AggStrategy strategy = group_clause ? AGG_HASHED : query->groupClause ? AGG_SORTED : AGG_PLAIN;
	Path *gathered = gather_partial_groups(root, output, grouping, partial);
	AggClauseCosts costs = {0};

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	add_path(output,
			 (Path *) create_agg_path(root, output, gathered, output->reltarget, strategy,
									  AGGSPLIT_FINAL_DESERIAL, group_clause, grouping.having,
									  &costs, Min(grouping.ngroups, gathered->rows)));
}

void
add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
	PathTarget *target = input->cheapest_total_path->pathtarget;
	Path *serial = serial_input(input);
	Path *partial = partial_input(input, output);
	Grouping grouping = {0};

	if ((!serial && !partial) || root->parse->hasDistinctOn ||
		!set_keys(&grouping, root->parse->distinctClause, root->processed_tlist))
		return;

	/* The target also has the keys of a GROUP BY below, even those that nobody reads. */
	grouping.columns = list_difference(target->exprs, grouping.keys);
	grouping.ngroups = root->parse->hasAggs
						   ? input->cheapest_total_path->rows
						   : estimate_groups(root, &grouping, input->cheapest_total_path->rows);
	if (serial)
		add_path(output, make_path(root, output, target, &grouping, serial));
	if (!partial)
		return;
	add_exchanging_paths(root, output, target, &grouping, partial);

	Path *gathered = gather_partial_groups(root, output, grouping, partial);

	add_path(output, (Path *) create_agg_path(root, output, gathered, target, AGG_HASHED,
											  AGGSPLIT_SIMPLE, grouping.clauses, NIL, NULL,
											  Min(grouping.ngroups, gathered->rows)));
}
