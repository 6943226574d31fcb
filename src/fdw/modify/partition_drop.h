/*
 * partition_drop.h
 *	  TRUNCATE, and a DELETE of whole partitions.
 */
#ifndef PAIMON_PARTITION_DROP_H
#define PAIMON_PARTITION_DROP_H

#include "base/error.h"
#include "fdw/modify/delete_scan.h"

typedef struct PartitionDrop PartitionDrop;

/*
 * If the statement deletes whole partitions, has the scan drop them and return
 * nothing.  Otherwise returns NULL.  The scan may yet find that it must return its
 * rows, for the sake of other statements or of streaming readers.
 */
extern PartitionDrop *partition_drop_offer(const ModifyTableState *node, const DeleteScan *scan);

/* Says why the rows cannot be deleted one by one.  That is raised if they must be. */
extern void partition_drop_insist(PartitionDrop *drop, const Failure *failure);

extern void truncate_table(Relation relation);

#endif /* PAIMON_PARTITION_DROP_H */
