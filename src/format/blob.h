/*
 * blob.h
 *	  Paimon's .blob files, and descriptors of blobs that are stored elsewhere.
 */
#ifndef PAIMON_BLOB_H
#define PAIMON_BLOB_H

#include "format/format.h"

/*
 * A file holds one column and not its name, so a requested field of type BLOB
 * gets it.  Only the payloads of selected rows are read.
 *
 * A placeholder stands for a row that an update left as it was: its value is in
 * the next older file that covers the row.  It reads as NULL, and as true in a
 * BOOLEAN field of the name below, which costs no reading.
 */
extern const FileFormat blob_format;

#define BLOB_PLACEHOLDER_FIELD "_PLACEHOLDER"

typedef struct BlobDescriptor
{
	const char *uri;
	ByteRange range; /* a length of UNKNOWN_SIZE reaches to the end of the file */
} BlobDescriptor;

/*
 * For the bytes that a Parquet, ORC or Avro file has in a BLOB column.  A view
 * of another table's blob is FAIL_UNSUPPORTED.
 */
extern BlobDescriptor blob_descriptor_parse(Bytes stored);

#endif /* PAIMON_BLOB_H */
