/*
 * plan_private.h
 *	  What the planner hands to the executor in a plan node.
 */
#ifndef PAIMON_PLAN_PRIVATE_H
#define PAIMON_PLAN_PRIVATE_H

/* The elements of a ForeignScan's fdw_private. */
enum ScanPrivate
{
	PRIVATE_RELATION,	 /* an OidList: the foreign table, and the user, if not the current one */
	PRIVATE_ATTNUMS,	 /* an IntList of the attributes to read */
	PRIVATE_AGGREGATION, /* only for an aggregation */
};

/* The elements of fdw_private's PRIVATE_AGGREGATION. */
enum AggregationPrivate
{
	AGGREGATION_CLAUSES, /* all the conditions on the table */
	AGGREGATION_PERIODS, /* an IntList: for each key, GroupKey's period */
	AGGREGATION_OUTPUTS, /* the expressions of fdw_scan_tlist */
};

#endif /* PAIMON_PLAN_PRIVATE_H */
