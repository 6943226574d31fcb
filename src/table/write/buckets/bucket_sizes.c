/*
 * bucket_sizes.c
 *	  How many keys each dynamic bucket of a partition has, and so which takes the next.
 */
#include "table/write/buckets/bucket_sizes.h"

#include "base/error.h"
#include "base/memory.h"

#define TARGET_OPTION "dynamic-bucket.target-row-num"
#define LIMIT_OPTION "dynamic-bucket.max-buckets"
#define DEFAULT_TARGET 2000000
#define NO_LIMIT (-1)

struct BucketSizes
{
	Arena *arena;
	int64_t target;
	int64_t limit;
	int64_t *keys; /* by bucket */
	int count;
	int nfull; /* at least so many of the first buckets are full */
};

BucketSizes *
bucket_sizes_create(const TableSchema *schema)
{
	BucketSizes sizes = {
		.arena = arena_current(),
		.target = properties_get_integer(&schema->options, TARGET_OPTION, DEFAULT_TARGET),
		.limit = properties_get_integer(&schema->options, LIMIT_OPTION, NO_LIMIT),
	};

	if (sizes.target <= 0 || (sizes.limit <= 0 && sizes.limit != NO_LIMIT))
		fail_with(FAIL_BAD_OPTION, NULL, "Change it with paimon.set_table_options.",
				  "table option \"%s\" must be positive",
				  sizes.target <= 0 ? TARGET_OPTION : LIMIT_OPTION);
	sizes.limit = LESSER(sizes.limit, MAX_DYNAMIC_BUCKET);
	return mem_copy(&sizes, sizeof(sizes));
}

void
bucket_sizes_add(BucketSizes *sizes, int bucket, int64_t keys)
{
	if (UNLIKELY(sizes->count <= bucket))
	{
		Arena *caller = arena_switch(sizes->arena);

		while (sizes->count <= bucket)
			array_push(sizes->keys, sizes->count);
		arena_switch(caller);
	}
	if (__builtin_add_overflow(sizes->keys[bucket], keys, &sizes->keys[bucket]))
		sizes->keys[bucket] = INT64_MAX;
	if (keys < 0)
		sizes->nfull = LESSER(sizes->nfull, bucket);
}

int
bucket_sizes_choose(BucketSizes *sizes, uint32_t number)
{
	while (sizes->nfull < sizes->count && sizes->keys[sizes->nfull] >= sizes->target)
		sizes->nfull++;
	if (sizes->limit != NO_LIMIT && sizes->nfull >= sizes->limit)
		return (int) (number % sizes->limit);
	if (sizes->nfull >= MAX_DYNAMIC_BUCKET)
		fail_with(FAIL_LIMIT, NULL, "Raise \"" TARGET_OPTION "\" with paimon.set_table_options.",
				  "a partition cannot have more than %d dynamic buckets", MAX_DYNAMIC_BUCKET);
	return sizes->nfull;
}
