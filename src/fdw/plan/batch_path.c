/*
 * batch_path.c
 *	  What the planning of all operators on batches shares.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"

#include "base/bounds.h"
#include "fdw/exec/batch_node.h"
#include "fdw/plan/batch_path.h"
#include "fdw/plan/estimate.h"
#include "fdw/plan/lake_rels.h"
#include "fdw/translate/early_evaluation.h"

/* Lookups slow down as a table outgrows the processor's caches, beginning at this size. */
#define CACHED_TABLE_BYTES (256.0 * KIB)

/* Writing a row to a partition on disk, and reading it back. */
#define SPILL_STEPS 20

/* Handing a value to other processes, and taking one from them. */
#define SEND_VALUE_STEPS 2
#define RECEIVE_VALUE_STEPS 1

/* The least that a lookup decodes: about a page of each column. */
#define LOOKUP_RECORDS 20000.0

bool
path_is_our_scan(const Path *path)
{
	return IsA(path, ForeignPath) && rel_is_our_table(path->parent);
}

double
parallel_share(const Path *path)
{
	return path->parallel_workers > 0 ? 1 / scan_parallel_divisor(path->parallel_workers) : 1;
}

double
lookup_share(PlannerInfo *root, RelOptInfo *rel, AttrNumber attnum)
{
	const RelationInfo *info = rel->fdw_private;
	double records = Max(estimate_share_read(root, rel, attnum) * rel->tuples, LOOKUP_RECORDS);

	return Min(records / Max(info->records, 1), 1);
}

static bool
is_operator_path(const Path *path)
{
	return IsA(path, CustomPath) &&
		   string_after(((const CustomPath *) path)->methods->CustomName, OPERATOR_PREFIX);
}

/* The children whose batches pass through the path; see batch_input.h. */
static List *
transparent_children(const Path *path)
{
	check_stack_depth();
	switch (nodeTag(path))
	{
		case T_ProjectionPath:
			return list_make1(((const ProjectionPath *) path)->subpath);
		case T_SubqueryScanPath:
			return list_make1(((const SubqueryScanPath *) path)->subpath);
		case T_AppendPath:
			return path->parallel_aware ? NIL : ((const AppendPath *) path)->subpaths;
		default:
			return NIL;
	}
}

bool
path_has_batches(const Path *path)
{
	ListCell *cell;

	foreach (cell, transparent_children(path))
	{
		if (path_has_batches(lfirst(cell)))
			return true;
	}
	return is_operator_path(path) || path_is_our_scan(path);
}

bool
rel_has_batches(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach (cell, list_concat_copy(rel->pathlist, rel->partial_pathlist))
	{
		if (path_has_batches(lfirst(cell)))
			return true;
	}
	return false;
}

Cost
tuple_output_cost(const PathTarget *target)
{
	return cpu_tuple_cost + target->cost.per_tuple;
}

Cost
batch_input_cost(const Path *path)
{
	const PathTarget *target = path->pathtarget;
	Cost projection = path->rows * target->cost.per_tuple * (VECTOR_STEP_COST / cpu_operator_cost);
	Cost cost = 0;
	ListCell *cell;

	if (!path_has_batches(path))
		return path->total_cost + path->rows * (1 + list_length(target->exprs)) * cpu_operator_cost;
	foreach (cell, transparent_children(path))
		cost += batch_input_cost(lfirst(cell));
	if (cost > 0)
		return cost + projection;
	cost = Max(path->total_cost - path->rows * tuple_output_cost(target), path->startup_cost);
	return cost * (path_is_our_scan(path) ? UNSKIPPED_SHARE : 1) + projection;
}

/*
 * If all its children share out their rows themselves, the processes can go
 * through them in step.
 */
static Path *
without_parallel_append(Path *path)
{
	if (!IsA(path, AppendPath) || !path->parallel_aware ||
		((AppendPath *) path)->first_partial_path > 0)
		return path;
	path = mem_copy(path, sizeof(AppendPath));
	path->parallel_aware = false;
	return path;
}

Path *
cheapest_batch_input(List *paths)
{
	Path *best = NULL;
	ListCell *cell;

	foreach (cell, paths)
	{
		Path *path = without_parallel_append(lfirst(cell));

		if (!path->param_info && (!best || batch_input_cost(path) < batch_input_cost(best)))
			best = path;
	}
	return best;
}

static Path *path_for_each_worker(Path *path);

static bool
adapt_for_each_worker(List **paths)
{
	ListCell *cell;

	*paths = list_copy(*paths);
	foreach (cell, *paths)
	{
		if (!(lfirst(cell) = path_for_each_worker(lfirst(cell))))
			return false;
	}
	return true;
}

