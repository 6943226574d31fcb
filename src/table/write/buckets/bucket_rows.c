/*
 * bucket_rows.c
 *	  Grouping a buffer's rows by partition and bucket.
 */
#include "table/write/buckets/bucket_rows.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "table/live_files.h"

#define CACHED_BUCKETS 256

KeyRows
buffered_keys(const RowBuffer *buffer, const DataType *type, const int32_t *rows, int count)
{
	const int *positions = type_positions(type, buffer->layout->version->schema->row_type);
	const Vector **columns = mem_new_array(const Vector *, type->nfields);

	for (int i = 0; i < type->nfields; i++)
		columns[i] = buffer->columns[positions[i]];
	return (KeyRows){type, columns, rows, count};
}

static PartitionRows *
find_partition(PartitionRowsList *list, HashMap *by_partition, const KeyRows *key, Arena *scratch)
{
	Arena *caller = arena_switch(scratch);
	Bytes partition = binary_row_encode(key->type, key_rows_get(key, 0));
	void **slot = hash_map_slot(by_partition, partition);

	arena_switch(caller);
	if (!*slot)
	{
		PartitionRows added = {.partition = bytes_copy(partition)};

		*slot = *array_push(list->items, list->count) = mem_copy(&added, sizeof(added));
	}
	arena_reset(scratch);
	check_interrupts();
	return *slot;
}

PartitionRowsList
group_by_partition(const RowBuffer *buffer, RowSpans spans)
{
	Arena *scratch = arena_create("paimon partition key");
	HashMap *by_partition = hash_map_create();
	PartitionRowsList list = {0};
	PartitionRows *target = NULL;
	int32_t row = 0;
	KeyRows key = buffered_keys(buffer, buffer->layout->version->schema->partition_type, &row, 1);

	for (const RowSpan *span = spans.items; span < spans.items + spans.count; span++)
	{
		for (row = span->start; row < span->end; row++)
		{
			if (!target || key.type->nfields > 0)
				target = find_partition(&list, by_partition, &key, scratch);
			*array_push(target->rows, target->count) = row;
		}
	}
	arena_delete(scratch);
	return list;
}

BucketRows *
bucket_rows_find(BucketRowsList *list, Bytes partition, int bucket)
{
	if (!list->by_identity)
		list->by_identity = hash_map_create();

	Bytes identity = bucket_identity(partition, bucket);
	void **slot = hash_map_slot(list->by_identity, identity);

	if (!*slot)
	{
		BucketRows added = {.partition = bytes_copy(partition), .bucket = bucket};

		*slot = *array_push(list->items, list->count) = mem_copy(&added, sizeof(added));
	}
	mem_free((void *) identity.data);
	return *slot;
}

void
group_by_bucket(const PartitionRows *rows, const int32_t *buckets, BucketRowsList *list)
{
	BucketRows *cache[CACHED_BUCKETS] = {0};

	for (int i = 0; i < rows->count; i++)
	{
		BucketRows **cached = &cache[(uint32_t) buckets[i] % CACHED_BUCKETS];

		if (UNLIKELY(!*cached || (*cached)->bucket != buckets[i]))
		{
			check_interrupts();
			*cached = bucket_rows_find(list, rows->partition, buckets[i]);
		}
		*array_push((*cached)->rows, (*cached)->nrows) = rows->rows[i];
	}
}
