/*
 * batch.h
 *	  A stream of rows in batches, whose columns are produced on demand.
 *
 * File decoders, merges, filters and listings all have this one interface.  A
 * consumer asks for the columns that it filters on, narrows the selection, and
 * only then asks for the others, so a producer can skip what nobody needs.
 *
 * A reader lives in the arena that was current when it was opened, and needs
 * no closing.  Its vectors, and the bytes they point to, are valid until it
 * next advances.
 */
#ifndef PAIMON_BATCH_H
#define PAIMON_BATCH_H

#include "base/memory.h"
#include "vector/vector.h"

typedef struct BatchReader BatchReader;

/* Both run in the reader's batch arena, which is reset before each advance. */
typedef struct BatchReaderOps
{
	/* Sets nrows, and position and selection where they apply; false at the end. */
	bool (*advance)(BatchReader *reader);

	/*
	 * Called at most once for a column of a batch.  The vector has at least
	 * nrows rows.  Those outside the selection may hold anything, as a NULL's
	 * slot does, except that dictionary codes must be in range.
	 */
	const Vector *(*column)(BatchReader *reader, int column);
} BatchReaderOps;

struct BatchReader
{
	const BatchReaderOps *ops;
	const Vector *(*field)(BatchReader *reader, int column, int field); /* optional; see below */
	const DataType *row_type;
	Arena *arena;		/* for what outlives a batch; bounded, with the readers opened in it */
	Arena *batch_arena; /* a child of it */

	int nrows;		  /* 1 to BATCH_ROWS */
	int64_t position; /* of row 0 within a file, counting skipped rows */
	Selection
		selection; /* the live rows, all unless advance says otherwise; consumers may narrow it */
	const char *origin;		/* for messages: the file that the rows are from, or NULL */
	const Vector **columns; /* those produced so far */
	uint64_t batch_id;		/* unique in this process, so that work on a batch can be kept */
};

extern void batch_reader_init(BatchReader *reader, const BatchReaderOps *ops,
							  const DataType *row_type);

/* Moves to the next batch that has a live row; false at the end, and ever after. */
extern bool batch_next(BatchReader *reader);

extern const Vector *batch_column(BatchReader *reader, int column);

/*
 * One field of a ROW column, for all the rows; it is NULL where the ROW is. Returns
 * NULL if that would save nothing, and the whole column is to be asked for instead.
 */
extern const Vector *batch_field(BatchReader *reader, int column, int field);

/* For a reader that passes on its source's batches, with the same row numbers. */
extern bool batch_follow(BatchReader *reader, BatchReader *source);
extern const Vector *batch_source_column(const BatchReader *reader, BatchReader *source,
										 int column);

#endif /* PAIMON_BATCH_H */
