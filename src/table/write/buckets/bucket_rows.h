/*
 * bucket_rows.h
 *	  Grouping a buffer's rows by partition and bucket.
 */
#ifndef PAIMON_BUCKET_ROWS_H
#define PAIMON_BUCKET_ROWS_H

#include "table/write/pending_files.h"
#include "table/write/row_buffer.h"

/* Buffered rows, from start to before end, that have one stamp. */
typedef struct RowSpan
{
	WriteStamp stamp;
	int start;
	int end;
} RowSpan;

typedef struct RowSpans
{
	const RowSpan *items; /* in order of arrival, all of one level */
	int count;
} RowSpans;

typedef struct PartitionRows
{
	Bytes partition;
	int32_t *rows; /* ascending */
	int count;
} PartitionRows;

typedef struct PartitionRowsList
{
	PartitionRows **items;
	int count;
} PartitionRowsList;

extern PartitionRowsList group_by_partition(const RowBuffer *buffer, RowSpans spans);

/* Adds the rows to the buckets that the array has for them.  The list began zeroed. */
extern void group_by_bucket(const PartitionRows *rows, const int32_t *buckets,
							BucketRowsList *list);

/* Adds an empty one if the list lacks it. */
extern BucketRows *bucket_rows_find(BucketRowsList *list, Bytes partition, int bucket);

/* Those of the table's columns that make a key of that type. */
extern KeyRows buffered_keys(const RowBuffer *buffer, const DataType *type, const int32_t *rows,
							 int count);

#endif /* PAIMON_BUCKET_ROWS_H */
