/*
 * deletion_vector.h
 *	  The positions of a data file's deleted rows.
 */
#ifndef PAIMON_DELETION_VECTOR_H
#define PAIMON_DELETION_VECTOR_H

#include "io/file_io.h"
#include "spec/roaring.h"
#include "vector/vector.h"

typedef struct DeletionVector DeletionVector;

/* The part of an index file to read, for the offset and length that its manifest gives. */
extern ByteRange deletion_vector_extent(const InputFile *index_file, ByteRange recorded);

/* Reads a vector of either width, and verifies its checksum. */
extern DeletionVector *deletion_vector_read(InputFile *index_file, ByteRange recorded);

/* With the positions of another vector too, which is 64-bit and borrowed.  The first may be NULL.
 */
extern DeletionVector *deletion_vector_unite(const DeletionVector *deletions, Bytes other);

extern const Roaring *deletion_vector_positions(const DeletionVector *deletions);

/* Adds a vector to an index file's contents, and returns the range that a manifest records. */
extern ByteRange deletion_vector_write(ByteBuffer *index_file, const Roaring *positions,
									   bool is_wide);

/* Takes the deleted rows out of a selection whose row 0 is at that position in the file. */
extern Selection deletion_vector_apply(const DeletionVector *deletions, int64_t position,
									   Selection selection);

#endif /* PAIMON_DELETION_VECTOR_H */
