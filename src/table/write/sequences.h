/*
 * sequences.h
 *	  The next free sequence number of each bucket.
 */
#ifndef PAIMON_SEQUENCES_H
#define PAIMON_SEQUENCES_H

#include "spec/manifest.h"
#include "table/write/write_layout.h"

typedef struct Sequences Sequences;

/* As of that version.  They live in the arena that is current now. */
extern Sequences *sequences_load(const WriteLayout *layout, const TableVersion *version);

/*
 * The counter of the file's bucket, for the caller to advance.  Raises if the
 * partition's files were hashed into another number of buckets.
 */
extern int64_t *sequences_counter(Sequences *sequences, const DataFile *file);

#endif /* PAIMON_SEQUENCES_H */
