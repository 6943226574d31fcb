/*
 * bucket.h
 *	  Which bucket a row belongs to.
 */
#ifndef PAIMON_BUCKET_H
#define PAIMON_BUCKET_H

#include "spec/manifest.h"
#include "spec/schema.h"
#include "vector/value.h"

typedef struct BucketFunction BucketFunction;

/* NULL if the table's buckets are not a function of its rows, or not one that we know. */
extern const BucketFunction *bucket_function_of(const TableSchema *schema);

/* The columns of the bucket key. */
extern const DataType *bucket_key_type(const BucketFunction *function);

extern int bucket_of_key(const BucketFunction *function, const Value *key, int total_buckets);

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
