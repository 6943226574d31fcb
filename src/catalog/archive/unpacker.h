/*
 * unpacker.h
 *	  A reader of libarchive's, made fit for the server.
 *
 * It lives in the current arena, and reads its input once, from start to end.
 */
#ifndef PAIMON_UNPACKER_H
#define PAIMON_UNPACKER_H

#include "catalog/archive/members.h"
#include "io/file_stream.h"

typedef struct Unpacker Unpacker;

typedef enum Packing
{
	PACKED_AS_TAR,
	PACKED_AS_ZIP,	 /* members only, without the central directory */
	PACKED_BY_CODEC, /* one member: all the input, less its bzip2, zstd or lz4 */
} Packing;

/* The source may raise errors.  The URI is for messages. */
extern Unpacker *unpacker_open(Packing packing, ByteSource source, const char *uri);

/* False at the end. */
extern bool unpacker_next(Unpacker *unpacker, ArchiveMember *member);

/* Up to that much of the current member; 0 at its end. */
extern size_t unpacker_read(Unpacker *unpacker, uint8_t *target, size_t length);

/* All of the current member, which is FAIL_DAMAGED unless it has just that size. */
extern void unpacker_read_member(Unpacker *unpacker, const ArchiveMember *member, uint8_t *target);

#endif /* PAIMON_UNPACKER_H */
