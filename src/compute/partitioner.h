/*
 * partitioner.h
 *	  Rows divided by the hash of their key, as blocks of bytes that the caller stores.
 */
#ifndef PAIMON_PARTITIONER_H
#define PAIMON_PARTITIONER_H

#include "compute/key_table.h"
#include "vector/batch.h"

#define PARTITION_COUNT 32

typedef struct Partitioning
{
	const DataType *row_type;
	KeyList keys;		 /* with none, all rows go in partition 0 */
	uint64_t seed;		 /* each divides the keys independently of the others */
	size_t memory_limit; /* for the blocks that are being filled */

	/* Takes a block, which is valid only during the call. */
	void (*store)(void *arg, int partition, Bytes block);
	void *arg;
} Partitioning;

typedef struct Partitioner Partitioner;

/* It grows in the current arena. */
extern Partitioner *partitioner_create(const Partitioning *partitioning);

/* There is a vector for each column. Scratch memory is left in the current arena. */
extern void partitioner_add(Partitioner *partitioner, const Vector *const *vectors, Selection rows);

/* Adds all of the reader's remaining rows, and returns their number. */
extern int64_t partitioner_add_all(Partitioner *partitioner, BatchReader *reader);

/* Stores the blocks that are not yet full. */
extern void partitioner_finish(Partitioner *partitioner);

/* The partition that one row's key belongs in. There must be keys. */
extern int partitioner_choose(const Partitioner *partitioner, const Vector *const *vectors,
							  int row);

/* The next block, which stays valid until the next call; an empty one at the end. */
typedef Bytes (*BlockSource)(void *arg);

/* The rows of some blocks. A batch's position is the number of rows before it. */
extern BatchReader *blocks_open(const DataType *row_type, BlockSource source, void *arg);

#endif /* PAIMON_PARTITIONER_H */
