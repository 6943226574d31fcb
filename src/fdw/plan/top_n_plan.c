/*
 * top_n_plan.c
 *	  Planning ORDER BY with LIMIT on batches.
 *
 * Our node only drops the rows that cannot be among the first. The server's Sort
 * and Limit stay above it, and have few rows left to work on.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"

#include "fdw/exec/top_n_node.h"
#include "fdw/plan/batch_path.h"
#include "fdw/plan/plan_private.h"
#include "fdw/plan/top_n_plan.h"
#include "fdw/translate/early_evaluation.h"

/* What the node's heap takes for each key of each row that it keeps, besides strings. */
#define BYTES_PER_KEY 64

static Plan *
create_top_n_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
				  List *children)
{
	List *outputs = get_tlist_exprs(((Plan *) linitial(children))->targetlist, true);
	CustomScan *plan =
		operator_plan_create(root, &top_n_node_methods, tlist, outputs, NIL, NIL, children);

	plan->custom_private = path->custom_private;
	return &plan->scan.plan;
}

/* The value of a LIMIT or OFFSET; negative unless it is known to be a count. */
static double
count_of(const Node *clause)
{
	return clause && IsA(clause, Const) && !((const Const *) clause)->constisnull
			   ? (double) DatumGetInt64(((const Const *) clause)->constvalue)
			   : -INFINITY;
}

static int
place_of_key(const PathTarget *target, const SortGroupClause *clause)
{
	for (int i = 0; i < list_length(target->exprs); i++)
	{
		if (get_pathtarget_sortgroupref(target, i) == clause->tleSortGroupRef)
			return i;
	}
	return -1;
}

/* NULL if the node cannot take that input. */
static Path *
make_path(PlannerInfo *root, RelOptInfo *output, Path *input, double count)
{
	static const CustomPathMethods methods = {.CustomName = "Paimon Top-N",
											  .PlanCustomPath = create_top_n_plan};
	const Query *query = root->parse;
	List *columns = NIL;
	ListCell *cell;

	if (!input || !path_has_batches(input) ||
		!expression_suits_batches((Node *) input->pathtarget->exprs) ||
		count * (list_length(query->sortClause) * BYTES_PER_KEY + input->pathtarget->width) >
			(double) Min(get_hash_memory_limit(), MaxAllocSize))
		return NULL;
	foreach (cell, query->sortClause)
		columns = lappend_int(columns, place_of_key(input->pathtarget, lfirst(cell)));
	if (list_member_int(columns, -1))
		return NULL;

	CustomPath *path =
		operator_path_create(&methods, output, input->pathtarget, list_make1(input),
							 list_make4(makeInteger((int) count),
										makeBoolean(query->limitOption == LIMIT_OPTION_WITH_TIES),
										columns, query->sortClause));

	/* So many rows are among the best so far, if they come in random order. */
	path->path.rows = clamp_row_est(Min(count * (1 + log(1 + input->rows / count)), input->rows));
	operator_path_set_costs(path, 0,
							batch_input_cost(input) * UNSKIPPED_SHARE +
								input->rows * VECTOR_STEP_COST +
								path->path.rows * log2(1 + count) * cpu_operator_cost);
	return &path->path;
}

static void
add_sorted(PlannerInfo *root, RelOptInfo *output, Path *path, double count)
{
	PathTarget *target = root->upper_targets[UPPERREL_ORDERED];

	path = (Path *) create_sort_path(root, output, path, root->sort_pathkeys, count);
	add_path(output, path->pathtarget == target
						 ? path
						 : apply_projection_to_path(root, output, path, target));
}

void
add_top_n_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
	const Query *query = root->parse;
	double count =
		count_of(query->limitCount) + (query->limitOffset ? count_of(query->limitOffset) : 0);

	/*
	 * A row that is locked may turn out not to count, and a set function may multiply it.
	 * The columns of a set operation belong to no relation, so a scan tuple cannot name them.
	 */
	if (count < 1 || root->sort_pathkeys == NIL || root->rowMarks != NIL || query->hasTargetSRFs ||
		query->setOperations || !rel_has_batches(input))
		return;

	Path *serial = make_path(root, output, cheapest_batch_input(input->pathlist), count);
	Path *partial =
		output->consider_parallel
			? make_path(root, output, cheapest_batch_input(input->partial_pathlist), count)
			: NULL;

	if (serial)
		add_sorted(root, output, serial, count);
	if (partial)
	{
		double rows = partial->rows * (partial->parallel_workers + 1);

		add_sorted(
			root, output,
			(Path *) create_gather_path(root, output, partial, partial->pathtarget, NULL, &rows),
			count);
	}
}
