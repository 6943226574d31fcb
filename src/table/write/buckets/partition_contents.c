/*
 * partition_contents.c
 *	  A table version's data files and hash indexes, by partition.
 */
#include "table/write/buckets/partition_contents.h"

#include "base/error.h"

static PartitionContents *
find_or_add(const TableContents *table, Bytes partition)
{
	void **slot = hash_map_slot(table->partitions, partition);

	if (!*slot)
		*slot = mem_copy(&(PartitionContents){.version = table->version, .partition = partition},
						 sizeof(PartitionContents));
	return *slot;
}

static void
list_contents(TableContents *table)
{
	BucketList buckets = table->wanted
							 ? partition_set_committed_files(table->wanted, table->version)
							 : version_committed_files(table->version);
	IndexFileList indexes = index_manifest_files(version_index_manifest(table->version));

	table->partitions = hash_map_create();
	for (int i = 0; i < buckets.count; i++)
	{
		BucketList *list = &find_or_add(table, buckets.items[i]->partition)->buckets;

		check_interrupts_at(i);
		*array_push(list->items, list->count) = buckets.items[i];
	}
	for (int i = 0; i < indexes.count; i++)
	{
		check_interrupts_at(i);
		if (!string_equal(indexes.items[i]->type, HASH_INDEX))
			continue;

		IndexFileList *list = &find_or_add(table, indexes.items[i]->partition)->hash_indexes;

		*array_push(list->items, list->count) = indexes.items[i];
	}
}

const PartitionContents *
partition_contents(TableContents *table, Bytes partition)
{
	if (!table->partitions)
		list_contents(table);
	return find_or_add(table, partition);
}

TableVersion *
version_at_latest(const TableVersion *start)
{
	return version_at(start, catalog_latest_snapshot(start->table));
}
