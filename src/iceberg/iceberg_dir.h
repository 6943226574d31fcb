/*
 * iceberg_dir.h
 *	  Finding the current file in an Iceberg-style metadata directory.
 */
#ifndef PAIMON_ICEBERG_DIR_H
#define PAIMON_ICEBERG_DIR_H

#include "io/file_io.h"

typedef struct IcebergFile
{
	const char *uri;
	Bytes text; /* decompressed, but not yet known to be JSON */
} IcebergFile;

/*
 * The location is a table's directory, its metadata directory, or one metadata
 * file.  FAIL_NOT_FOUND if there is no table.
 */
extern IcebergFile iceberg_load(FileIO *io, const char *location);

#endif /* PAIMON_ICEBERG_DIR_H */
