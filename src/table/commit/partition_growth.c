/*
 * partition_growth.c
 *	  The statistics that a REST catalog is told with each commit.
 */
#include "table/commit/partition_growth.h"

#include "spec/partition.h"

/* The values as the partition's directory spells them. */
static Properties
partition_spec(const TableVersion *version, Bytes partition)
{
	const TableSchema *schema = version->schema;
	const char *rest = partition_paths(schema, partition, version->context.writer_zone).items[0];
	Properties spec = {0};

	for (int i = 0; i < schema->partition_keys.count; i++)
	{
		const char *value = rest + strcspn(rest, "=") + 1;
		size_t length = strcspn(value, "/");

		properties_set(&spec, schema->partition_keys.items[i],
					   percent_decode(string_of_bytes(bytes_of(value, length)), false));
		rest = value + length;
	}
	return spec;
}

void
publication_count_growth(Publication *publication, const TableVersion *version,
						 DataFileList records)
{
	PartitionGrowth *partitions = mem_new_array(PartitionGrowth, records.count);
	HashMap *by_partition = hash_map_create();

	publication->partitions = partitions;
	for (int i = 0; i < records.count; i++)
	{
		const DataFile *file = records.items[i];
		int sign = file->is_deletion ? -1 : 1;
		void **slot = hash_map_slot(by_partition, file->partition);
		PartitionGrowth *growth = *slot;

		if (!growth)
		{
			*slot = growth = &partitions[publication->npartitions++];
			growth->spec = partition_spec(version, file->partition);
		}
		growth->total_buckets = file->total_buckets;
		growth->records += sign * file->row_count;
		growth->bytes += sign * file->size;
		growth->files += sign;
	}
}
