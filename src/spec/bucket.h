/*
 * bucket.h
 *	  Which bucket a row belongs to.
 */
#ifndef PAIMON_BUCKET_H
#define PAIMON_BUCKET_H

#include "spec/manifest.h"
#include "spec/schema.h"
#include "vector/vector.h"

typedef struct BucketFunction BucketFunction;

/* Some rows of the columns that make a key. */
typedef struct KeyRows
{
	const DataType *type;
	const Vector *const *columns; /* one for each of its fields */
	const int32_t *rows;
	int count;
} KeyRows;

/* The key at rows[index], in the current arena. */
extern const Value *key_rows_get(const KeyRows *keys, int index);

/* What the default function takes the remainder of, and a dynamic bucket's index holds. */
extern uint32_t hash_of_key(const DataType *key_type, const Value *key);
extern void hashes_of_keys(const KeyRows *keys, uint32_t *hashes);

/* NULL if the table's buckets are not a function of its rows, or not one that we know. */
extern const BucketFunction *bucket_function_of(const TableSchema *schema);

/* The columns of the bucket key. */
extern const DataType *bucket_key_type(const BucketFunction *function);

extern int bucket_of_key(const BucketFunction *function, const Value *key, int total_buckets);
extern void buckets_of_keys(const BucketFunction *function, const KeyRows *keys, int total_buckets,
							int32_t *buckets);

/* The same for a keyed table's file; NULL also if any key belongs in its bucket. */
extern const BucketFunction *bucket_function_of_file(const TableSchema *schema,
													 const DataFile *file);

/*
 * Whether a file's first or last key belongs in another bucket, as happens when a writer
 * hashes differently from Java.  A manifest tells no more.  False without a function.
 */
extern bool file_is_misplaced(const BucketFunction *function, const TableSchema *schema,
							  const DataFile *file);

#endif /* PAIMON_BUCKET_H */
