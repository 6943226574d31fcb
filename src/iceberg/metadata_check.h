/*
 * metadata_check.h
 *	  Whether a document is one that its dialect's own readers would take.
 */
#ifndef PAIMON_METADATA_CHECK_H
#define PAIMON_METADATA_CHECK_H

#include "iceberg/iceberg_metadata.h"

/*
 * Raises FAIL_DAMAGED or FAIL_UNSUPPORTED.  The document is to follow the current
 * one, which is NULL for a new table.
 */
extern void metadata_check(const IcebergMetadata *metadata, const IcebergMetadata *current);

#endif /* PAIMON_METADATA_CHECK_H */
