/*
 * planner.h
 *	  Planning scans of foreign tables.
 */
#ifndef PAIMON_PLANNER_H
#define PAIMON_PLANNER_H

#include "foreign/fdwapi.h"

#include "fdw/binding.h"

/* A base relation's fdw_private.  Nothing that it leads to goes into a plan. */
typedef struct RelationInfo
{
	Oid relid;
	Bitmapset *attnums; /* all that the query uses */
	SourceName name;
	const Binding *binding; /* NULL for a listing, which is not opened for planning */

	/* What is left to read, once the conditions that are already known have been applied. */
	double files;
	double bytes;
	double records;
	double merged_records; /* those among them that go through a merge */
} RelationInfo;

/* The elements of a ForeignScan's fdw_private. */
enum ScanPrivate
{
	PRIVATE_RELATION,	 /* an OidList: the foreign table, and the user, if not the current one */
	PRIVATE_ATTNUMS,	 /* an IntList of the attributes to read */
	PRIVATE_AGGREGATION, /* only for an aggregation: see aggregate.h */
};

extern void fdw_get_rel_size(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern void fdw_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern ForeignScan *fdw_get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path,
								 List *tlist, List *clauses, Plan *outer_plan);
extern bool fdw_is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte);

/* The first two elements of fdw_private, for a scan of this base relation. */
extern List *scan_private(const RelOptInfo *rel);

/* The cost of opening the relation, and that of reading its batches. */
extern Cost scan_startup_cost(void);
extern Cost scan_read_cost(const RelationInfo *info);

/* The cost for each record of the conditions that are tested row by row. */
extern Cost scan_qual_cost(PlannerInfo *root, RelOptInfo *rel);

/* Workers that a parallel scan should have, or 0; and by how much they divide its work. */
extern int scan_parallel_workers(RelOptInfo *rel);
extern double scan_parallel_divisor(int nworkers);

#endif /* PAIMON_PLANNER_H */
