/*
 * iceberg_writer.h
 *	  Writing the manifests and manifest lists of Paimon's export.
 */
#ifndef PAIMON_ICEBERG_WRITER_H
#define PAIMON_ICEBERG_WRITER_H

#include "iceberg/iceberg_manifest.h"
#include "spec/schema.h"

/* What all the files of one snapshot share.  Its id is also its sequence number. */
typedef struct IcebergWriteContext
{
	FileIO *io;
	const TableSchema *schema;
	int format_version;
	int64_t snapshot_id;
	bool uses_old_names; /* for the counts of files, as Iceberg before 1.4 needs */
} IcebergWriteContext;

typedef struct IcebergManifestWriter IcebergManifestWriter;

extern IcebergManifestWriter *iceberg_manifest_open(const IcebergWriteContext *context,
													const char *uri, bool holds_deletes);

/* The partition is in Paimon's form.  An entry of an earlier sequence number is "existing". */
extern void iceberg_manifest_add(IcebergManifestWriter *writer, const IcebergEntry *entry);
extern int64_t iceberg_manifest_size(const IcebergManifestWriter *writer);

/* The result has the URI as its path. */
extern IcebergManifestRef iceberg_manifest_finish(IcebergManifestWriter *writer);

extern void iceberg_list_write(const IcebergWriteContext *context, const char *uri,
							   IcebergManifestList list);

#endif /* PAIMON_ICEBERG_WRITER_H */
