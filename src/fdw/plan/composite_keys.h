/*
 * composite_keys.h
 *	  Estimating joins on several columns at once.
 */
#ifndef PAIMON_COMPOSITE_KEYS_H
#define PAIMON_COMPOSITE_KEYS_H

#include "nodes/pathnodes.h"

/* For one of our tables, once the sizes of all base relations are known. */
extern void suggest_composite_keys(PlannerInfo *root, RelOptInfo *rel);

#endif /* PAIMON_COMPOSITE_KEYS_H */
