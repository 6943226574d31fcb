/*
 * subquery_memo.h
 *	  Remembering the results of a correlated aggregate for the rest of the statement.
 */
#ifndef PAIMON_SUBQUERY_MEMO_H
#define PAIMON_SUBQUERY_MEMO_H

#include "nodes/pathnodes.h"

/* Puts the server's Memoize node above the finished paths of such a subquery. */
extern void memoize_correlated_paths(PlannerInfo *root, RelOptInfo *final);

#endif /* PAIMON_SUBQUERY_MEMO_H */
