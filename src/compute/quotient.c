/*
 * quotient.c
 *	  Dividing decimals, with the scale and the rounding of the server's numeric.
 */
#include "compute/quotient.h"

#include "vector/decimal.h"

/* The server's numerics count in ten thousands, and its quotients have at least 16 digits. */
#define DECIMALS_PER_GROUP 4
#define QUOTIENT_DIGITS 16

/* A numeric's first group of four digits, and that group's power of 10000. */
typedef struct LeadingGroup
{
	int weight;
	int digits;
} LeadingGroup;

static int
count_digits(UInt128 magnitude)
{
	uint64_t high = (uint64_t) (magnitude >> 64);
	int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t) magnitude);
	int fewest = (bits - 1) * 1233 / 4096 + 1; /* that is about log10(2) */

	return fewest +
		   (fewest <= MAX_DECIMAL_PRECISION && magnitude >= (UInt128) power_of_ten(fewest));
}

static LeadingGroup
leading_group(UInt128 magnitude, int scale)
{
	if (magnitude == 0)
		return (LeadingGroup){0, 0};

	int weight = (int) floor_div(count_digits(magnitude) - 1 - scale, DECIMALS_PER_GROUP);
	int dropped = weight * DECIMALS_PER_GROUP + scale;

	if (dropped >= 0 && magnitude <= UINT64_MAX)
		return (LeadingGroup){weight,
							  (int) ((uint64_t) magnitude / (uint64_t) power_of_ten(dropped))};
	return (LeadingGroup){weight, (int) (dropped >= 0 ? magnitude / power_of_ten(dropped)
													  : magnitude * power_of_ten(-dropped))};
}

/* The scale that the server gives a quotient, unless an operand shows more decimals. */
static int
quotient_scale(LeadingGroup dividend, LeadingGroup divisor)
{
	int weight = dividend.weight - divisor.weight - (dividend.digits <= divisor.digits);

	return QUOTIENT_DIGITS - weight * DECIMALS_PER_GROUP;
}

/* x * 10^exponent / y, rounded half up. False if that overflows on the way. */
static bool
divide_rounding(UInt128 x, UInt128 y, int exponent, UInt128 *quotient)
{
	UInt128 *raised = exponent >= 0 ? &x : &y;
	int zeros = exponent >= 0 ? exponent : -exponent;

	if (zeros > MAX_DECIMAL_PRECISION ||
		__builtin_mul_overflow(*raised, (UInt128) power_of_ten(zeros), raised))
		return false;
	*quotient = x / y;

	UInt128 remainder = x - *quotient * y;

	*quotient += remainder >= y - remainder;
	return true;
}

bool
quotient_of(Numeral dividend, Numeral divisor, Int128 *unscaled, uint8_t *shown_scale)
{
	UInt128 x = decimal_magnitude(dividend.unscaled);
	UInt128 y = decimal_magnitude(divisor.unscaled);
	int scale = quotient_scale(leading_group(x, dividend.scale), leading_group(y, divisor.scale));
	UInt128 quotient;

	scale = GREATER(scale, GREATER(dividend.shown_scale, divisor.shown_scale));
	if (y == 0 || scale > QUOTIENT_SCALE ||
		!divide_rounding(x, y, scale - dividend.scale + divisor.scale, &quotient) ||
		__builtin_mul_overflow(quotient, (UInt128) power_of_ten(QUOTIENT_SCALE - scale),
							   &quotient) ||
		quotient >= (UInt128) power_of_ten(MAX_DECIMAL_PRECISION))
		return false;
	*unscaled = (Int128) ((dividend.unscaled < 0) != (divisor.unscaled < 0) ? -quotient : quotient);
	*shown_scale = (uint8_t) scale;
	return true;
}
