/*
 * bound_restrictions.c
 *	  A foreign partition's bounds, as conditions of the query.
 *
 * Every kind of path then applies them, and skips files by them, as it does
 * with the query's own.
 */
#include "postgres.h"

#include "optimizer/restrictinfo.h"
#include "rewrite/rewriteManip.h"

#include "bridge/partition_bounds.h"
#include "fdw/plan/bound_restrictions.h"

void
restrict_to_partition_bounds(PlannerInfo *root, RelOptInfo *rel, Relation relation)
{
	List *clauses = partition_bound_clauses(relation);
	List *restrictions = NIL;
	ListCell *cell;

	if (clauses == NIL)
		return;
	ChangeVarNodes((Node *) clauses, 1, (int) rel->relid, 0);
	foreach (cell, clauses)
	{
		RestrictInfo *restriction = make_simple_restrictinfo(root, lfirst(cell));

		/* The table often holds nothing else, and its statistics cover only the rows that pass. */
		restriction->norm_selec = 1.0;
		restrictions = lappend(restrictions, restriction);
	}
	rel->baserestrictinfo = list_concat(restrictions, rel->baserestrictinfo);
	rel->baserestrict_min_security = 0;
}
