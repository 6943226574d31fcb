/*
 * decompression.c
 *	  The compression around a tar file, undone piece by piece.
 *
 * libarchive does the work, except where it is too trusting: it does not verify
 * gzip's checksum, and lets an xz file ask for a dictionary of 4 GB.
 */
#include "catalog/archive/decompression.h"

#include <lzma.h>
#include <zlib.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "catalog/archive/unpacker.h"

#define PIECE_BYTES (256 * KIB)
#define GZIP_MAGIC "\x1f\x8b"
#define XZ_MAGIC "\xfd\x37zXZ"
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

/* Four times what the strongest preset needs, and room for the rest of the decoder. */
#define MAX_XZ_DICTIONARY (256 * MIB)
#define MAX_XZ_MEMORY (MAX_XZ_DICTIONARY + MIB)

typedef struct Decompression
{
	const char *uri;
	ByteSource stored;
	uint8_t *piece;
	bool is_at_stream_end;

	/* One of these is used. */
	Unpacker *unpacker;
	z_stream gzip;
	lzma_stream xz;
} Decompression;

bool
has_compression_magic(Bytes head)
{
	/* Then bzip2, zstd, the skippable frame that pzstd starts with, and lz4. */
	static const char *const magics[] = {
		GZIP_MAGIC, XZ_MAGIC, "BZh", "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18", "\x04\x22\x4d\x18"};

	for (int i = 0; i < COUNT_OF(magics); i++)
	{
		if (bytes_start_with(head, bytes_of_string(magics[i])))
			return true;
	}
	return false;
}

static Bytes
next_unpacked(void *arg)
{
	Decompression *state = arg;

	return bytes_of(state->piece, unpacker_read(state->unpacker, state->piece, PIECE_BYTES));
}

/* A file may hold several gzip streams, and be padded with zeros. */
static Bytes
next_from_gzip(void *arg)
{
	Decompression *state = arg;
	z_stream *gzip = &state->gzip;

	gzip->next_out = state->piece;
	gzip->avail_out = PIECE_BYTES;
	while (gzip->avail_out == PIECE_BYTES)
	{
		check_interrupts();
		if (gzip->avail_in == 0)
		{
			Bytes input = state->stored.next(state->stored.arg);

			if (input.length == 0 && state->is_at_stream_end)
				break;
			gzip->next_in = (uint8_t *) input.data;
			gzip->avail_in = input.length;
		}
		for (; state->is_at_stream_end && gzip->avail_in > 0 && *gzip->next_in == 0;
			 gzip->next_in++)
			gzip->avail_in--;
		if (state->is_at_stream_end && gzip->avail_in == 0)
			continue;

		int status = inflate(gzip, Z_NO_FLUSH);

		state->is_at_stream_end = status == Z_STREAM_END;
		require_intact(status == Z_OK || (state->is_at_stream_end && inflateReset(gzip) == Z_OK),
					   "gzip file \"%s\" is damaged: %s", state->uri,
					   gzip->msg ? gzip->msg : "it ends too soon");
	}
	return bytes_of(state->piece, PIECE_BYTES - gzip->avail_out);
}

/* liblzma passes from one stream to the next by itself, and reports only the end of the last. */
static Bytes
next_from_xz(void *arg)
{
	Decompression *state = arg;
	lzma_stream *xz = &state->xz;

	xz->next_out = state->piece;
	xz->avail_out = PIECE_BYTES;
	while (xz->avail_out == PIECE_BYTES && !state->is_at_stream_end)
	{
		check_interrupts();
		if (xz->avail_in == 0)
		{
			Bytes input = state->stored.next(state->stored.arg);

			xz->next_in = input.data;
			xz->avail_in = input.length;
		}

		lzma_ret status = lzma_code(xz, xz->avail_in > 0 ? LZMA_RUN : LZMA_FINISH);

		if (status == LZMA_MEMLIMIT_ERROR || status == LZMA_MEM_ERROR)
			fail_with(FAIL_LIMIT,
					  string_format("Its dictionary may take up to %" PRId64 " MB.",
									MAX_XZ_DICTIONARY / MIB),
					  NULL, "xz file \"%s\" needs too much memory", state->uri);
		state->is_at_stream_end = status == LZMA_STREAM_END;
		require_intact(status == LZMA_OK || state->is_at_stream_end, "xz file \"%s\" is damaged",
					   state->uri);
	}
	return bytes_of(state->piece, PIECE_BYTES - xz->avail_out);
}

/* Both libraries take a stream that was never begun. */
static void
release_decoders(void *arg)
{
	Decompression *state = arg;

	inflateEnd(&state->gzip);
	lzma_end(&state->xz);
}

static void
require_decoder(const Decompression *state, bool is_created)
{
	if (!is_created)
		fail(FAIL_LIMIT, "out of memory for reading archive \"%s\"", state->uri);
}

ByteSource
decompression_open(ByteSource stored, Bytes head, const char *uri)
{
	Decompression *state = mem_new(Decompression);
	ArchiveMember whole;

	*state = (Decompression){.uri = uri, .stored = stored, .piece = mem_alloc(PIECE_BYTES)};
	arena_on_release(release_decoders, state);
	if (bytes_start_with(head, bytes_of_string(GZIP_MAGIC)))
	{
		require_decoder(state, inflateInit2(&state->gzip, GZIP_WINDOW_BITS) == Z_OK);
		return (ByteSource){next_from_gzip, state, NULL};
	}
	if (bytes_start_with(head, bytes_of_string(XZ_MAGIC)))
	{
		require_decoder(state, lzma_stream_decoder(&state->xz, MAX_XZ_MEMORY, LZMA_CONCATENATED) ==
								   LZMA_OK);
		return (ByteSource){next_from_xz, state, NULL};
	}
	state->unpacker = unpacker_open(PACKED_BY_CODEC, stored, uri);
	require_intact(unpacker_next(state->unpacker, &whole), "archive \"%s\" is empty", uri);
	return (ByteSource){next_unpacked, state, NULL};
}
