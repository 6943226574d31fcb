/*
 * metadata_commit.h
 *	  Publishing the next version of an Iceberg or DataShard table's metadata.
 */
#ifndef PAIMON_METADATA_COMMIT_H
#define PAIMON_METADATA_COMMIT_H

#include "io/file_io.h"

/*
 * Returns the new version's number.  FAIL_CONFLICT unless the base, of which only
 * three members count, is still current.  Without a base, the table is created.
 */
extern int64_t iceberg_commit(FileIO *io, const char *location, const char *base,
							  const char *metadata);

#endif /* PAIMON_METADATA_COMMIT_H */
