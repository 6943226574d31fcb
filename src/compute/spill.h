/*
 * spill.h
 *	  Rows that do not fit in memory, divided by the hash of their key.
 */
#ifndef PAIMON_SPILL_H
#define PAIMON_SPILL_H

#include "base/temp_file.h"
#include "compute/partitioner.h"

/* What one operator may use, and has used. All that it spills goes in one file. */
typedef struct Workspace
{
	size_t memory_limit;
	Arena *arena;	/* which outlives the file */
	TempFile *file; /* NULL until it is needed */
	size_t peak_memory;
	int64_t spilled_bytes;
} Workspace;

/* Whether a table in the arena should stop growing, if it may have one in so many of the bytes. */
extern bool workspace_is_full(Workspace *workspace, Arena *arena, int share);

/* Removes the file. */
extern void workspace_clear(Workspace *workspace);

typedef struct Partitions Partitions;

/* It grows in the current arena. Each depth divides the keys independently of the others. */
extern Partitions *partitions_create(Workspace *workspace, const DataType *row_type, KeyList keys,
									 int depth, int share);

/* There is a vector for each column. Scratch memory is left in the current arena. */
extern void partitions_add(Partitions *partitions, const Vector *const *vectors, Selection rows);

/* Adds all of the reader's remaining rows. */
extern void partitions_add_all(Partitions *partitions, BatchReader *reader);

/* Writes out what is buffered. After that, partitions can be read, any number of times. */
extern void partitions_finish(Partitions *partitions);

extern int64_t partition_size(const Partitions *partitions, int partition); /* in bytes */

/* Whether all the others are empty. */
extern bool partition_is_only(const Partitions *partitions, int partition);

extern BatchReader *partition_open(const Partitions *partitions, int partition);

/* The partition that one row's key belongs in. */
extern int partition_of(const Partitions *partitions, const Vector *const *vectors, int row);

#endif /* PAIMON_SPILL_H */
