/*
 * iceberg_manifest.h
 *	  Manifest lists and manifests of Iceberg and DataShard.
 */
#ifndef PAIMON_ICEBERG_MANIFEST_H
#define PAIMON_ICEBERG_MANIFEST_H

#include "iceberg/iceberg_types.h"
#include "iceberg/transform.h"
#include "io/file_io.h"

/* Numbered as in a manifest. */
typedef enum EntryStatus
{
	ENTRY_EXISTING,
	ENTRY_ADDED,
	ENTRY_DELETED,
} EntryStatus;

static inline const char *
entry_status_name(EntryStatus status)
{
	return status == ENTRY_EXISTING ? "existing" : status == ENTRY_ADDED ? "added" : "deleted";
}

typedef enum FileContent
{
	CONTENT_DATA,
	CONTENT_POSITION_DELETES,
	CONTENT_EQUALITY_DELETES,
} FileContent;

/* An entry's sequence number, if it is that of its manifest. */
#define SEQUENCE_INHERITED (-1)

/* Before format 3; and in an entry, if its rows are numbered on from its manifest's first. */
#define NO_ROW_ID (-1)

/* A record of a manifest list.  Paths here and below are as stored: DataShard's are relative. */
typedef struct IcebergManifestRef
{
	const char *path;
	int64_t size;
	int32_t spec_id;
	bool holds_deletes;
	int64_t sequence;
	int64_t min_sequence;
	int64_t snapshot_id;			  /* that added it */
	int64_t files[ENTRY_DELETED + 1]; /* by status; these are 0 if unknown */
	int64_t rows[ENTRY_DELETED + 1];
	int64_t first_row_id;		  /* or NO_ROW_ID */
	const PartitionRange *ranges; /* for each field of the spec, if there are any */
	int nranges;
} IcebergManifestRef;

typedef struct IcebergManifestList
{
	IcebergManifestRef *items;
	int count;
} IcebergManifestList;

typedef struct ColumnMetrics
{
	int32_t field_id;
	int64_t null_count; /* or UNKNOWN_COUNT */
	Bytes lower;		/* no data if unknown */
	Bytes upper;
} ColumnMetrics;

typedef struct IcebergEntry
{
	FileContent content;
	const char *path;
	const char *format; /* in lower case */
	Bytes partition;	/* equal bytes mean equal values, within one spec */
	int64_t row_count;
	int64_t size;
	int64_t sequence;
	int64_t first_row_id;
	const ColumnMetrics *metrics; /* by field id */
	int nmetrics;

	/* Of delete files. */
	const int32_t *equality_ids;
	int nequality_ids;
	const char *referenced_path; /* may be NULL */
	ByteRange vector;			 /* where a deletion vector is in its Puffin file */
} IcebergEntry;

/* Only the files that are live. */
typedef struct IcebergManifest
{
	IcebergEntry *entries;
	int count;
} IcebergManifest;

/* Each puts its result, and nothing else, in the current arena, which becomes bounded. */
extern IcebergManifestList *iceberg_list_read(InputFile *file, Dialect dialect);
extern IcebergManifest *iceberg_manifest_read(InputFile *file, Dialect dialect);

/* NULL if the entry says nothing of that column. */
extern const ColumnMetrics *iceberg_entry_metrics(const IcebergEntry *entry, int32_t field_id);

/* One value of an entry's partition, as iceberg_value_decode() takes it; no data for NULL. */
extern Bytes iceberg_partition_value(Bytes partition, int field);

#endif /* PAIMON_ICEBERG_MANIFEST_H */
