/*
 * tuple_batches.h
 *	  Any plan's tuples, gathered into batches.
 */
#ifndef PAIMON_TUPLE_BATCHES_H
#define PAIMON_TUPLE_BATCHES_H

#include "nodes/execnodes.h"

#include "vector/batch.h"

extern BatchReader *tuple_batches_open(PlanState *plan);

#endif /* PAIMON_TUPLE_BATCHES_H */
