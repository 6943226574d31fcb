/*
 * blob_column.h
 *	  BLOB columns that are stored as descriptors, among the other columns.
 */
#ifndef PAIMON_BLOB_COLUMN_H
#define PAIMON_BLOB_COLUMN_H

#include "spec/manifest.h"

/* Raises FAIL_UNSUPPORTED for a column with blobs inside a nested type. */
extern bool blob_column_is_inline(const DataFile *file, const Field *field);

/* The bytes that a descriptor points to; NULL for NULL. */
extern Value blob_column_resolve(FileIO *io, Value descriptor);

#endif /* PAIMON_BLOB_COLUMN_H */
