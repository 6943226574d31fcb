/*
 * partition_drop.h
 *	  TRUNCATE, and a DELETE of whole partitions.
 */
#ifndef PAIMON_PARTITION_DROP_H
#define PAIMON_PARTITION_DROP_H

#include "nodes/execnodes.h"

#include "base/error.h"

typedef struct PartitionDrop PartitionDrop;

/*
 * If the statement deletes whole partitions and nobody needs their rows, has the
 * table's scan drop them and return nothing.  Otherwise returns NULL.  The scan may
 * yet find that it must return its rows, because of what other statements do.
 */
extern PartitionDrop *partition_drop_offer(ModifyTableState *node, ResultRelInfo *result);

/* It is then to raise that failure instead. */
extern void partition_drop_insist(PartitionDrop *drop, const Failure *failure);

extern void truncate_table(Relation relation);

#endif /* PAIMON_PARTITION_DROP_H */
