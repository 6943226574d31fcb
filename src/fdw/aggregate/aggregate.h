/*
 * aggregate.h
 *	  Aggregation on column batches, as a ForeignScan of an upper relation.
 *
 * The node returns partial states, and the server's Finalize Aggregate merges
 * them.  That gives the server's own result types, scales and HAVING, lets us
 * bound memory by returning groups early, and serves parallel plans as it is.
 *
 * Its fdw_scan_tlist has the key columns first, and then the partial Aggrefs.
 */
#ifndef PAIMON_AGGREGATE_H
#define PAIMON_AGGREGATE_H

#include "foreign/fdwapi.h"

/* The elements of fdw_private's PRIVATE_AGGREGATION. */
enum AggregationPrivate
{
	AGGREGATION_CLAUSES, /* all the conditions on the table */
	AGGREGATION_PERIODS, /* an IntList: for each key, GroupKey's period */
	AGGREGATION_OUTPUTS, /* the expressions of fdw_scan_tlist */
};

extern void fdw_get_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
								RelOptInfo *output, void *extra);
extern ForeignScan *aggregate_get_plan(ForeignPath *path, List *tlist);

extern void aggregate_begin(ForeignScanState *node);
extern TupleTableSlot *aggregate_iterate(ForeignScanState *node);
extern void aggregate_restart(ForeignScanState *node);

#endif /* PAIMON_AGGREGATE_H */
