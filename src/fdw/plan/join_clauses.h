/*
 * join_clauses.h
 *	  A join's clauses, sorted by their part in a hash join on batches.
 */
#ifndef PAIMON_JOIN_CLAUSES_H
#define PAIMON_JOIN_CLAUSES_H

#include "nodes/pathnodes.h"

typedef struct JoinClauses
{
	/* These have an element for each key. */
	List *outer_keys;
	List *inner_keys;
	List *outer_operators; /* with the outer key on the left */
	List *inner_operators;
	List *collations;

	List *key_restrictions;		 /* NIL if there is only a constant key */
	Selectivity key_selectivity; /* the share of all pairs of rows that have equal keys */
	List *condition;			 /* what else a pair must satisfy to match */
	List *filter;				 /* on the rows of the result */
} JoinClauses;

/* False if they do not allow such a join. */
extern bool join_clauses_sort(PlannerInfo *root, const RelOptInfo *join, const RelOptInfo *outer,
							  const RelOptInfo *inner, JoinType type, List *restrictions,
							  JoinClauses *clauses);

#endif /* PAIMON_JOIN_CLAUSES_H */
