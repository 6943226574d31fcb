/*
 * write_layout.h
 *	  What a table's schema and options mean for a writer.
 */
#ifndef PAIMON_WRITE_LAYOUT_H
#define PAIMON_WRITE_LAYOUT_H

#include "format/writer.h"
#include "spec/bucket.h"
#include "table/version.h"

typedef struct WriteLayout
{
	const TableVersion *version;
	bool is_keyed;
	int total_buckets;					   /* or BUCKET_UNASSIGNED */
	const BucketFunction *bucket_function; /* NULL if every row goes to bucket 0 */

	/* A keyed table's files have the key, a sequence number and a kind before its own columns. */
	const DataType *file_type;
	int sequence_column;
	int kind_column;
	int first_value_column;

	int64_t target_file_size;
	WriteOptions options;
} WriteLayout;

/* Raises FAIL_UNSUPPORTED, naming the option or column, for a table that we would write wrongly. */
extern WriteLayout *write_layout_of(const TableVersion *version);

/* For messages: sales.orders. */
extern const char *version_label(const TableVersion *version);

#endif /* PAIMON_WRITE_LAYOUT_H */
