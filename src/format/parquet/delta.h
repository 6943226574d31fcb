/*
 * delta.h
 *	  Parquet's DELTA_BINARY_PACKED encoding of integers.
 *
 * Input must be followed by BUFFER_PADDING readable bytes.
 */
#ifndef PAIMON_DELTA_H
#define PAIMON_DELTA_H

#include "base/cursor.h"

typedef struct DeltaDecoder
{
	ByteCursor input;
	uint64_t miniblocks_per_block;
	uint64_t miniblock_size;
	uint64_t unclaimed; /* values after the current miniblock */
	uint64_t last_value;

	uint64_t min_delta;
	ByteCursor widths; /* of the block's remaining miniblocks */

	uint64_t miniblock_left;
	const uint8_t *packed;
	uint64_t next_bit;
	int width;
} DeltaDecoder;

extern DeltaDecoder delta_over(Bytes input);

/* What follows the encoded values, which need not have been read. */
extern Bytes delta_rest(const DeltaDecoder *decoder);

/* Values have 4 or 8 bytes, and their arithmetic wraps. */
extern void delta_read(DeltaDecoder *decoder, int count, size_t value_size, void *target);

#endif /* PAIMON_DELTA_H */
