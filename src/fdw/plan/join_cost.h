/*
 * join_cost.h
 *	  The cost of a hash join on batches.
 */
#ifndef PAIMON_JOIN_COST_H
#define PAIMON_JOIN_COST_H

#include "fdw/plan/join_clauses.h"

/* One way to run a join: which side is built, and what it then returns. */
typedef struct JoinWay
{
	RelOptInfo *probe;
	RelOptInfo *build;
	int output;
	List *probe_keys;
	List *build_keys;
	List *operators;
} JoinWay;

/* Sets the rows and costs of a path that has its children. */
extern void cost_hash_join(PlannerInfo *root, CustomPath *path, const JoinClauses *clauses,
						   const JoinWay *way);

/*
 * Whether the build side's keys spare the probe side as much as looking them up
 * one by one could.
 */
extern bool key_filter_serves_as_lookup(PlannerInfo *root, const JoinWay *way);

#endif /* PAIMON_JOIN_COST_H */
