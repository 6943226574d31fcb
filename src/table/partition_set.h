/*
 * partition_set.h
 *	  Some of a table's partitions, and finding their files without reading every manifest.
 */
#ifndef PAIMON_PARTITION_SET_H
#define PAIMON_PARTITION_SET_H

#include "table/live_files.h"

/* It is empty when zeroed, and borrows the partitions' bytes. */
typedef struct PartitionSet
{
	Bytes *items;
	int count;
	HashMap *members;
} PartitionSet;

extern void partition_set_add(PartitionSet *set, Bytes partition);
extern void partition_set_add_files(PartitionSet *set, DataFileList files);

/* As version_committed_files(), but it need not give those of other partitions. */
extern BucketList partition_set_committed_files(const PartitionSet *set,
												const TableVersion *version);

#endif /* PAIMON_PARTITION_SET_H */
