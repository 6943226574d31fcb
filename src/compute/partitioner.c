/*
 * partitioner.c
 *	  Rows divided by the hash of their key, as blocks of bytes that the caller stores.
 *
 * A block is a series of chunks: rows that one batch sent to that partition.
 * Reading joins chunks into full batches again.
 */
#include "compute/partitioner.h"

#include "base/bounds.h"
#include "base/error.h"
#include "compute/column_store.h"
#include "compute/row_loops.h"
#include "compute/spill_format.h"

#define MIN_BLOCK_BYTES ((size_t) 512)
#define MAX_BLOCK_BYTES ((size_t) (16 * KIB))

/* A batch may hold one copy of a long value for all its rows, but a chunk has one for each. */
#define CHUNK_COLUMN_BYTES ((size_t) MIB)

/* Chunks are joined into a batch only up to this size. */
#define BATCH_BYTES ((size_t) (256 * KIB))

struct Partitioner
{
	Partitioning partitioning;
	Arena *arena;
	size_t block_bytes;
	ByteBuffer blocks[PARTITION_COUNT]; /* those that are being filled */
};

typedef struct BlockReader
{
	BatchReader reader;
	BlockSource source;
	void *arg;
	ByteCursor rest; /* of the current block */
	Vector **columns;
} BlockReader;

Partitioner *
partitioner_create(const Partitioning *partitioning)
{
	Partitioner *partitioner = mem_new(Partitioner);

	/* A buffer may be twice its block. */
	size_t affordable = partitioning->memory_limit / PARTITION_COUNT / 2;

	partitioner->partitioning = *partitioning;
	partitioner->arena = arena_current();
	partitioner->block_bytes = LESSER(GREATER(affordable, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES);
	for (int i = 0; i < PARTITION_COUNT; i++)
		partitioner->blocks[i] = buffer_create(0);
	return partitioner;
}

static void
store_block(Partitioner *partitioner, int partition)
{
	ByteBuffer *block = &partitioner->blocks[partition];
	Arena *caller = arena_switch(partitioner->arena);

	partitioner->partitioning.store(partitioner->partitioning.arg, partition, buffer_bytes(block));
	block->length = 0;

	/* Every buffer would otherwise stay as large as the largest value that passed through it. */
	if (block->capacity > 4 * partitioner->block_bytes)
	{
		mem_free(block->data);
		*block = buffer_create(0);
	}
	arena_switch(caller);
}

static Selection
without_first(Selection rows, int count)
{
	int left = rows.count - count;

	if (rows.rows)
		return (Selection){rows.rows + count, left};

	uint16_t *rest = scratch_array(uint16_t, left);

	for (int i = 0; i < left; i++)
		rest[i] = (uint16_t) (count + i);
	return (Selection){rest, left};
}

static void
add_chunks(Partitioner *partitioner, int partition, const Vector *const *vectors, Selection rows)
{
	const DataType *row_type = partitioner->partitioning.row_type;
	ByteBuffer *block = &partitioner->blocks[partition];

	while (rows.count > 0)
	{
		int count = chunk_fitting_rows(row_type, vectors, rows, CHUNK_COLUMN_BYTES);

		check_interrupts();
		chunk_write(row_type, vectors, (Selection){rows.rows, count}, block);
		if (block->length >= partitioner->block_bytes)
			store_block(partitioner, partition);
		rows = without_first(rows, count);
	}
}

void
partitioner_add(Partitioner *partitioner, const Vector *const *vectors, Selection rows)
{
	const Partitioning *partitioning = &partitioner->partitioning;

	if (partitioning->keys.count == 0)
	{
		add_chunks(partitioner, 0, vectors, rows);
		return;
	}

	uint64_t *hashes = scratch_array(uint64_t, rows.count);
	uint16_t *sorted = scratch_array(uint16_t, rows.count);
	int counts[PARTITION_COUNT] = {0};
	int ends[PARTITION_COUNT];

	keys_hash(partitioning->keys, vectors, rows, partitioning->seed, hashes);
	for (int i = 0; i < rows.count; i++)
		counts[hashes[i] % PARTITION_COUNT]++;
	for (int i = 0, start = 0; i < PARTITION_COUNT; start += counts[i++])
		ends[i] = start;
	for (int i = 0; i < rows.count; i++)
		sorted[ends[hashes[i] % PARTITION_COUNT]++] = (uint16_t) selection_row(rows, i);
	for (int i = 0; i < PARTITION_COUNT; i++)
		add_chunks(partitioner, i, vectors, (Selection){sorted + ends[i] - counts[i], counts[i]});
}

int64_t
partitioner_add_all(Partitioner *partitioner, BatchReader *reader)
{
	int64_t nrows = 0;

	while (batch_next(reader))
	{
		const Vector *const *vectors = batch_all_columns(reader);
		Arena *caller = arena_switch(reader->batch_arena);

		partitioner_add(partitioner, vectors, reader->selection);
		nrows += reader->selection.count;
		arena_switch(caller);
	}
	return nrows;
}

void
partitioner_finish(Partitioner *partitioner)
{
	for (int i = 0; i < PARTITION_COUNT; i++)
	{
		if (partitioner->blocks[i].length > 0)
			store_block(partitioner, i);
		mem_free(partitioner->blocks[i].data);
		partitioner->blocks[i] = (ByteBuffer){0};
	}
}

int
partitioner_choose(const Partitioner *partitioner, const Vector *const *vectors, int row)
{
	uint64_t hash;

	keys_hash(partitioner->partitioning.keys, vectors, (Selection){&(uint16_t){(uint16_t) row}, 1},
			  partitioner->partitioning.seed, &hash);
	return (int) (hash % PARTITION_COUNT);
}

static bool
has_chunk(BlockReader *self)
{
	if (cursor_remaining(&self->rest) == 0)
		self->rest = cursor_over(self->source(self->arg));
	return cursor_remaining(&self->rest) > 0;
}

static bool
advance_blocks(BatchReader *reader)
{
	BlockReader *self = (BlockReader *) reader;
	ChunkBatch batch = {.columns = mem_new_array(Vector *, reader->row_type->nfields)};
	size_t size = 0;

	while (size < BATCH_BYTES && has_chunk(self))
	{
		size_t before = cursor_remaining(&self->rest);

		if (!chunk_read(reader->row_type, &self->rest, &batch))
			break;
		size += before - cursor_remaining(&self->rest);
	}
	self->columns = batch.columns;
	reader->position += reader->nrows;
	reader->nrows = batch.nrows;
	return batch.nrows > 0;
}

static const Vector *
block_column(BatchReader *reader, int column)
{
	return ((BlockReader *) reader)->columns[column];
}

BatchReader *
blocks_open(const DataType *row_type, BlockSource source, void *arg)
{
	static const BatchReaderOps ops = {advance_blocks, block_column};
	BlockReader *self = mem_new(BlockReader);

	batch_reader_init(&self->reader, &ops, row_type);
	self->source = source;
	self->arg = arg;
	return &self->reader;
}
