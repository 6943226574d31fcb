/*
 * bound_restrictions.h
 *	  A foreign partition's bounds, as conditions of the query.
 */
#ifndef PAIMON_BOUND_RESTRICTIONS_H
#define PAIMON_BOUND_RESTRICTIONS_H

#include "nodes/pathnodes.h"
#include "utils/relcache.h"

/* Adds them to the relation's restrictions.  Call it before anything looks at those. */
extern void restrict_to_partition_bounds(PlannerInfo *root, RelOptInfo *rel, Relation relation);

#endif /* PAIMON_BOUND_RESTRICTIONS_H */
