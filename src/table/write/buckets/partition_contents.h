/*
 * partition_contents.h
 *	  A table version's data files and hash indexes, by partition.
 */
#ifndef PAIMON_PARTITION_CONTENTS_H
#define PAIMON_PARTITION_CONTENTS_H

#include "spec/index_manifest.h"
#include "table/partition_set.h"

typedef struct PartitionContents
{
	const TableVersion *version;
	Bytes partition;
	BucketList buckets;
	IndexFileList hash_indexes;
} PartitionContents;

/* To be made without its map, which is filled in, in the current arena, when first used. */
typedef struct TableContents
{
	const TableVersion *version;
	const PartitionSet *wanted; /* the only ones that will be asked for; or NULL */
	HashMap *partitions;
} TableContents;

/* What is committed.  A partition that does not exist is empty. */
extern const PartitionContents *partition_contents(TableContents *table, Bytes partition);

/* The columns with which the transaction began, over the snapshot that is now the latest. */
extern TableVersion *version_at_latest(const TableVersion *start);

#endif /* PAIMON_PARTITION_CONTENTS_H */
