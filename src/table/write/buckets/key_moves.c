/*
 * key_moves.c
 *	  Keys that move between partitions: Paimon's cross-partition upsert.
 *
 * A key stays in its bucket while its partition stays the same.  Otherwise the
 * merge engine decides.  Deduplicate deletes the old row and inserts the new one,
 * first-row drops the new one, and the others merge it into the old partition.
 */
#include "table/write/buckets/key_moves.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "table/live_files.h"
#include "table/write/buckets/bucket_sizes.h"
#include "table/write/buckets/key_set.h"

typedef struct Partition
{
	Bytes bytes;
	const Value *values; /* NULL until they are needed */
	BucketSizes *sizes;
	BucketRows *last_used;
} Partition;

/* Where a key is.  It is in several places only if another writer has forgotten it. */
typedef struct Location
{
	Partition *partition; /* NULL if the key is nowhere */
	int bucket;
	bool is_deleted;
	struct Location *next;
} Location;

typedef struct Mover
{
	const WriteLayout *layout;
	RowBuffer *buffer;
	const int *partition_columns;
	HashMap *partitions;
	Location *locations; /* by the key's number */
	BucketRowsList buckets;
	Arena *row_arena;
} Mover;

static Partition *
find_partition(Mover *mover, Bytes bytes)
{
	void **slot = hash_map_slot(mover->partitions, bytes);

	if (!*slot)
	{
		Partition added = {.bytes = bytes_copy(bytes),
						   .sizes = bucket_sizes_create(mover->layout->version->schema)};

		*slot = mem_copy(&added, sizeof(added));
	}
	return *slot;
}

/* It counts records.  A key with several counts too often, which only fills buckets early. */
static void
count_stored_keys(Mover *mover, const TableVersion *view)
{
	BucketList buckets = version_live_files(view, NULL, NULL);

	for (int i = 0; i < buckets.count; i++)
	{
		const BucketFiles *bucket = buckets.items[i];
		const Partition *partition = hash_map_get(mover->partitions, bucket->partition);

		check_interrupts();
		if (!partition || bucket->bucket < 0 || bucket->bucket > MAX_DYNAMIC_BUCKET)
			continue;
		for (int j = 0; j < bucket->nfiles; j++)
			bucket_sizes_add(partition->sizes, bucket->bucket,
							 GREATER(bucket->files[j]->row_count, 0));
	}
}

static void
note_locations(void *arg, const KeyMatches *matches)
{
	Mover *mover = arg;
	Partition *partition = find_partition(mover, matches->bucket->partition);

	for (int i = 0; i < matches->reader->selection.count; i++)
	{
		Location *location = &mover->locations[matches->numbers[i]];

		*location =
			(Location){partition, matches->bucket->bucket,
					   .next = location->partition ? mem_copy(location, sizeof(Location)) : NULL};
	}
}

/* Returns the number of each row's key, by row. */
static const uint32_t *
locate_keys(Mover *mover, const TableVersion *view, RowSpans spans)
{
	KeySet *set = key_set_create(view);
	KeyRows keys = buffered_keys(mover->buffer, key_set_type(set), NULL, 0);
	const Vector **slices = mem_new_array(const Vector *, keys.type->nfields);
	uint32_t *numbers = mem_new_array(uint32_t, mover->buffer->nrows);

	for (const RowSpan *span = spans.items; span < spans.items + spans.count; span++)
	{
		for (int row = span->start; row < span->end; row += BATCH_ROWS)
		{
			for (int i = 0; i < keys.type->nfields; i++)
				slices[i] = vector_slice(keys.columns[i], row);
			key_set_add(set, slices, LESSER(span->end - row, BATCH_ROWS), numbers + row);
		}
	}
	mover->locations = mem_new_array(Location, key_set_count(set));
	key_set_search(set, view, keys.type, note_locations, mover);
	return numbers;
}

static void
put_row(Mover *mover, const Location *location, int row)
{
	Partition *partition = location->partition;

	if (!partition->last_used || partition->last_used->bucket != location->bucket)
		partition->last_used =
			bucket_rows_find(&mover->buckets, partition->bytes, location->bucket);

	BucketRows *target = partition->last_used;

	*array_push(target->rows, target->nrows) = row;
}

