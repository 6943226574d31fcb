/*
 * orc_rle.h
 *	  The run-length encodings of ORC streams.
 */
#ifndef PAIMON_ORC_RLE_H
#define PAIMON_ORC_RLE_H

#include "format/orc/orc_stream.h"

typedef enum OrcCoding
{
	CODING_RAW, /* no runs: the caller reads the stream itself */
	CODING_BITS,
	CODING_BYTES,
	CODING_INTEGERS_V1,
	CODING_INTEGERS_V2,
} OrcCoding;

typedef struct OrcDecoder
{
	OrcStream stream;
	OrcCoding coding;
	bool is_signed;

	int64_t *run; /* the last one decoded */
	int run_length;
	int run_used;

	uint8_t byte; /* whose bits are being read, highest first */
	int bits_left;
} OrcDecoder;

extern OrcDecoder *orc_decoder_create(OrcSource *source, ByteRange range, OrcCoding coding,
									  bool is_signed);

/* Integers, or bytes with their sign. */
extern void orc_decoder_read(OrcDecoder *decoder, int64_t *values, int count);

/* Bits, each as a byte of 0 or 1. */
extern void orc_decoder_read_bits(OrcDecoder *decoder, uint8_t *bits, int count);

/* Values of any coding; bytes if it is raw. */
extern void orc_decoder_skip(OrcDecoder *decoder, uint64_t count);

/* How many numbers of a row index entry orc_decoder_seek() takes. */
extern int orc_decoder_position_count(const OrcDecoder *decoder);
extern void orc_decoder_seek(OrcDecoder *decoder, const uint64_t *positions);

#endif /* PAIMON_ORC_RLE_H */
