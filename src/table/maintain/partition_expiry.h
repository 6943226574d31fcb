/*
 * partition_expiry.h
 *	  Dropping the partitions that are older than a table wants to keep.
 */
#ifndef PAIMON_PARTITION_EXPIRY_H
#define PAIMON_PARTITION_EXPIRY_H

#include "table/version.h"

/* For PartitionExpiry.age_millis. */
#define AGE_FROM_OPTIONS (-1)

typedef struct PartitionExpiry
{
	const TableVersion *version; /* the latest, or one that lately was */
	int64_t age_millis;
	bool is_dry_run;
	bool allows_shared_writes;
} PartitionExpiry;

typedef struct ExpiredPartitions
{
	StringList names; /* as their directories are named */
	int npostponed;	  /* are as old, but beyond "partition.expiration-max-num" */
	int nundated;
	const char *first_undated; /* whose age is unknown; NULL if there is none */
} ExpiredPartitions;

/* Whether the table has partitions, and an option that says how long to keep them. */
extern bool partitions_expire_by_options(const TableSchema *schema);

/* Commits one snapshot, if there is anything to drop.  Only manifests are read. */
extern ExpiredPartitions expire_partitions(const PartitionExpiry *request);

#endif /* PAIMON_PARTITION_EXPIRY_H */
