/*
 * iceberg_dir.h
 *	  Finding the current file in an Iceberg-style metadata directory.
 */
#ifndef PAIMON_ICEBERG_DIR_H
#define PAIMON_ICEBERG_DIR_H

#include "io/file_io.h"

#define METADATA_DIRECTORY "metadata"
#define HADOOP_HINT "version-hint.text"				/* in the metadata directory */
#define DATASHARD_HINT "metadata.version-hint.text" /* beside it */

typedef struct MetadataName
{
	int64_t version;
	bool has_unique_part; /* v3-1a2b3c4d or 00003-UUID: no writer claims the number by the name */
} MetadataName;

/* False if it is not the name of a numbered metadata file. */
extern bool metadata_name_parse(const char *name, MetadataName *parsed);

/* Going by its text alone. */
extern bool location_is_metadata_file(const char *location);

typedef struct IcebergFile
{
	const char *name;
	const char *uri;			 /* fit for messages */
	const char *table_directory; /* the one above the file's own */
	Bytes text;					 /* decompressed, but not yet known to be JSON */
} IcebergFile;

/*
 * The location is a table's directory, its metadata directory, or one metadata
 * file.  FAIL_NOT_FOUND if there is no table.
 */
extern IcebergFile iceberg_load(FileIO *io, const char *location);
extern bool iceberg_try_load(FileIO *io, const char *location, IcebergFile *file);

/* Points the Hadoop layout's hint at that version, or at a successor that it has by then. */
extern void iceberg_write_hint(FileIO *io, const char *directory, int64_t version);

#endif /* PAIMON_ICEBERG_DIR_H */
