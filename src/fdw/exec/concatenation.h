/*
 * concatenation.h
 *	  The batches of an Append's children, one child after another.
 */
#ifndef PAIMON_CONCATENATION_H
#define PAIMON_CONCATENATION_H

#include "nodes/execnodes.h"

#include "vector/batch.h"

/* Where the members hold a column in different forms, it is converted to one that suits all. */
extern BatchReader *concatenation_open(PlanState *append, BatchReader **members, int nmembers);

#endif /* PAIMON_CONCATENATION_H */
