/*
 * tar_file.c
 *	  Tar files, plain or compressed.
 *
 * Decompression is a stage of its own, which is read to its end, because that
 * is where its checksum is.
 */
#include "base/error.h"
#include "base/memory.h"
#include "catalog/archive/decompression.h"
#include "catalog/archive/unpacker.h"

#define PIECE_BYTES (256 * KIB)
#define USTAR_OFFSET 257

typedef struct TarFile
{
	Archive base;
	ByteSource stored;
	ByteSource plain; /* the same, decompressed */
	Unpacker *members;
} TarFile;

static bool
has_tar_header(Bytes head)
{
	return head.length > USTAR_OFFSET + 5 && memcmp(head.data + USTAR_OFFSET, "ustar", 5) == 0;
}

bool
tar_file_is_likely(Bytes head)
{
	return has_tar_header(head) || has_compression_magic(head);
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
	tar->stored = file_stream_source(file_stream_open(file, PIECE_BYTES, sha256));
	tar->plain = has_compression_magic(head) && !has_tar_header(head)
					 ? decompression_open(tar->stored, head, file->uri)
					 : tar->stored;
	tar->members = unpacker_open(PACKED_AS_TAR, tar->plain, file->uri);
	return &tar->base;
}
