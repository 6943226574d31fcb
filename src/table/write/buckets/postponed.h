/*
 * postponed.h
 *	  Tables whose option "bucket" is -2, in which each partition has its own number of buckets.
 */
#ifndef PAIMON_POSTPONED_H
#define PAIMON_POSTPONED_H

#include "table/write/buckets/partition_contents.h"

/* Whether even a batch's rows go to bucket -2, and stay invisible until a compaction. */
extern bool postpones_batches(const TableSchema *schema);

/* 0 if the partition has no real buckets yet. */
extern int stored_bucket_count(const PartitionContents *contents);

/* For a partition that has none yet, and is to get so many rows, in files of so many bytes. */
extern int postponed_bucket_count(const TableSchema *schema, int64_t rows, int64_t bytes);

/* The creation time of the newest file in bucket -2, or INT64_MIN. */
extern int64_t last_postponed_millis(const PartitionContents *contents);

#endif /* PAIMON_POSTPONED_H */
