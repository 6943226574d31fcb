/*
 * hash_probe.h
 *	  Some key hashes, whose buckets are found by showing it the indexes.
 *
 * An index is unordered and may be far larger than memory, so it is the hashes
 * in question that are put in a table.
 */
#ifndef PAIMON_HASH_PROBE_H
#define PAIMON_HASH_PROBE_H

#include "base/base.h"

#define NO_BUCKET (-1)

/* A probe for so many takes 44 MB. */
#define MAX_PROBED_HASHES (2 * 1024 * 1024)

/* How many hashes ahead a loop should prefetch. */
#define PROBE_LOOKAHEAD 16

typedef struct HashProbe HashProbe;

/* The hashes may repeat.  Each starts with NO_BUCKET. */
extern HashProbe *hash_probe_create(const uint32_t *hashes, int count);

/*
 * Gives that bucket to the probe's hashes that are among these big-endian ones.
 * Returns another bucket that one of them had already, or else NO_BUCKET.
 */
extern int hash_probe_match(HashProbe *probe, Bytes stored, int bucket);

/* Where the bucket of hashes[index] is kept.  Equal hashes share the place. */
extern int32_t *hash_probe_bucket(const HashProbe *probe, int index);

#endif /* PAIMON_HASH_PROBE_H */
