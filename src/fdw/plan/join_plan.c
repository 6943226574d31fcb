/*
 * join_plan.c
 *	  Planning hash joins on batches.
 *
 * Each side is an ordinary path, with its own privileges, row security and
 * barriers, all of which it applies before the join sees a row. Either may be a
 * local table or a subquery, as long as the other comes in batches.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "compute/hash_join.h"
#include "fdw/exec/join_node.h"
#include "fdw/plan/batch_path.h"
#include "fdw/plan/join_cost.h"
#include "fdw/plan/join_plan.h"
#include "fdw/plan/lake_rels.h"

#define MAX_KEYLESS_BUILD_ROWS 1000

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

static CustomPath *
make_path(PlannerInfo *root, RelOptInfo *join, const JoinClauses *clauses, const JoinWay *way,
		  Path *probe, Path *build)
{
	static const CustomPathMethods methods = {.CustomName = "Paimon Hash Join",
											  .PlanCustomPath = create_join_plan};
	List *private = list_make5(clauses->filter, way->probe_keys, way->build_keys,
							   clauses->condition, join->reltarget->exprs);
	bool build_is_partial = build->parallel_workers > 0;
	CustomPath *path = operator_path_create(
		&methods, join, join->reltarget, list_make2(probe, build),
		lappend(private, list_make4(makeInteger(way->output), way->operators, clauses->collations,
									makeBoolean(build_is_partial))));

	/* Otherwise the processes have no need of each other; see parallel_join.c. */
	path->path.parallel_aware =
		build_is_partial || (probe->parallel_workers > 0 && (way->output & OUTPUT_BUILD_ROWS));
	cost_hash_join(root, path, clauses, way);
	return path;
}

static void
add_way(PlannerInfo *root, RelOptInfo *join, const JoinClauses *clauses, JoinWay way)
{
	Path *probe = cheapest_batch_input(way.probe->pathlist);
	Path *build = cheapest_batch_input(way.build->pathlist);

	/* Without a key, a build side that is too large for memory could not be divided. */
	if (clauses->key_restrictions == NIL &&
		(!path_has_batches(probe) || build->rows > MAX_KEYLESS_BUILD_ROWS))
		return;
	add_path(join, &make_path(root, join, clauses, &way, probe, build)->path);

	probe = join->consider_parallel ? cheapest_batch_input(way.probe->partial_pathlist) : NULL;
	if (!probe)
		return;

	Path *builds[] = {cheapest_input_for_each_worker(way.build),
					  cheapest_batch_input(way.build->partial_pathlist)};

	for (int i = 0; i < COUNT_OF(builds); i++)
	{
		if (builds[i])
			add_partial_path(join, &make_path(root, join, clauses, &way, probe, builds[i])->path);
	}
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

/* The same join, with the sides exchanged. */
static int
mirrored(int output)
{
	return (output & OUTPUT_PAIRS) | (output & OUTPUT_MATCHED_PROBE ? OUTPUT_MATCHED_BUILD : 0) |
		   (output & OUTPUT_UNMATCHED_PROBE ? OUTPUT_UNMATCHED_BUILD : 0) |
		   (output & OUTPUT_UNMATCHED_BUILD ? OUTPUT_UNMATCHED_PROBE : 0);
}

/*
 * A nested loop wins by a hair if the planner expects one outer row, and is quadratic if there
 * are many, which estimates for a lake cannot rule out. A hash join is never much worse, unless
 * the loop looks its keys up in a way that a key filter cannot. Returns whether it removed any.
 */
static bool
remove_nested_loops(PlannerInfo *root, RelOptInfo *join, const JoinWay *reversed)
{
	int count = list_length(join->pathlist);
	ListCell *cell;

	foreach (cell, join->pathlist)
	{
		const JoinPath *loop = lfirst(cell);

		if (IsA(loop, NestPath) && !loop->path.param_info &&
			loop->innerjoinpath->parent == reversed->probe &&
			(!loop->innerjoinpath->param_info || key_filter_serves_as_lookup(root, reversed)))
			join->pathlist = foreach_delete_current(join->pathlist, cell);
	}
	return list_length(join->pathlist) < count;
}

void
add_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, const JoinPathExtraData *extra)
{
	JoinClauses clauses;
	int output = output_of(type);

	/* A row that is locked or changed may have to be rechecked, which takes the server's joins. */
	if (!enable_hashjoin || output == 0 || join->reloptkind != RELOPT_JOINREL ||
		root->rowMarks != NIL ||
		(root->parse->commandType != CMD_SELECT && root->parse->commandType != CMD_INSERT) ||
		!bms_is_empty(join->lateral_relids) || !relids_read_lake(root, join->relids) ||
		!cheapest_batch_input(outer->pathlist) || !cheapest_batch_input(inner->pathlist) ||
		!only_passes_on_columns(join, outer, inner) ||
		!join_clauses_sort(root, join, outer, inner, type, extra->restrictlist, &clauses))
		return;

	JoinWay straight = {
		outer, inner, output, clauses.outer_keys, clauses.inner_keys, clauses.outer_operators};
	JoinWay reversed = {inner,
						outer,
						mirrored(output),
						clauses.inner_keys,
						clauses.outer_keys,
						clauses.inner_operators};

	bool replaces_loop = clauses.key_restrictions != NIL && !may_stop_early(root) &&
						 remove_nested_loops(root, join, &reversed);

	add_way(root, join, &clauses, straight);

	/* The planner itself offers the other joins both ways round. */
	if (type == JOIN_SEMI || type == JOIN_ANTI || replaces_loop)
		add_way(root, join, &clauses, reversed);
}
