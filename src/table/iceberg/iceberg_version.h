/*
 * iceberg_version.h
 *	  Choosing the snapshot and schema with which an Iceberg or DataShard table is read.
 */
#ifndef PAIMON_ICEBERG_VERSION_H
#define PAIMON_ICEBERG_VERSION_H

#include "iceberg/iceberg_metadata.h"
#include "table/version.h"

/* The format_state of such a table's version. */
typedef struct IcebergVersion
{
	IcebergMetadata metadata; /* in which the version's snapshot and schema are current */
	const Json *name_mapping; /* may be NULL */
	IcebergSpec *specs;
	int nspecs;
} IcebergVersion;

/* The branch is NULL for main.  A snapshot, tag or branch that does not exist is FAIL_NOT_FOUND. */
extern TableVersion *iceberg_version_resolve(Catalog *catalog, const char *location,
											 const char *branch, VersionRequest request,
											 const ReadContext *context);

static inline const IcebergVersion *
iceberg_version_of(const TableVersion *version)
{
	return version->format_state;
}

extern const IcebergSpec *iceberg_version_spec(const TableVersion *version, int32_t id);

/* The column with that id or name in the newest schema that has one; NULL if none does. */
extern const Field *iceberg_version_field(const TableVersion *version, int32_t id,
										  const char *name);

/* The location of a file that the metadata names. */
extern const char *iceberg_version_uri(const TableVersion *version, const char *path);

#endif /* PAIMON_ICEBERG_VERSION_H */
