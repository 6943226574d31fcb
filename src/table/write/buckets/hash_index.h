/*
 * hash_index.h
 *	  The buckets of key hashes, in a table with dynamic buckets.
 *
 * Each bucket has an index file that lists the hashes of its keys.  A partition's
 * files are read once; what a transaction adds to them is kept beside them.
 */
#ifndef PAIMON_HASH_INDEX_H
#define PAIMON_HASH_INDEX_H

#include "table/commit/change_set.h"
#include "table/commit/manifests.h"
#include "table/write/buckets/hash_probe.h"
#include "table/write/buckets/partition_contents.h"
#include "table/write/write_layout.h"

/* In the place of a bucket, for a hash that must not be added. */
#define KNOWN_BUCKET (-3)

typedef struct HashIndex HashIndex;
typedef struct PartitionIndex PartitionIndex;

/* It lives in the arena that is current now. */
extern HashIndex *hash_index_create(const WriteLayout *layout);

/* NULL if the partition has not been loaded. */
extern PartitionIndex *hash_index_find(const HashIndex *index, Bytes partition);

/* Raises if a sample of the partition's keys is not where its index files say. */
extern PartitionIndex *hash_index_load(HashIndex *index, const PartitionContents *contents);

/* Whether those are the index files that it was loaded from. */
extern bool partition_index_is_current(const PartitionIndex *partition,
									   const PartitionContents *contents);

/*
 * Sets the bucket of each hash.  One that is new gets the bucket that the array
 * has for it, or if that is NO_BUCKET, one with room.  It keeps that until the
 * subtransaction of that level is rolled back.  KNOWN_BUCKET stays in the array.
 */
extern void partition_index_assign(PartitionIndex *partition, int level, const uint32_t *hashes,
								   int count, int32_t *buckets);

/* Replaces the index file of each bucket that has new hashes.  The contents must be current. */
extern void partition_index_write(const PartitionIndex *partition,
								  const PartitionContents *contents, ChangeSet *changes,
								  Leftovers *leftovers);

extern NORETURN void fail_incomplete_index(const TableVersion *version, const char *detail);

/* A subtransaction has ended.  This does not fail. */
extern void hash_index_end_level(HashIndex *index, int level, bool committed);

#endif /* PAIMON_HASH_INDEX_H */
