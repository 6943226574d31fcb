/*
 * estimate.h
 *	  The size of a relation, and the cost of reading it.
 */
#ifndef PAIMON_ESTIMATE_H
#define PAIMON_ESTIMATE_H

#include "foreign/fdwapi.h"

#include "bridge/binding.h"
#include "fdw/plan/statistics.h"

/* A base relation's fdw_private.  Nothing that it leads to goes into a plan. */
typedef struct RelationInfo
{
	Oid relid;
	Bitmapset *attnums; /* all that the query uses */
	SourceName name;
	const Binding *binding;			/* NULL for a listing, which is not opened for planning */
	RelationStatistics *statistics; /* likewise */

	/* What is left to read, once the conditions that are already known have been applied. */
	double files;
	double bytes;
	double records;
	double merged_records; /* those among them that go through a merge */
} RelationInfo;

extern void fdw_get_rel_size(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* Offers the planner statistics for our tables. */
extern void estimate_install_hook(void);

/* The share of the table's rows that a lookup by equality on the attribute must still decode. */
extern double estimate_share_read(PlannerInfo *root, RelOptInfo *rel, AttrNumber attnum);

/* The cost of opening the relation, and that of reading its batches. */
extern Cost scan_startup_cost(void);
extern Cost scan_read_cost(const RelationInfo *info);

/* Workers that a parallel scan should have, or 0; and by how much they divide its work. */
extern int scan_parallel_workers(RelOptInfo *rel);
extern double scan_parallel_divisor(int nworkers);

#endif /* PAIMON_ESTIMATE_H */
