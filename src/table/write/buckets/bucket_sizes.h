/*
 * bucket_sizes.h
 *	  How many keys each dynamic bucket of a partition has, and so which takes the next.
 */
#ifndef PAIMON_BUCKET_SIZES_H
#define PAIMON_BUCKET_SIZES_H

#include "spec/schema.h"

/* Java keeps a bucket's number in 16 bits. */
#define MAX_DYNAMIC_BUCKET INT16_MAX

typedef struct BucketSizes BucketSizes;

/* All are 0.  It lives in the arena that is current now. */
extern BucketSizes *bucket_sizes_create(const TableSchema *schema);

/* Taking back keys that were added does not fail. */
extern void bucket_sizes_add(BucketSizes *sizes, int bucket, int64_t keys);

/* The first with room.  If the table may have no more buckets, the number picks one. */
extern int bucket_sizes_choose(BucketSizes *sizes, uint32_t number);

#endif /* PAIMON_BUCKET_SIZES_H */
