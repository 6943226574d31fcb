/*
 * key_moves.h
 *	  Keys that move between partitions: Paimon's cross-partition upsert.
 */
#ifndef PAIMON_KEY_MOVES_H
#define PAIMON_KEY_MOVES_H

#include "table/write/buckets/bucket_rows.h"

/* As assigner_distribute().  The view has the transaction's earlier changes. */
extern BucketRowsList distribute_moving_keys(const TableVersion *view, RowBuffer *buffer,
											 RowSpans spans, PartitionRowsList partitions);

#endif /* PAIMON_KEY_MOVES_H */
