/*
 * postponed_rows.h
 *	  Moving the records of bucket -2 into their partition's real buckets.
 */
#ifndef PAIMON_POSTPONED_ROWS_H
#define PAIMON_POSTPONED_ROWS_H

#include "table/compact/bucket_work.h"
#include "table/compact/compaction_rules.h"

/* The work is on a partition, and its first bucket is the postponed one.  It adds to level 0. */
extern void place_postponed_rows(const CompactionRules *rules, BucketWork *work);

#endif /* PAIMON_POSTPONED_ROWS_H */
