/*
 * rle.h
 *	  Parquet's hybrid of repeated and bit-packed runs of small integers.
 *
 * Input must be followed by BUFFER_PADDING readable bytes.  Asking for more
 * values than there are is FAIL_DAMAGED.
 */
#ifndef PAIMON_RLE_H
#define PAIMON_RLE_H

#include "base/cursor.h"

typedef struct RleDecoder
{
	ByteCursor input;
	int width;			   /* bits in a value, 0 to 32 */
	uint64_t run_left;	   /* values of the current run */
	const uint8_t *packed; /* its bits, or NULL if it repeats one value */
	uint64_t next_bit;
	uint32_t repeated;
} RleDecoder;

extern RleDecoder rle_over(Bytes input, int width);

/* Over input that is one bit-packed run, without a header. */
extern RleDecoder rle_over_packed(Bytes input, int width);

/* Returns the greatest value read.  May write BUFFER_PADDING bytes too many. */
extern uint32_t rle_read(RleDecoder *decoder, int count, uint32_t *target);

/* The same, for a width of at most 8. */
extern uint8_t rle_read_bytes(RleDecoder *state, int count, uint8_t *target);

extern void rle_skip(RleDecoder *decoder, int count);

/* Skips the values only if they are all in one run that repeats that value. */
extern bool rle_skip_repeats(RleDecoder *decoder, int count, uint32_t value);

#endif /* PAIMON_RLE_H */
