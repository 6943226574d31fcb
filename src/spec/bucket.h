/*
 * bucket.h
 *	  Which bucket a row belongs to.
 */
#ifndef PAIMON_BUCKET_H
#define PAIMON_BUCKET_H

#include "spec/schema.h"
#include "vector/value.h"

typedef struct BucketFunction BucketFunction;

/* NULL if the table's buckets are not a function of its rows, or not one that we know. */
extern const BucketFunction *bucket_function_of(const TableSchema *schema);

/* The columns of the bucket key. */
extern const DataType *bucket_key_type(const BucketFunction *function);

extern int bucket_of_key(const BucketFunction *function, const Value *key, int total_buckets);

#endif /* PAIMON_BUCKET_H */
