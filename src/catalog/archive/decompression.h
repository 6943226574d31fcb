/*
 * decompression.h
 *	  The compression around a tar file, undone piece by piece.
 */
#ifndef PAIMON_DECOMPRESSION_H
#define PAIMON_DECOMPRESSION_H

#include "io/file_stream.h"

/* Whether a file that starts so is gzip, bzip2, xz, zstd or lz4. */
extern bool has_compression_magic(Bytes head);

/*
 * Reads such a file, in the current arena.  Its checksum is verified only when the
 * result is read to its end.  The URI is for messages.
 */
extern ByteSource decompression_open(ByteSource stored, Bytes head, const char *uri);

#endif /* PAIMON_DECOMPRESSION_H */
