/*
 * tar_file.c
 *	  Tar files, plain or compressed.
 *
 * Decompression is a stage of its own, which is read to its end, because that
 * is where its checksum is.  libarchive does not check gzip's, so zlib does that stage.
 */
#include <zlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "catalog/archive/unpacker.h"

#define PIECE_BYTES (256 * KIB)
#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define USTAR_OFFSET 257

typedef struct TarFile
{
	Archive base;
	const char *uri;
	ByteSource stored;
	ByteSource plain; /* the same, decompressed */
	uint8_t *piece;
	Unpacker *members;

	/* One of these is used, if the file is compressed. */
	Unpacker *codec;
	z_stream gzip;
	bool is_between_streams;
} TarFile;

static bool
has_tar_header(Bytes head)
{
	return head.length > USTAR_OFFSET + 5 && memcmp(head.data + USTAR_OFFSET, "ustar", 5) == 0;
}

static bool
is_compressed(Bytes head)
{
	/* gzip, bzip2, xz, zstd, the skippable frame that pzstd starts with, and lz4 */
	static const char *const magics[] = {GZIP_MAGIC,		 "BZh",
										 "\xfd\x37zXZ",		 "\x28\xb5\x2f\xfd",
										 "\x50\x2a\x4d\x18", "\x04\x22\x4d\x18"};

	for (int i = 0; i < COUNT_OF(magics); i++)
	{
		if (bytes_start_with(head, bytes_of_string(magics[i])))
			return !has_tar_header(head);
	}
	return false;
}

bool
tar_file_is_likely(Bytes head)
{
	return has_tar_header(head) || is_compressed(head);
}

static Bytes
next_decoded(void *arg)
{
	TarFile *tar = arg;

	return bytes_of(tar->piece, unpacker_read(tar->codec, tar->piece, PIECE_BYTES));
}

/* A file may hold several gzip streams, and be padded with zeros. */
static Bytes
next_inflated(void *arg)
{
	TarFile *tar = arg;
	z_stream *gzip = &tar->gzip;

	gzip->next_out = tar->piece;
	gzip->avail_out = PIECE_BYTES;
	while (gzip->avail_out == PIECE_BYTES)
	{
		check_interrupts();
		if (gzip->avail_in == 0)
		{
			Bytes input = tar->stored.next(tar->stored.arg);

			if (input.length == 0 && tar->is_between_streams)
				break;
			gzip->next_in = (uint8_t *) input.data;
			gzip->avail_in = input.length;
		}
		for (; tar->is_between_streams && gzip->avail_in > 0 && *gzip->next_in == 0;
			 gzip->next_in++)
			gzip->avail_in--;
		if (tar->is_between_streams && gzip->avail_in == 0)
			continue;

		int status = inflate(gzip, Z_NO_FLUSH);

		tar->is_between_streams = status == Z_STREAM_END;
		require_intact(status == Z_OK || (tar->is_between_streams && inflateReset(gzip) == Z_OK),
					   "gzip file \"%s\" is damaged: %s", tar->uri,
					   gzip->msg ? gzip->msg : "it ends too soon");
	}
	return bytes_of(tar->piece, PIECE_BYTES - gzip->avail_out);
}

static void
release_gzip(void *gzip)
{
	inflateEnd(gzip);
}

static ByteSource
decompressed(TarFile *tar, Bytes head)
{
	ArchiveMember whole;

	tar->piece = mem_alloc(PIECE_BYTES);
	if (bytes_start_with(head, bytes_of_string(GZIP_MAGIC)))
	{
		arena_on_release(release_gzip, &tar->gzip);
		if (inflateInit2(&tar->gzip, GZIP_WINDOW_BITS) != Z_OK)
			fail(FAIL_LIMIT, "out of memory for reading archive \"%s\"", tar->uri);
		return (ByteSource){next_inflated, tar, NULL};
	}
	tar->codec = unpacker_open(PACKED_BY_CODEC, tar->stored, tar->uri);
	require_intact(unpacker_next(tar->codec, &whole), "archive \"%s\" is empty", tar->uri);
	return (ByteSource){next_decoded, tar, NULL};
}

static void
drain(ByteSource source)
{
	while (source.next(source.arg).length > 0)
		check_interrupts();
}

static bool
tar_next(Archive *archive, ArchiveMember *member)
{
	TarFile *tar = (TarFile *) archive;

	if (unpacker_next(tar->members, member))
		return true;
	drain(tar->plain);
	drain(tar->stored);
	return false;
}

static void
tar_read(Archive *archive, const ArchiveMember *member, uint8_t *target)
{
	unpacker_read_member(((TarFile *) archive)->members, member, target);
}

Archive *
tar_file_open(InputFile *file, Bytes head, const char *sha256)
{
	TarFile *tar = mem_new(TarFile);

	tar->base = (Archive){tar_next, tar_read};
	tar->uri = file->uri;
	tar->stored = file_stream_source(file_stream_open(file, PIECE_BYTES, sha256));
	tar->plain = is_compressed(head) ? decompressed(tar, head) : tar->stored;
	tar->members = unpacker_open(PACKED_AS_TAR, tar->plain, file->uri);
	return &tar->base;
}