/* The same work, for each process to do in full; or NULL. */
static Path *
path_for_each_worker(Path *path)
{
	bool is_possible = path->parent->consider_parallel;

	check_stack_depth();
	if (path->parallel_safe || !is_possible)
		return is_possible ? path : NULL;
	if (path_is_our_scan(path))
	{
		/* So that it is handed the leader's snapshot. Having no workers, it shares out nothing. */
		path = mem_copy(path, sizeof(ForeignPath));
		path->parallel_aware = true;
	}
	else if (is_operator_path(path) && IS_JOIN_REL(path->parent))
	{
		path = mem_copy(path, sizeof(CustomPath));
		is_possible = adapt_for_each_worker(&((CustomPath *) path)->custom_paths);
	}
	else if (IsA(path, AppendPath))
	{
		path = mem_copy(path, sizeof(AppendPath));
		is_possible = adapt_for_each_worker(&((AppendPath *) path)->subpaths);
	}
	else
		return NULL;
	path->parallel_safe = true;
	return is_possible ? path : NULL;
}

Path *
cheapest_input_for_each_worker(const RelOptInfo *rel)
{
	List *paths = NIL;
	ListCell *cell;

	foreach (cell, rel->pathlist)
	{
		Path *path = path_for_each_worker(lfirst(cell));

		if (path)
			paths = lappend(paths, path);
	}
	return cheapest_batch_input(paths);
}

Cost
batch_expression_cost(PlannerInfo *root, List *expressions)
{
	Cost total = 0;
	ListCell *cell;

	foreach (cell, expressions)
	{
		QualCost cost;

		cost_qual_eval_node(&cost, lfirst(cell), root);
		total += expression_suits_batches(lfirst(cell))
					 ? cost.per_tuple * (VECTOR_STEP_COST / cpu_operator_cost)
					 : cost.per_tuple + cpu_tuple_cost;
	}
	return total;
}

Cost
hash_lookup_cost(double bytes)
{
	double limit = (double) get_hash_memory_limit();

	return VECTOR_STEP_COST * (1 + log2(1 + Min(bytes, limit) / CACHED_TABLE_BYTES) / 2 +
							   (bytes > limit ? SPILL_STEPS : 0));
}

Cost
exchange_cost(const Path *input, double rows_received)
{
	return VECTOR_STEP_COST * list_length(input->pathtarget->exprs) *
		   (input->rows * SEND_VALUE_STEPS + rows_received * RECEIVE_VALUE_STEPS);
}

bool
may_stop_early(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return root->tuple_fraction > 0 && !query->hasAggs && !query->groupClause && !query->sortClause;
}

CustomPath *
operator_path_create(const CustomPathMethods *methods, RelOptInfo *rel, PathTarget *target,
					 List *children, List *private)
{
	CustomPath *path = makeNode(CustomPath);
	ListCell *cell;

	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = target;
	path->path.parallel_safe = rel->consider_parallel;
	path->path.parallel_workers = ((Path *) linitial(children))->parallel_workers;
	foreach (cell, children)
	{
		path->path.parallel_safe &= ((Path *) lfirst(cell))->parallel_safe;
#if PG_VERSION_NUM >= 180000
		path->path.disabled_nodes += ((Path *) lfirst(cell))->disabled_nodes;
#endif
	}
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->custom_paths = children;
	path->custom_private = private;
	path->methods = methods;
	return path;
}

void
operator_path_set_costs(CustomPath *path, Cost startup, Cost run)
{
	const PathTarget *target = path->path.pathtarget;

	path->path.startup_cost = startup + target->cost.startup;
	path->path.total_cost =
		path->path.startup_cost + run + path->path.rows * tuple_output_cost(target);
}

static Cost
clause_cost(PlannerInfo *root, Node *clause)
{
	QualCost cost;

	cost_qual_eval_node(&cost, clause, root);
	return cost.per_tuple;
}

List *
clauses_by_cost(PlannerInfo *root, List *clauses)
{
	List *sorted = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		int place = list_length(sorted);

		while (place > 0 &&
			   clause_cost(root, list_nth(sorted, place - 1)) > clause_cost(root, lfirst(cell)))
			place--;
		sorted = list_insert_nth(sorted, place, lfirst(cell));
	}
	return sorted;
}

CustomScan *
operator_plan_create(PlannerInfo *root, const CustomScanMethods *methods, List *tlist,
					 List *outputs, List *conditions, List *other_expressions, List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	List *filter = NIL;
	ListCell *cell;

	foreach (cell, clauses_by_cost(root, conditions))
	{
		if (plan->scan.plan.qual == NIL && expression_suits_batches(lfirst(cell)))
			filter = lappend(filter, lfirst(cell));
		else
			plan->scan.plan.qual = lappend(plan->scan.plan.qual, lfirst(cell));
	}
	foreach (cell, outputs)
		plan->custom_scan_tlist =
			lappend(plan->custom_scan_tlist,
					makeTargetEntry(copyObject(lfirst(cell)),
									(AttrNumber) (foreach_current_index(cell) + 1), NULL, false));
	plan->scan.plan.targetlist = tlist;
	plan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	plan->custom_plans = children;
	plan->custom_exprs = lcons(filter, other_expressions);
	plan->methods = methods;
	return plan;
}
