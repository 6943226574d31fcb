/*
 * pushdown_check.h
 *	  What paimon_fdw.require_pushdown demands of a plan.
 */
#ifndef PAIMON_PUSHDOWN_CHECK_H
#define PAIMON_PUSHDOWN_CHECK_H

#include "nodes/execnodes.h"

/*
 * Raises if the server would filter, join or group, tuple by tuple, rows that we
 * have in batches.
 */
extern void pushdown_check(PlanState *plan);

#endif /* PAIMON_PUSHDOWN_CHECK_H */