/* Puts a copy of the row, with that kind, in another partition than its own. */
static void
put_copy(Mover *mover, const Location *location, int row, RowKind kind)
{
	const TableSchema *schema = mover->layout->version->schema;
	Partition *partition = location->partition;

	if (!partition->values)
		partition->values = binary_row_decode(partition->bytes, schema->partition_type).items;

	Arena *caller = arena_switch(mover->row_arena);
	Value *values = mem_new_array(Value, schema->row_type->nfields);

	for (int i = 0; i < schema->row_type->nfields; i++)
		values[i] = vector_get(mover->buffer->columns[i], row);
	for (int i = 0; i < schema->partition_type->nfields; i++)
		values[mover->partition_columns[i]] = partition->values[i];
	row_buffer_borrow(mover->buffer, kind, values);
	arena_switch(caller);
	arena_reset(mover->row_arena);
	put_row(mover, location, mover->buffer->nrows - 1);
}

static void
delete_elsewhere(Mover *mover, const Location *locations, const Location *kept, int row)
{
	for (const Location *old = locations; old && old->partition; old = old->next)
	{
		if (old == kept || old->is_deleted)
			continue;
		if (mover->layout->rules.ignore_delete)
			fail_with(FAIL_UNSUPPORTED, "The row in the old partition could not be deleted.", NULL,
					  "cannot move a key to another partition of Paimon table \"%s\", which has "
					  "option \"ignore-delete\"",
					  version_label(mover->layout->version));
		put_copy(mover, old, row, ROW_DELETE);
	}
}

/* Whether the record leaves its key without a row, and so free to go to any partition. */
static bool
deletes_row(const RowBuffer *buffer, int row)
{
	RowKind kind = row_buffer_kind(buffer, row);

	if (buffer->rules->read.engine == ENGINE_DEDUPLICATE)
		return row_kind_retracts(kind);
	return (kind == ROW_DELETE && buffer->rules->removes_on_delete) ||
		   row_buffer_is_removal(buffer, row);
}

static void
place_row(Mover *mover, int row, Partition *partition, uint32_t key)
{
	EngineKind engine = mover->layout->rules.engine;
	Location *location = &mover->locations[key];
	const Location *here = location->partition == partition ? location : location->next;

	while (here && here->partition != partition)
		here = here->next;
	if (engine == ENGINE_DEDUPLICATE)
		delete_elsewhere(mover, location, here, row);
	else if (!here && location->partition && !location->is_deleted)
	{
		if (engine != ENGINE_FIRST_ROW)
			put_copy(mover, location, row, row_buffer_kind(mover->buffer, row));
		location->is_deleted = deletes_row(mover->buffer, row);
		return;
	}

	int bucket = here ? here->bucket : bucket_sizes_choose(partition->sizes, key);

	if (!here)
		bucket_sizes_add(partition->sizes, bucket, 1);
	*location = (Location){partition, bucket, .is_deleted = deletes_row(mover->buffer, row)};
	put_row(mover, location, row);
}

BucketRowsList
distribute_moving_keys(const TableVersion *view, RowBuffer *buffer, RowSpans spans,
					   PartitionRowsList partitions)
{
	const TableSchema *schema = buffer->layout->version->schema;
	Partition **partition_of = mem_alloc(buffer->nrows * sizeof(Partition *));
	Mover mover = {
		.layout = buffer->layout,
		.buffer = buffer,
		.partition_columns = type_positions(schema->partition_type, schema->row_type),
		.partitions = hash_map_create(),
		.row_arena = arena_create("paimon moved row"),
	};

	for (int i = 0; i < partitions.count; i++)
	{
		Partition *partition = find_partition(&mover, partitions.items[i]->partition);

		for (int j = 0; j < partitions.items[i]->count; j++)
			partition_of[partitions.items[i]->rows[j]] = partition;
	}
	count_stored_keys(&mover, view);

	const uint32_t *keys = locate_keys(&mover, view, spans);

	for (const RowSpan *span = spans.items; span < spans.items + spans.count; span++)
	{
		for (int row = span->start; row < span->end; row++)
		{
			check_interrupts_at(row);
			place_row(&mover, row, partition_of[row], keys[row]);
		}
	}
	return mover.buckets;
}
