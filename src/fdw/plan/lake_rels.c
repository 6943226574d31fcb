/*
 * lake_rels.c
 *	  Which parts of a query read Paimon tables. We leave the plans of all others alone.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/text.h"
#include "fdw/plan/estimate.h"
#include "fdw/plan/lake_rels.h"

bool
rel_is_our_table(const RelOptInfo *rel)
{
	return rel->fdw_private && rel->fdwroutine &&
		   rel->fdwroutine->GetForeignRelSize == fdw_get_rel_size;
}

/* NULL if it has not been planned yet, as a recursive one has not for its own reference. */
static PlannerInfo *
cte_root(const PlannerInfo *root, const RangeTblEntry *reference)
{
	ListCell *cte;
	ListCell *plan;

	for (Index level = 0; level < reference->ctelevelsup; level++)
		root = root->parent_root;
	forboth (cte, root->parse->cteList, plan, root->cte_plan_ids)
	{
		if (string_equal(lfirst_node(CommonTableExpr, cte)->ctename, reference->ctename) &&
			lfirst_int(plan) > 0)
			return list_nth(root->glob->subroots, lfirst_int(plan) - 1);
	}
	return NULL;
}

/* Of all the query's relations, if relids is NULL. A CTE may be met many times, even in itself. */
static bool
reads_lake(PlannerInfo *root, Relids relids, List **visited)
{
	check_stack_depth();
	if (!root || list_member_ptr(*visited, root))
		return false;
	*visited = lappend(*visited, root);
	for (int relid = 1; relid < root->simple_rel_array_size; relid++)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		if (!rel ||
			(relids &&
			 !bms_overlap(IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids, relids)))
			continue;
		if (rel_is_our_table(rel) || reads_lake(rel->subroot, NULL, visited) ||
			(rel->rtekind == RTE_CTE &&
			 reads_lake(cte_root(root, root->simple_rte_array[relid]), NULL, visited)))
			return true;
	}
	return false;
}

bool
relids_read_lake(PlannerInfo *root, Relids relids)
{
	List *visited = NIL;
	bool found = relids && reads_lake(root, relids, &visited);

	list_free(visited);
	return found;
}
