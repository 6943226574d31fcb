/*
 * spill.c
 *	  Rows that do not fit in memory, divided by the hash of their key.
 *
 * A partition is a list of blocks in the workspace's file.
 */
#include "compute/spill.h"

#include "base/bounds.h"
#include "base/buffer.h"

typedef struct Block
{
	int64_t offset;
	size_t length;
} Block;

typedef struct Partition
{
	Block *blocks;
	int nblocks;
	int64_t size;
} Partition;

struct Partitions
{
	Workspace *workspace;
	const DataType *row_type;
	Partitioner *partitioner;
	Partition items[PARTITION_COUNT];
};

typedef struct BlockCursor
{
	const Workspace *workspace;
	const Partition *partition;
	int next_block;
	ByteBuffer block;
} BlockCursor;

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

static void
write_block(void *arg, int index, Bytes bytes)
{
	Partitions *partitions = arg;
	Partition *partition = &partitions->items[index];
	Workspace *workspace = partitions->workspace;
	Arena *caller = arena_switch(workspace->arena);

	if (!workspace->file)
		workspace->file = temp_file_create();
	arena_switch(caller);
	*array_push(partition->blocks, partition->nblocks) =
		(Block){temp_file_append(workspace->file, bytes), bytes.length};
	partition->size += (int64_t) bytes.length;
	workspace->spilled_bytes += (int64_t) bytes.length;
}

Partitions *
partitions_create(Workspace *workspace, const DataType *row_type, KeyList keys, int depth,
				  int share)
{
	Partitions *partitions = mem_new(Partitions);

	partitions->workspace = workspace;
	partitions->row_type = row_type;

	/* The buffers have the third that the table left. */
	partitions->partitioner = partitioner_create(&(Partitioning){
		row_type, keys, depth, workspace->memory_limit / share / 3, write_block, partitions});
	return partitions;
}

void
partitions_add(Partitions *partitions, const Vector *const *vectors, Selection rows)
{
	partitioner_add(partitions->partitioner, vectors, rows);
}

void
partitions_add_all(Partitions *partitions, BatchReader *reader)
{
	partitioner_add_all(partitions->partitioner, reader);
}

void
partitions_finish(Partitions *partitions)
{
	partitioner_finish(partitions->partitioner);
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
	return partitioner_choose(partitions->partitioner, vectors, row);
}

static Bytes
read_block(void *arg)
{
	BlockCursor *cursor = arg;

	cursor->block.length = 0;
	if (cursor->next_block < cursor->partition->nblocks)
	{
		Block block = cursor->partition->blocks[cursor->next_block++];

		temp_file_read(cursor->workspace->file, block.offset,
					   buffer_extend(&cursor->block, block.length), block.length);
	}
	return buffer_bytes(&cursor->block);
}

BatchReader *
partition_open(const Partitions *partitions, int partition)
{
	BlockCursor *cursor = mem_new(BlockCursor);

	*cursor = (BlockCursor){partitions->workspace, &partitions->items[partition],
							.block = buffer_create(0)};
	return blocks_open(partitions->row_type, read_block, cursor);
}
