/*
 * export_snapshot.h
 *	  One Paimon snapshot as an Iceberg snapshot, with its manifests.
 */
#ifndef PAIMON_EXPORT_SNAPSHOT_H
#define PAIMON_EXPORT_SNAPSHOT_H

#include "iceberg/iceberg_manifest.h"
#include "table/iceberg/export_rules.h"

typedef struct SnapshotExport
{
	const ExportRules *rules;
	const TableVersion *version; /* at the snapshot */
	const char *location;		 /* the table's directory, as the export spells it */
	const Json *parent;			 /* the Iceberg snapshot to build on; may be NULL */
	int64_t next_row_id;		 /* in format 3; it is advanced */
	StringList written;			 /* the new files */
} SnapshotExport;

/* Writes the manifests, and returns the snapshot's entry for the metadata file. */
extern Json *export_snapshot(SnapshotExport *export);

/* Whether the Iceberg snapshot was made from that one, and not from another that had its id. */
extern bool snapshot_is_exported_as(const TableSnapshot *snapshot, const Json *exported);

/* Whether this extension made it, and not Java. */
extern bool exported_by_us(const Json *exported);

/* The manifests of an exported snapshot. */
extern IcebergManifestList exported_manifests(const ExportRules *rules, FileIO *io,
											  const Json *exported);

#endif /* PAIMON_EXPORT_SNAPSHOT_H */
