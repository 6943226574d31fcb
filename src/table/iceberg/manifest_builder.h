/*
 * manifest_builder.h
 *	  Paimon's files as the manifests and the manifest list of one exported snapshot.
 */
#ifndef PAIMON_MANIFEST_BUILDER_H
#define PAIMON_MANIFEST_BUILDER_H

#include "iceberg/iceberg_writer.h"
#include "table/iceberg/export_rules.h"
#include "table/read/scan.h"

typedef struct FileTotals
{
	Int128 files;
	Int128 rows;
	Int128 bytes;
} FileTotals;

typedef struct ManifestBuilder
{
	const ExportRules *rules;
	const TableVersion *version;
	const char *location; /* the table's directory, as the export spells it */
	IcebergWriteContext context;
	const BranchScan *scan; /* of all columns, for their statistics */
	const char *uuid;
	int64_t manifest_bytes;
	Arena *entry_arena;

	IcebergManifestList list;	   /* to which the caller adds those that it keeps */
	IcebergManifestWriter *writer; /* NULL between manifests */
	StringList written;			   /* the new files */
	FileTotals added;
	FileTotals removed;
	FileTotals total;
	FileTotals vectors;
} ManifestBuilder;

extern ManifestBuilder *manifest_builder_create(const ExportRules *rules,
												const TableVersion *version, const char *location);

/* A path in the table's directory, spelled as the location is.  Others stay as they are. */
extern const char *manifest_builder_spell(const ManifestBuilder *builder, const char *path);

/* These two count the file too.  The first returns its path, which the second takes. */
extern const char *manifest_builder_add_file(ManifestBuilder *builder, const DataFile *file);
extern void manifest_builder_add_vector(ManifestBuilder *builder, const DataFile *file,
										const char *path, const DeletionRef *deletions);

/* The entry gets the partition of the data file, and if it is that file's, its statistics. */
extern void manifest_builder_write(ManifestBuilder *builder, IcebergEntry entry,
								   const DataFile *file);

/* Ends the current manifest, as must be done between data files and vectors. */
extern void manifest_builder_flush(ManifestBuilder *builder);

/* Writes the list, and returns its path. */
extern const char *manifest_builder_finish(ManifestBuilder *builder);

extern void file_totals_add(FileTotals *totals, const IcebergEntry *entry);

#endif /* PAIMON_MANIFEST_BUILDER_H */
