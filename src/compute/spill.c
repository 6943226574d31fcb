/*
 * spill.c
 *	  Rows that do not fit in memory, divided by the hash of their key.
 *
 * A partition is a list of blocks in the file, and a block is a series of
 * chunks: the rows that one batch sent there. Reading joins chunks into full
 * batches again.
 */
#include "compute/spill.h"

#include "base/bounds.h"
#include "compute/column_store.h"
#include "compute/row_loops.h"
#include "compute/spill_format.h"

#define MIN_BLOCK_BYTES ((size_t) 512)
#define MAX_BLOCK_BYTES ((size_t) (16 * KIB))

/* Chunks are joined into a batch only up to this size. */
#define BATCH_BYTES ((size_t) (256 * KIB))

typedef struct Block
{
	int64_t offset;
	size_t length;
} Block;

typedef struct Partition
{
	ByteBuffer buffer; /* the block that is being filled */
	Block *blocks;
	int nblocks;
	int64_t size;
} Partition;

struct Partitions
{
	Arena *arena;
	Workspace *workspace;
	ChunkFormat *format;
	const DataType *row_type;
	KeyList keys;
	int depth;
	size_t block_bytes;
	Partition items[PARTITION_COUNT];
};

typedef struct PartitionReader
{
	BatchReader reader;
	const Partitions *partitions;
	const Partition *partition;
	int next_block;
	ByteBuffer block;
	ByteCursor rest; /* of that block */
	Vector **columns;
} PartitionReader;

bool
workspace_is_full(Workspace *workspace, Arena *arena, int share)
{
	size_t size = arena_size(arena);

	workspace->peak_memory = GREATER(workspace->peak_memory, size);

	/* The arrays of a table grow by doubling, so stop short of the limit. */
	return size > LESSER(workspace->memory_limit / share, (size_t) MAX_ALLOCATION) / 3 * 2;
}

void
workspace_clear(Workspace *workspace)
{
	if (workspace->file)
		temp_file_close(workspace->file);
	mem_free(workspace->file);
	workspace->file = NULL;
}

