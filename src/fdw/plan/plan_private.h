/*
 * plan_private.h
 *	  What the planner hands to the executor in each kind of plan node.
 */
#ifndef PAIMON_PLAN_PRIVATE_H
#define PAIMON_PLAN_PRIVATE_H

/* The elements of a ForeignScan's fdw_private. Its fdw_exprs are the clauses tested on batches. */
enum ScanPrivate
{
	SCAN_ATTNUMS, /* an IntList of the attributes to read */
	SCAN_USER, /* an OidList of one: whose mapping to use, or InvalidOid for the current user's */
	SCAN_IS_WHOLE, /* a Boolean: each process that runs it reads all of the splits */
};

/* The elements of a CustomScan's custom_exprs, each a list. Only a join has more than the first. */
enum OperatorExprs
{
	EXPRS_FILTER, /* clauses on its result, which are tested on batches before the plan's qual */
	EXPRS_PROBE_KEYS,
	EXPRS_BUILD_KEYS,
	EXPRS_CONDITION, /* what else a pair must satisfy to match */
};

/* A join's children are its probe and build sides, and its custom_scan_tlist their outputs. */
enum JoinPrivate
{
	JOIN_OUTPUT,	/* an Integer: a sum of JoinOutput */
	JOIN_OPERATORS, /* an OidList: each key's equality */
	JOIN_COLLATIONS,
	JOIN_BUILD_IS_PARTIAL, /* a Boolean: each process reads only a share of the build side */
};

/*
 * An aggregate's custom_scan_tlist has the shown columns, then the calls of
 * GROUPING, and then the Aggrefs. The shown columns are the keys and whatever
 * depends on them. They are also the first of its child's outputs.
 */
enum AggregatePrivate
{
	AGGREGATE_IS_PARTIAL, /* a Boolean: it returns states, and may return a group many times */
	AGGREGATE_OPERATORS,  /* an OidList: each key's equality */
	AGGREGATE_SETS,		  /* for each grouping set, an IntList of keys; there is one set at least */
	AGGREGATE_GROUPINGS,  /* for each call of GROUPING, an IntList of keys */
	AGGREGATE_ARGUMENTS,  /* an IntList: the child's output that each Aggref takes, or -1 */
};

/* A top-N's custom_scan_tlist is its child's output. */
enum TopNPrivate
{
	TOP_N_COUNT,	  /* an Integer */
	TOP_N_KEEPS_TIES, /* a Boolean */
	TOP_N_COLUMNS,	  /* an IntList: each sort key's place in that output */
	TOP_N_CLAUSES,	  /* the SortGroupClauses */
};

#endif /* PAIMON_PLAN_PRIVATE_H */
