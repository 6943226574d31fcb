/*
 * codec.h
 *	  Decompression, deflation and checksums.
 *
 * Output is appended to a buffer, which may move, and which a caller empties
 * to reuse.  The buffer grows with what the input really yields, never with
 * what it declares.  Input that does not decode is FAIL_DAMAGED.
 */
#ifndef PAIMON_CODEC_H
#define PAIMON_CODEC_H

#include "base/buffer.h"

typedef enum Codec
{
	CODEC_NONE,
	CODEC_ZSTD,
	CODEC_SNAPPY,
	CODEC_LZ4,		  /* one raw block */
	CODEC_LZ4_HADOOP, /* blocks with their sizes; or a raw one, as some writers mean by it */
	CODEC_GZIP,		  /* any number of members; or a zlib stream */
	CODEC_DEFLATE,	  /* with no header or trailer */
	CODEC_BROTLI,
	CODEC_BZIP2,
	CODEC_XZ,
} Codec;

/* The input must yield exactly that many bytes. */
extern void codec_decompress_exact(Codec codec, Bytes input, size_t size, ByteBuffer *output);

/* False if it yields more than that many.  With SIZE_MAX, only MAX_ALLOCATION bounds it. */
extern bool codec_decompress_bounded(Codec codec, Bytes input, size_t limit, ByteBuffer *output);

/* With CODEC_GZIP or CODEC_DEFLATE, into the current arena. */
extern Bytes codec_deflate(Codec codec, Bytes input);

/* Continues the CRC-32 of zlib and java.util.zip, which starts from 0. */
extern uint32_t crc32_update(uint32_t crc, Bytes bytes);

#endif /* PAIMON_CODEC_H */
