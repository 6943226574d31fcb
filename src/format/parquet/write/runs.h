/*
 * runs.h
 *	  Encoding small integers as Parquet's repeated and bit-packed runs.
 */
#ifndef PAIMON_RUNS_H
#define PAIMON_RUNS_H

#include "base/buffer.h"

/* The bits that values up to this one need; at least 1. */
static inline int
bit_width(uint32_t greatest)
{
	return 32 - __builtin_clz(greatest | 1);
}

extern void runs_encode_codes(ByteBuffer *output, const uint32_t *codes, size_t count, int width);

/* Led by their length, as in a data page. */
extern void runs_encode_levels(ByteBuffer *output, Bytes levels, int greatest);

/* A bit for each byte, without a header: the PLAIN encoding of booleans. */
extern void runs_pack_booleans(ByteBuffer *output, Bytes booleans);

#endif /* PAIMON_RUNS_H */
