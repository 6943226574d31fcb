/*
 * file_stream.h
 *	  Reading a file from start to end, in constant memory.
 */
#ifndef PAIMON_FILE_STREAM_H
#define PAIMON_FILE_STREAM_H

#include "base/bounds.h"
#include "io/file_io.h"

/* The chunk size for a reader that has no preference. */
#define STREAM_BLOCK_BYTES (4 * MIB)

typedef struct FileStream FileStream;

/*
 * Reads the first block at once.  If a SHA-256 is given, in hex, a file that
 * does not have it is FAIL_DAMAGED before the last chunk is returned.
 */
extern FileStream *file_stream_open(InputFile *file, int64_t chunk_size, const char *sha256);

/* Valid until the next call; empty at the end. */
extern Bytes file_stream_next(FileStream *stream);

/* Whatever gives bytes in that manner. */
typedef struct ByteSource
{
	Bytes (*next)(void *arg);
	void *arg;
	InputFile *file; /* if they are those of a file; else NULL */
} ByteSource;

extern ByteSource file_stream_source(FileStream *stream);

/* Where the next chunk starts. */
extern int64_t file_stream_position(const FileStream *stream);

/* Raises FAIL_DAMAGED unless the file's digest is the expected one, which is in hex. */
extern void file_require_checksum(const InputFile *file, Bytes digest, const char *expected);

#endif /* PAIMON_FILE_STREAM_H */
