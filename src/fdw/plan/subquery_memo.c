/*
 * subquery_memo.c
 *	  Remembering the results of a correlated aggregate for the rest of the statement.
 *
 * The rescan cache finds a key's rows quickly, but they would still be aggregated
 * again for each outer row. With few keys, as in "above its country's average",
 * that is quadratic. The server itself memoizes only the inner side of a join.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/typcache.h"

#include "fdw/plan/lake_rels.h"
#include "fdw/plan/subquery_memo.h"

static Param *
parameter_for(const PlannerParamItem *item)
{
	Param *parameter = makeNode(Param);

	parameter->paramkind = PARAM_EXEC;
	parameter->paramid = item->paramId;
	parameter->paramtype = exprType(item->item);
	parameter->paramtypmod = exprTypmod(item->item);
	parameter->paramcollid = exprCollation(item->item);
	parameter->location = -1;
	return parameter;
}

void
memoize_correlated_paths(PlannerInfo *root, RelOptInfo *final)
{
	Query *query = root->parse;
	List *keys = NIL;
	List *operators = NIL;
	ListCell *cell;

	/* A sublink has been planned by now, and can no longer be searched for volatile functions. */
	if (!enable_memoize || !root->parent_root || root->parent_root->plan_params == NIL ||
		!query->hasAggs || query->hasSubLinks || query->cteList != NIL ||
		!relids_read_lake(root, root->all_baserels) || contain_volatile_functions((Node *) query))
		return;

	/* The node forgets everything when any other parameter changes. */
	foreach (cell, root->parent_root->plan_params)
	{
		Param *key = parameter_for(lfirst(cell));
		const TypeCacheEntry *type =
			lookup_type_cache(key->paramtype, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);

		if (!OidIsValid(type->eq_opr) || !OidIsValid(type->hash_proc))
			return;
		keys = lappend(keys, key);
		operators = lappend_oid(operators, type->eq_opr);
	}
	foreach (cell, final->pathlist)
	{
		Path *path = lfirst(cell);

		/* Keys are compared by their bytes, since the subquery might tell 1.0 from 1.00. */
		Path *memo =
			(Path *) create_memoize_path(root, final, path, keys, operators, false, true, 1);

		memo->pathtarget = path->pathtarget;
		lfirst(cell) = memo;
	}
}
