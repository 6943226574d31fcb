/*
 * file_stream.c
 *	  Reading a file from start to end, in constant memory.
 *
 * Chunks are cut from larger blocks, to save requests.
 */
#include "io/file_stream.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/crypto.h"

/* So much is requested beyond the block that is being read. */
#define AHEAD_BYTES (4 * STREAM_BLOCK_BYTES)

struct FileStream
{
	InputFile *file;
	int64_t chunk_size;
	int64_t position;
	uint8_t *block;
	int64_t block_size; /* a multiple of the chunk size */
	Arena *scratch;
	const char *sha256;
	Sha256 *sha; /* of the blocks so far, if there is a checksum */
};

void
file_require_checksum(const InputFile *file, Bytes digest, const char *expected)
{
	const char *actual = bytes_to_hex(digest);

	if (!string_equal(actual, expected))
		fail_with(
			FAIL_DAMAGED,
			string_format("Its SHA-256 is %s, and was %s when it was stored.", actual, expected),
			NULL, "file \"%s\" does not match its checksum", file->uri);
}

static void
read_block(FileStream *stream)
{
	InputFile *file = stream->file;
	int64_t left = file->size - stream->position;
	int64_t length = LESSER(stream->block_size, left);
	Arena *caller = arena_switch(stream->scratch);

	/* A huge block is not announced, or all of it would be held twice. */
	if (length > 0 && length <= AHEAD_BYTES)
		file_prefetch(file, &(ByteRange){stream->position, LESSER(left, length + AHEAD_BYTES)}, 1);
	file_read_into(file, stream->position, length, stream->block);
	file_discard(file, stream->position + length);
	if (stream->sha)
		sha256_add(stream->sha, bytes_of(stream->block, length));
	if (stream->sha && length == left)
		file_require_checksum(file, sha256_finish(stream->sha), stream->sha256);
	arena_switch(caller);
	arena_reset(stream->scratch);
}

FileStream *
file_stream_open(InputFile *file, int64_t chunk_size, const char *sha256)
{
	FileStream *stream = mem_new(FileStream);
	int64_t block_size = GREATER(STREAM_BLOCK_BYTES / chunk_size, 1) * chunk_size;

	*stream = (FileStream){
		.file = file,
		.chunk_size = chunk_size,
		.block = mem_alloc(LESSER(block_size, file->size)),
		.block_size = block_size,
		.scratch = arena_create("paimon_fdw file stream"),
		.sha256 = sha256,
		.sha = sha256 ? sha256_begin() : NULL,
	};
	read_block(stream);
	return stream;
}

Bytes
file_stream_next(FileStream *stream)
{
	int64_t in_block = stream->position % stream->block_size;
	int64_t length = LESSER(stream->chunk_size, stream->file->size - stream->position);

	if (in_block == 0 && stream->position > 0 && length > 0)
		read_block(stream);
	stream->position += length;
	return bytes_of(stream->block + in_block, length);
}

static Bytes
next_chunk(void *stream)
{
	return file_stream_next(stream);
}

ByteSource
file_stream_source(FileStream *stream)
{
	return (ByteSource){next_chunk, stream, stream->file};
}

int64_t
file_stream_position(const FileStream *stream)
{
	return stream->position;
}
