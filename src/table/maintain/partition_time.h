/*
 * partition_time.h
 *	  The time that a partition's values stand for.
 */
#ifndef PAIMON_PARTITION_TIME_H
#define PAIMON_PARTITION_TIME_H

#include "base/calendar.h"
#include "spec/schema.h"

typedef struct PartitionClock PartitionClock;

/* By "partition.timestamp-pattern" and "partition.timestamp-formatter", which it may refuse. */
extern const PartitionClock *partition_clock_of(const TableSchema *schema, TimeZone zone);

/* In milliseconds on that zone's wall clock.  False if they name no time, as for a NULL. */
extern bool partition_time(const PartitionClock *clock, Bytes partition, int64_t *millis);

#endif /* PAIMON_PARTITION_TIME_H */
