/*
 * partition_set.c
 *	  Some of a table's partitions, and finding their files without reading every manifest.
 */
#include "table/partition_set.h"

#include "base/error.h"
#include "spec/binary_row.h"

void
partition_set_add(PartitionSet *set, Bytes partition)
{
	if (!set->members)
		set->members = hash_map_create();

	void **slot = hash_map_slot(set->members, partition);

	if (!*slot)
		*array_push(set->items, set->count) = partition;
	*slot = set->members;
}

void
partition_set_add_files(PartitionSet *set, DataFileList files)
{
	for (int i = 0; i < files.count; i++)
	{
		check_interrupts_at(i);
		partition_set_add(set, files.items[i]->partition);
	}
}

/* Accepts the values that the partitions have in one column; or all, if one of them is NULL. */
static const Predicate *
predicate_of_column(const PartitionSet *set, int column, const DataType *type)
{
	Value *values = mem_new_array(Value, set->count);

	for (int i = 0; i < set->count; i++)
	{
		values[i] = binary_row_get(set->items[i], column, type);
		if (values[i].is_null)
			return NULL;
	}
	return predicate_leaf(PREDICATE_IN, column, type, values, set->count);
}

BucketList
partition_set_committed_files(const PartitionSet *set, const TableVersion *version)
{
	const DataType *type = version->schema->partition_type;
	const Predicate *predicate = NULL;
	TableVersion committed = *version;

	if (set->count == 0)
		return (BucketList){0};
	for (int i = 0; i < type->nfields; i++)
		predicate = predicate_combine(PREDICATE_AND, predicate,
									  predicate_of_column(set, i, type->fields[i].type));
	committed.pending = (DataFileList){0};
	committed.removed = NULL;
	return version_live_files(&committed, type, predicate);
}
