/*
 * quotient.h
 *	  Dividing decimals, with the scale and the rounding of the server's numeric.
 */
#ifndef PAIMON_QUOTIENT_H
#define PAIMON_QUOTIENT_H

#include "base/base.h"

/* The scale at which quotients are held. Each shows as many decimals as the server gives it. */
#define QUOTIENT_SCALE 24

typedef struct Numeral
{
	Int128 unscaled;
	int scale;
	int shown_scale; /* no greater; the other decimals are zeros */
} Numeral;

/* False if the divisor is zero, or the quotient does not fit a DECIMAL of QUOTIENT_SCALE. */
extern bool quotient_of(Numeral dividend, Numeral divisor, Int128 *unscaled, uint8_t *shown_scale);

#endif /* PAIMON_QUOTIENT_H */
