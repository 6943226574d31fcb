/*
 * value_text.h
 *	  Values as Java Paimon writes them in text: in casts, in the names of
 *	  partitions and in system tables.
 */
#ifndef PAIMON_VALUE_TEXT_H
#define PAIMON_VALUE_TEXT_H

#include "base/calendar.h"
#include "vector/value.h"

/* What a cast to STRING gives.  The value is a scalar and not NULL, and may be borrowed. */
extern Bytes value_text(const DataType *type, Value value, TimeZone zone);

/*
 * What Java's toString() gives for the value as Paimon holds it: a DATE or TIME
 * is its number, and a timestamp is in ISO 8601's shortest form and in UTC.
 */
extern Bytes value_legacy_text(const DataType *type, Value value);

/* Whether there is nothing in it but what Java counts as white space. */
extern bool java_text_is_blank(Bytes text);

/* A positive number as digits[0].digits[1]... times ten to the exponent. */
typedef struct RealDigits
{
	char digits[24];
	int exponent;
} RealDigits;

/* The fewest digits, and no fewer than asked, that identify a finite magnitude. */
extern RealDigits real_shortest_digits(double real, bool is_float, int fewest);

/* Without an exponent, and with a digit on each side of the point. */
extern const char *real_digits_plain(const RealDigits *number);

#endif /* PAIMON_VALUE_TEXT_H */
