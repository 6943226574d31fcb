/*
 * write_layout.h
 *	  What a table's schema and options mean for a writer.
 */
#ifndef PAIMON_WRITE_LAYOUT_H
#define PAIMON_WRITE_LAYOUT_H

#include "format/writer.h"
#include "spec/bucket.h"
#include "table/version.h"

typedef enum BucketMode
{
	BUCKETS_UNAWARE,		 /* an append table whose rows all go to bucket 0 */
	BUCKETS_FIXED,			 /* by a function of the bucket key */
	BUCKETS_DYNAMIC,		 /* a stored index has the hashes of each bucket's keys */
	BUCKETS_CROSS_PARTITION, /* dynamic, and a key may move between partitions */
	BUCKETS_POSTPONED,		 /* each partition has its own number of them */
} BucketMode;

typedef enum ChangelogProducer
{
	PRODUCER_NONE,
	PRODUCER_INPUT,
	PRODUCER_LOOKUP,
	PRODUCER_FULL_COMPACTION,
} ChangelogProducer;

typedef struct WriteLayout
{
	const TableVersion *version;
	bool is_keyed;
	ReadRules rules;
	ChangelogProducer changelog_producer;
	bool has_deletion_vectors;
	bool needs_lookup;	/* new records are merged with the stored ones when they leave level 0 */
	bool is_write_only; /* compaction and expiry are left to another job */

	BucketMode bucket_mode;
	int total_buckets;					   /* or BUCKET_UNASSIGNED, or BUCKET_POSTPONED */
	const BucketFunction *bucket_function; /* NULL if that is BUCKET_UNASSIGNED */

	/* A keyed table's files have the key, a sequence number and a kind before its own columns. */
	const DataType *file_type;
	int sequence_column;
	int kind_column;
	int first_value_column;
	int row_id_column; /* after those, if rows are tracked, and NULL in new rows; else -1 */

	int64_t target_file_size;
	WriteOptions options;
} WriteLayout;

/* Raises FAIL_UNSUPPORTED, naming the option or column, for a table that we would write wrongly. */
extern WriteLayout *write_layout_of(const TableVersion *version);

/* For messages: sales.orders. */
extern const char *version_label(const TableVersion *version);

#endif /* PAIMON_WRITE_LAYOUT_H */
