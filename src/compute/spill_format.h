/*
 * spill_format.h
 *	  Some rows of a batch as bytes, which only this process reads again.
 */
#ifndef PAIMON_SPILL_FORMAT_H
#define PAIMON_SPILL_FORMAT_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/slab.h"
#include "vector/vector.h"

typedef struct ChunkFormat ChunkFormat;

/* The batch that chunks are read into. It starts with no rows, and a NULL for each column. */
typedef struct ChunkBatch
{
	Vector **columns;
	int nrows;
	Slab strings;
} ChunkBatch;

/* It grows in the current arena. */
extern ChunkFormat *chunk_format_create(const DataType *row_type);

extern void chunk_write(ChunkFormat *format, const Vector *const *vectors, Selection rows,
						ByteBuffer *out);

/* Adds the next chunk's rows; or, if they need another batch, takes nothing and returns false. */
extern bool chunk_read(const ChunkFormat *format, ByteCursor *in, ChunkBatch *batch);

#endif /* PAIMON_SPILL_FORMAT_H */
