/*
 * numeric.h
 *	  Between unscaled decimals and the server's numeric.
 */
#ifndef PAIMON_NUMERIC_H
#define PAIMON_NUMERIC_H

#include "base/base.h"

/* The greatest scale, and the room for any value, of the numerics that we build. */
#define MAX_BUILT_SCALE 63
#define MAX_BUILT_NUMERIC_SIZE 32

/* A numeric's digits count in ten thousands. */
#define DECIMALS_PER_DIGIT 4

/* A finite numeric is the sum of digits[i] * 10000 ^ (weight - i). */
typedef struct NumericParts
{
	bool negative;
	int weight;
	int scale; /* decimal digits shown after the point */
	int ndigits;
	const int16 *digits;
} NumericParts;

/* Builds it in place, on a 4-byte boundary, and returns its size. */
extern size_t numeric_build(Int128 unscaled, int scale, void *target);

/* False for NaN and the infinities. */
extern bool numeric_parts(Datum numeric, NumericParts *parts);

/* The value at the numeric's own scale; false if that needs over 128 bits. */
extern bool numeric_unscaled(const NumericParts *parts, Int128 *unscaled);

#endif /* PAIMON_NUMERIC_H */
