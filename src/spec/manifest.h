/*
 * manifest.h
 *	  Manifest lists and manifests: which data files a snapshot has.
 *
 * Partitions, keys and bounds stay in their stored form, as binary rows.
 */
#ifndef PAIMON_MANIFEST_H
#define PAIMON_MANIFEST_H

#include "io/file_io.h"
#include "spec/snapshot.h"
#include "vector/predicate.h"

/* Statistics of some columns; which ones, the owner says. */
typedef struct StoredStats
{
	Bytes min_values;
	Bytes max_values;
	const int64_t *null_counts; /* each may be UNKNOWN_COUNT */
	int nnull_counts;
} StoredStats;

/* A record of a manifest list.  Here and below, a number may be NOT_RECORDED. */
typedef struct ManifestMeta
{
	ManifestRef file;
	int64_t added_files;
	int64_t deleted_files;
	StoredStats partition_stats;
	int64_t schema_id;
	int64_t min_bucket;
	int64_t max_bucket;
	int64_t min_level;
	int64_t max_level;
	int64_t min_row_id;
	int64_t max_row_id;

	/* Set by manifest_list_read_whole(), if the record uses fields that we do not know. */
	const DataType *whole_type;
	Value *whole_record;
} ManifestMeta;

typedef struct ManifestList
{
	ManifestMeta *items;
	int count;
	bool has_unknown_fields;
} ManifestList;

/* Values of DataFile.source. */
#define FILE_FROM_APPEND 0
#define FILE_FROM_COMPACTION 1

/* A record of a manifest: a data file that a commit added or deleted. */
typedef struct DataFile
{
	bool is_deletion;
	Bytes partition;
	int32_t bucket;
	int32_t total_buckets;

	const char *name;
	int64_t size;
	int64_t row_count;
	Bytes min_key;
	Bytes max_key;
	StoredStats key_stats;
	StoredStats value_stats;
	int64_t min_sequence;
	int64_t max_sequence;
	int64_t schema_id;
	int32_t level;
	StringList extra_files;
	int64_t creation_millis; /* the writer's wall clock, not an instant */
	int64_t retraction_count;
	Bytes embedded_index; /* empty if there is none */
	int64_t source;
	const StringList *value_stats_columns; /* NULL means all that were written */
	const char *external_path;			   /* may be NULL */
	int64_t first_row_id;
	const StringList *written_columns; /* NULL means all of the schema's */

	/* Not committed yet.  Its records rank by min_sequence, whatever numbers they hold. */
	bool is_pending;
} DataFile;

typedef struct DataFileList
{
	const DataFile **items;
	int count;
} DataFileList;

/* The records of one partition, in the order stored. */
typedef struct ManifestPartition
{
	Bytes partition;
	DataFile **files;
	int nfiles;
} ManifestPartition;

typedef struct Manifest
{
	ManifestPartition *partitions;
	int npartitions;
} Manifest;

/* Each puts its result, and nothing else, in the current arena, which becomes bounded. */
extern ManifestList *manifest_list_read(InputFile *file);
extern Manifest *manifest_read(InputFile *file);

/* For rewriting a list that has unknown fields. */
extern ManifestList *manifest_list_read_whole(InputFile *file);

#endif /* PAIMON_MANIFEST_H */
