/*
 * internal.h
 *	  What the files of this folder share.
 *
 * Columns have the names, order and text forms of Java's system tables.
 */
#ifndef PAIMON_INTERNAL_H
#define PAIMON_INTERNAL_H

#include "table/live_files.h"
#include "table/system/listing.h"

#define LISTING(name, columns, begin, next) \
	{ \
		(name), (columns), COUNT_OF(columns), (begin), (next), NULL \
	}

/* What listing_fill_audit() fills. */
#define AUDIT_COLUMNS \
	{"owner", "STRING"}, {"created_at", LISTING_TIME}, {"created_by", "STRING"}, \
		{"updated_at", LISTING_TIME}, \
	{ \
		"updated_by", "STRING" \
	}
#define NAUDIT_COLUMNS 5

/* system.c */

/* False if the query's conditions rule out every row with that value in the column. */
extern bool listing_may_want(const ListingScan *scan, int column, Value value);
extern bool listing_wants_any(const ListingScan *scan, int first_column, int count);

/* NULL for NOT_RECORDED. */
extern Value listing_number(int64_t number);

/* A LISTING_TIME for what the writer's clock showed, which may be NOT_RECORDED. */
extern Value listing_wall_clock(const TableVersion *version, int64_t millis);

/* history.c */
extern const Listing snapshots_listing;
extern const Listing schemas_listing;
extern const Listing options_listing;
extern const Listing tags_listing;
extern const Listing branches_listing;
extern const Listing consumers_listing;

/* clang-format off */
#define SNAPSHOT_COLUMNS \
	{"snapshot_id", "BIGINT"}, \
	{"schema_id", "BIGINT"}, \
	{"commit_user", "STRING"}, \
	{"commit_identifier", "BIGINT"}, \
	{"commit_kind", "STRING"}, \
	{"commit_time", LISTING_TIME}, \
	{"base_manifest_list", "STRING"}, \
	{"delta_manifest_list", "STRING"}, \
	{"changelog_manifest_list", "STRING"}, \
	{"total_record_count", "BIGINT"}, \
	{"delta_record_count", "BIGINT"}, \
	{"changelog_record_count", "BIGINT"}, \
	{"watermark", "BIGINT"}, \
	{"next_row_id", "BIGINT"}, \
	{"operation", "STRING"}, \
	{"writer_version", "STRING"}
/* clang-format on */

/* The table's snapshots, for a listing that has SNAPSHOT_COLUMNS from that column on. */
typedef struct IdWalk IdWalk;

extern IdWalk *snapshot_walk_begin(const ListingScan *scan, const CatalogTable *table,
								   int first_column);
extern bool snapshot_walk_next(IdWalk *walk, Value *columns);

/* data_files.c */
extern const Listing files_listing;
extern const Listing manifests_listing;

/* Asks the catalog's permission first.  Like Java, leaves out the files that await a bucket. */
extern BucketList listed_buckets(const TableVersion *version);

/* partitions.c */
extern const Listing partitions_listing;

typedef struct PartitionSummary
{
	Bytes name; /* k1=v1/k2=v2 */
	int64_t record_count;
	int64_t size;
	int64_t file_count;
	int64_t creation_millis; /* the newest file's, by the writer's wall clock */
	int32_t total_buckets;
	int64_t deleted_count; /* by deletion vectors; may be NOT_RECORDED */
} PartitionSummary;

typedef struct PartitionSummaries
{
	PartitionSummary **items; /* by name */
	int count;
} PartitionSummaries;

/* Asks the catalog's permission first.  Deleted rows are counted only on request. */
extern PartitionSummaries partitions_summarize(const TableVersion *version, bool counts_deleted);
extern PartitionSummary partitions_total(PartitionSummaries summaries);

/* Four columns: records, bytes, files, and when the newest file was made. */
extern void partition_fill_totals(Value *columns, const TableVersion *version,
								  const PartitionSummary *summary);

/* catalog_wide.c */
extern const Listing all_databases_listing;
extern const Listing all_tables_listing;
extern const Listing all_snapshots_listing;
extern const Listing all_partitions_listing;
extern const Listing all_table_options_listing;

#endif /* PAIMON_INTERNAL_H */
