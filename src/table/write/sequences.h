/*
 * sequences.h
 *	  The sequence numbers of new files.
 *
 * A running Java writer counts on from the numbers that it found when it began.
 * Its records lose to any that we number ahead of its counter, so we use as few
 * numbers as we can.  A keyed file holds a key once, so all its records share one.
 */
#ifndef PAIMON_SEQUENCES_H
#define PAIMON_SEQUENCES_H

#include "spec/manifest.h"
#include "table/partition_set.h"
#include "table/write/write_layout.h"

typedef struct Sequences Sequences;

/* As of that version, for those partitions or, if NULL, for all.  They live in the current arena.
 */
extern Sequences *sequences_load(const WriteLayout *layout, const TableVersion *version,
								 const PartitionSet *partitions);

/*
 * Both take a new file, with its range of keys, and the transaction's earlier
 * files in its bucket.  They raise if the partition's rows were put in buckets
 * in another way than ours are.
 */

/* The least number for its first record. */
extern int64_t sequences_next(Sequences *sequences, const DataFile *file, DataFileList earlier);

/* Whether, with the numbers that it has, it comes after every record that it must. */
extern bool sequences_allow(Sequences *sequences, const DataFile *file, DataFileList earlier);

#endif /* PAIMON_SEQUENCES_H */
