/*
 * numeric.c
 *	  Between unscaled decimals and the server's numeric.
 *
 * The server keeps numeric's layout private, and its public constructors cost
 * more than everything else that we do for a row.  The layout is the on-disk
 * format, which pg_upgrade keeps the same from one major to the next.
 */
#include "postgres.h"

#include "fmgr.h"

#include "base/compat.h"
#include "bridge/convert/numeric.h"
#include "vector/decimal.h"

#define DIGIT_BASE 10000
#define MAX_DIGITS 11

/* The first 16 bits of a numeric. */
#define FORM_MASK 0xC000
#define FORM_LONG_NEGATIVE 0x4000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xC000
#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_WEIGHT_SIGN 0x0040
#define SHORT_WEIGHT_MASK 0x003F

/* Fills digits backwards from the end, and returns the first.  The last digit may be partial. */
#define DEFINE_SPLIT_DIGITS(name, Type) \
	static inline int16 *name(Type magnitude, int last_decimals, int16 *end) \
	{ \
		int16 *digit = end; \
		if (last_decimals == 1) \
			*--digit = (int16) (magnitude % 10 * 1000), magnitude /= 10; \
		else if (last_decimals == 2) \
			*--digit = (int16) (magnitude % 100 * 100), magnitude /= 100; \
		else if (last_decimals == 3) \
			*--digit = (int16) (magnitude % 1000 * 10), magnitude /= 1000; \
		for (; magnitude != 0; magnitude /= DIGIT_BASE) \
			*--digit = (int16) (magnitude % DIGIT_BASE); \
		return digit; \
	}

DEFINE_SPLIT_DIGITS(split_narrow, uint64)
DEFINE_SPLIT_DIGITS(split_wide, UInt128)

size_t
numeric_build(Int128 unscaled, int scale, void *target)
{
	int16 digits[2 * MAX_DIGITS + 1] = {0};
	int16 *end = digits + MAX_DIGITS;
	UInt128 magnitude = decimal_magnitude(unscaled);
	int last_decimals = scale % DECIMALS_PER_DIGIT;
	const int16 *first = magnitude <= UINT64_MAX
							 ? split_narrow((uint64) magnitude, last_decimals, end)
							 : split_wide(magnitude, last_decimals, end);
	int weight = (int) (end - first) - (scale + DECIMALS_PER_DIGIT - 1) / DECIMALS_PER_DIGIT - 1;

	while (end > first && end[-1] == 0)
		end--;
	if (magnitude == 0)
		weight = 0;

	uint16 *header = (uint16 *) ((char *) target + VARHDRSZ);
	size_t size = VARHDRSZ + (1 + end - first) * sizeof(int16);

	SET_VARSIZE(target, size);
	*header = FORM_SHORT | (unscaled < 0 ? SHORT_NEGATIVE : 0) | scale << SHORT_SCALE_SHIFT |
			  (weight & (SHORT_WEIGHT_SIGN | SHORT_WEIGHT_MASK));

	/* A copy of fixed size is a pair of moves; the target has room for the excess. */
	memcpy(header + 1, first, (MAX_DIGITS + 1) * sizeof(int16));
	return size;
}

bool
numeric_parts(Datum numeric, NumericParts *parts)
{
	const struct varlena *plain = PG_DETOAST_DATUM(numeric);
	const int16 *words = (const int16 *) VARDATA(plain);
	uint16 header = (uint16) words[0];
	bool is_short = (header & FORM_MASK) == FORM_SHORT;

	if ((header & FORM_MASK) == FORM_SPECIAL)
		return false;
	if (is_short)
	{
		parts->negative = (header & SHORT_NEGATIVE) != 0;
		parts->scale = (header >> SHORT_SCALE_SHIFT) & MAX_BUILT_SCALE;
		parts->weight = (header & SHORT_WEIGHT_MASK) - (header & SHORT_WEIGHT_SIGN);
	}
	else
	{
		parts->negative = (header & FORM_MASK) == FORM_LONG_NEGATIVE;
		parts->scale = header & LONG_SCALE_MASK;
		parts->weight = words[1];
	}
	parts->digits = words + (is_short ? 1 : 2);
	parts->ndigits = (int) ((VARSIZE(plain) - VARHDRSZ) / sizeof(int16)) - (is_short ? 1 : 2);
	return true;
}

bool
numeric_unscaled(const NumericParts *parts, Int128 *unscaled)
{
	*unscaled = 0;
	for (int i = 0; i < parts->ndigits; i++)
	{
		int digit_scale = (i - parts->weight) * DECIMALS_PER_DIGIT;
		Int128 term;

		if (!decimal_rescale(parts->negative ? -parts->digits[i] : parts->digits[i], digit_scale,
							 parts->scale, &term) ||
			__builtin_add_overflow(*unscaled, term, unscaled))
			return false;
	}
	return true;
}
