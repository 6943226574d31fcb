/*
 * spill_format.h
 *	  Some rows of a batch as bytes, which only the processes of the same query read again.
 */
#ifndef PAIMON_SPILL_FORMAT_H
#define PAIMON_SPILL_FORMAT_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/slab.h"
#include "vector/vector.h"

/* The batch that chunks are read into. It starts with no rows, and a NULL for each column. */
typedef struct ChunkBatch
{
	Vector **columns;
	int nrows;
	Slab strings;
} ChunkBatch;

/* How many of the first rows keep each column's strings and items within a size; at least one. */
extern int chunk_fitting_rows(const DataType *row_type, const Vector *const *vectors,
							  Selection rows, size_t column_bytes);

extern void chunk_write(const DataType *row_type, const Vector *const *vectors, Selection rows,
						ByteBuffer *out);

/* Adds the next chunk's rows; or, if they need another batch, takes nothing and returns false. */
extern bool chunk_read(const DataType *row_type, ByteCursor *in, ChunkBatch *batch);

#endif /* PAIMON_SPILL_FORMAT_H */
