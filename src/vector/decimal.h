/*
 * decimal.h
 *	  Decimals, held as unscaled 128-bit integers.
 */
#ifndef PAIMON_DECIMAL_H
#define PAIMON_DECIMAL_H

#include "vector/type.h"

/* The most digits of a DECIMAL that is held in 64 bits. */
#define MAX_NARROW_PRECISION 18

/* The widest DECIMAL of that scale in STORAGE_INT64 or STORAGE_INT128. It is never freed. */
extern const DataType *decimal_type_in(Storage storage, int scale);

/* 10 to a power from 0 to 38. */
extern Int128 power_of_ten(int exponent);

static inline UInt128
decimal_magnitude(Int128 value)
{
	return value < 0 ? -(UInt128) value : (UInt128) value;
}

static inline bool
decimal_fits(Int128 value, int precision)
{
	return decimal_magnitude(value) < (UInt128) power_of_ten(precision);
}

/* Big-endian two's complement of any length; FAIL_DAMAGED if it needs over 128 bits. */
extern Int128 decimal_from_big_endian(Bytes bytes);

/* The shortest such form, as a part of the 16 bytes of room. */
extern Bytes decimal_to_big_endian(Int128 value, uint8_t *room);

/* Rounds half away from zero.  Returns false if the result needs over 128 bits. */
extern bool decimal_rescale(Int128 value, int64_t from_scale, int64_t to_scale, Int128 *result);

/* Plain digits, with exactly that many after the point. */
extern char *decimal_format(Int128 value, int scale);

#endif /* PAIMON_DECIMAL_H */
