/*
 * manifest_write.h
 *	  Writing manifests and manifest lists, in Avro.
 */
#ifndef PAIMON_MANIFEST_WRITE_H
#define PAIMON_MANIFEST_WRITE_H

#include "spec/manifest.h"
#include "spec/schema.h"

/* There is an element of columns for each field of the row type. */
extern StoredStats stored_stats_encode(const DataType *row_type, const ColumnStats *columns);

/* Each file is durable on return, and named by the last segment of its URI. */
extern ManifestMeta manifest_write(FileIO *io, const char *uri, const TableSchema *schema,
								   DataFileList files);
extern ManifestRef manifest_list_write(FileIO *io, const char *uri, ManifestList list);

#endif /* PAIMON_MANIFEST_WRITE_H */
