/*
 * iceberg_metadata.h
 *	  A metadata file: its schemas, partition specs, snapshots and references.
 */
#ifndef PAIMON_ICEBERG_METADATA_H
#define PAIMON_ICEBERG_METADATA_H

#include "iceberg/iceberg_types.h"
#include "iceberg/transform.h"

#define NO_SNAPSHOT (-1)
#define NEWEST_ICEBERG_FORMAT 3

typedef struct IcebergMetadata
{
	const Json *json;
	Dialect dialect;
	int format_version;
} IcebergMetadata;

/* Checks only the dialect and format.  The functions below raise for what they find damaged. */
extern IcebergMetadata iceberg_metadata_parse(Bytes text);
extern IcebergMetadata iceberg_metadata_of(const Json *json);

/* A member's name, given as Iceberg's: DataShard has underscores for the hyphens. */
extern const char *iceberg_key(const IcebergMetadata *metadata, const char *name);

/* Arrays, also for format 1, which may have a single one of each. */
extern const Json *iceberg_schemas(const IcebergMetadata *metadata);
extern const Json *iceberg_specs(const IcebergMetadata *metadata);

extern int64_t iceberg_current_schema_id(const IcebergMetadata *metadata);
extern const DataType *iceberg_schema(const IcebergMetadata *metadata, int64_t id);
extern IcebergSpec iceberg_spec_parse(const IcebergMetadata *metadata, const Json *json);

extern int64_t iceberg_current_snapshot_id(const IcebergMetadata *metadata); /* or NO_SNAPSHOT */
extern int64_t iceberg_snapshot_id(const IcebergMetadata *metadata, const Json *snapshot);
extern int64_t iceberg_time_of(const IcebergMetadata *metadata, const Json *snapshot_or_log_entry);

/* NULL for NO_SNAPSHOT.  The metadata refers to it, so it must be there. */
extern const Json *iceberg_referenced_snapshot(const IcebergMetadata *metadata, int64_t id);

/* These return NULL if there is none.  A reference's type is "tag" or "branch". */
extern const Json *iceberg_find_snapshot(const IcebergMetadata *metadata, int64_t id);
extern const Json *iceberg_find_reference(const IcebergMetadata *metadata, const char *type,
										  const char *name);
extern const Json *iceberg_snapshot_as_of(const IcebergMetadata *metadata, int64_t millis);
extern const Json *iceberg_ancestor_as_of(const IcebergMetadata *metadata, const Json *snapshot,
										  int64_t millis);

/* Just what is needed to read one snapshot, which may be NULL; it and the schema are current. */
extern IcebergMetadata iceberg_metadata_at(const IcebergMetadata *metadata, const Json *snapshot,
										   int64_t schema_id);

#endif /* PAIMON_ICEBERG_METADATA_H */
