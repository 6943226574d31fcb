/*
 * monotonic.h
 *	  Functions of a column that keep its order, such as at::date, so that a range of
 *	  their results is a range of the column.
 */
#ifndef PAIMON_MONOTONIC_H
#define PAIMON_MONOTONIC_H

#include "nodes/primnodes.h"

/*
 * The Var, if the node is one or more such functions of it; else NULL. The order
 * may be broken only within a day of a change of the session's clocks.
 */
extern const Var *monotonic_argument(const Node *node);

/* Their result for a value of the Var. No time from the year 2 to 9998 raises an error. */
extern Datum monotonic_apply(const Node *node, Datum value);

#endif /* PAIMON_MONOTONIC_H */
