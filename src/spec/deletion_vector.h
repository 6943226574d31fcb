/*
 * deletion_vector.h
 *	  The positions of a data file's deleted rows.
 */
#ifndef PAIMON_DELETION_VECTOR_H
#define PAIMON_DELETION_VECTOR_H

#include "io/file_io.h"
#include "vector/vector.h"

typedef struct DeletionVector DeletionVector;

/* The part of an index file to read, for the offset and length that its manifest gives. */
extern ByteRange deletion_vector_extent(const InputFile *index_file, ByteRange recorded);

/* Reads a vector of either width, and verifies its checksum. */
extern DeletionVector *deletion_vector_read(InputFile *index_file, ByteRange recorded);

/* Takes the deleted rows out of a selection whose row 0 is at that position in the file. */
extern Selection deletion_vector_apply(const DeletionVector *deletions, int64_t position,
									   Selection selection);

#endif /* PAIMON_DELETION_VECTOR_H */