Partitions *
partitions_create(Workspace *workspace, const DataType *row_type, KeyList keys, int depth,
				  int share)
{
	Partitions *partitions = mem_new(Partitions);

	/* The buffers have the third that the table left, and each may be twice its block. */
	size_t affordable = workspace->memory_limit / share / 3 / PARTITION_COUNT / 2;

	partitions->arena = arena_current();
	partitions->workspace = workspace;
	partitions->format = chunk_format_create(row_type);
	partitions->row_type = row_type;
	partitions->keys = keys;
	partitions->depth = depth;
	partitions->block_bytes = LESSER(GREATER(affordable, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES);
	for (int i = 0; i < PARTITION_COUNT; i++)
		partitions->items[i].buffer = buffer_create(0);
	return partitions;
}

static void
write_block(Partitions *partitions, Partition *partition)
{
	Workspace *workspace = partitions->workspace;
	Bytes bytes = buffer_bytes(&partition->buffer);
	Arena *caller = arena_switch(workspace->arena);

	if (!workspace->file)
		workspace->file = temp_file_create();
	arena_switch(partitions->arena);
	*array_push(partition->blocks, partition->nblocks) =
		(Block){temp_file_append(workspace->file, bytes), bytes.length};
	partition->size += (int64_t) bytes.length;
	workspace->spilled_bytes += (int64_t) bytes.length;
	partition->buffer.length = 0;

	/* Every buffer would otherwise stay as large as the largest value that passed through it. */
	if (partition->buffer.capacity > 4 * partitions->block_bytes)
	{
		mem_free(partition->buffer.data);
		partition->buffer = buffer_create(0);
	}
	arena_switch(caller);
}

void
partitions_add(Partitions *partitions, const Vector *const *vectors, Selection rows)
{
	uint64_t *hashes = scratch_array(uint64_t, rows.count);
	uint16_t *sorted = scratch_array(uint16_t, rows.count);
	int counts[PARTITION_COUNT] = {0};
	int ends[PARTITION_COUNT];

	keys_hash(partitions->keys, vectors, rows, partitions->depth, hashes);
	for (int i = 0; i < rows.count; i++)
		counts[hashes[i] % PARTITION_COUNT]++;
	for (int i = 0, start = 0; i < PARTITION_COUNT; start += counts[i++])
		ends[i] = start;
	for (int i = 0; i < rows.count; i++)
		sorted[ends[hashes[i] % PARTITION_COUNT]++] = (uint16_t) selection_row(rows, i);

	for (int i = 0; i < PARTITION_COUNT; i++)
	{
		Partition *partition = &partitions->items[i];

		if (counts[i] > 0)
			chunk_write(partitions->format, vectors,
						(Selection){sorted + ends[i] - counts[i], counts[i]}, &partition->buffer);
		if (partition->buffer.length >= partitions->block_bytes)
			write_block(partitions, partition);
	}
}

void
partitions_add_all(Partitions *partitions, BatchReader *reader)
{
	while (batch_next(reader))
	{
		const Vector *const *vectors = batch_all_columns(reader);
		Arena *caller = arena_switch(reader->batch_arena);

		partitions_add(partitions, vectors, reader->selection);
		arena_switch(caller);
	}
}

void
partitions_finish(Partitions *partitions)
{
	for (int i = 0; i < PARTITION_COUNT; i++)
	{
		Partition *partition = &partitions->items[i];

		if (partition->buffer.length > 0)
			write_block(partitions, partition);
		mem_free(partition->buffer.data);
		partition->buffer = (ByteBuffer){0};
	}
}

int64_t
partition_size(const Partitions *partitions, int partition)
{
	return partitions->items[partition].size;
}

bool
partition_is_only(const Partitions *partitions, int partition)
{
	for (int i = 0; i < PARTITION_COUNT; i++)
	{
		if (i != partition && partitions->items[i].size > 0)
			return false;
	}
	return true;
}

int
partition_of(const Partitions *partitions, const Vector *const *vectors, int row)
{
	uint64_t hash;

	keys_hash(partitions->keys, vectors, (Selection){&(uint16_t){(uint16_t) row}, 1},
			  partitions->depth, &hash);
	return (int) (hash % PARTITION_COUNT);
}

/* False if the partition has no more chunks. */
static bool
load_chunks(PartitionReader *self)
{
	if (cursor_remaining(&self->rest) > 0)
		return true;
	if (self->next_block == self->partition->nblocks)
		return false;

	Block block = self->partition->blocks[self->next_block++];

	self->block.length = 0;
	temp_file_read(self->partitions->workspace->file, block.offset,
				   buffer_extend(&self->block, block.length), block.length);
	self->rest = cursor_over(buffer_bytes(&self->block));
	return true;
}

static bool
advance_partition(BatchReader *reader)
{
	PartitionReader *self = (PartitionReader *) reader;
	ChunkBatch batch = {.columns = mem_new_array(Vector *, reader->row_type->nfields)};
	size_t size = 0;

	while (size < BATCH_BYTES && load_chunks(self))
	{
		size_t before = cursor_remaining(&self->rest);

		if (!chunk_read(self->partitions->format, &self->rest, &batch))
			break;
		size += before - cursor_remaining(&self->rest);
	}
	self->columns = batch.columns;
	reader->nrows = batch.nrows;
	return batch.nrows > 0;
}

static const Vector *
partition_column(BatchReader *reader, int column)
{
	return ((PartitionReader *) reader)->columns[column];
}

BatchReader *
partition_open(const Partitions *partitions, int partition)
{
	static const BatchReaderOps ops = {advance_partition, partition_column};
	PartitionReader *self = mem_new(PartitionReader);

	batch_reader_init(&self->reader, &ops, partitions->row_type);
	self->partitions = partitions;
	self->partition = &partitions->items[partition];
	self->block = buffer_create(0);
	return &self->reader;
}
