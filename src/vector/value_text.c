/*
 * value_text.c
 *	  Values as Java Paimon writes them in text.
 *
 * The server keeps LC_NUMERIC at "C", so the C library's conversions of
 * floating-point numbers use a full stop.
 */
#include "vector/value_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"
#include "vector/decimal.h"
#include "vector/timestamp.h"

static RealDigits
digits_of_integer(uint64_t integer, int exponent)
{
	RealDigits result;
	int length = snprintf(result.digits, sizeof(result.digits), "%" PRIu64, integer);

	result.exponent = exponent + length - 1;
	while (length > 1 && result.digits[length - 1] == '0')
		result.digits[--length] = '\0';
	return result;
}

static bool
reads_back(uint64_t integer, int exponent, double magnitude, bool is_float)
{
	char text[40];

	snprintf(text, sizeof(text), "%" PRIu64 "e%d", integer, exponent);
	return (is_float ? strtof(text, NULL) : strtod(text, NULL)) == magnitude;
}

RealDigits
real_shortest_digits(double real, bool is_float, int fewest)
{
	double magnitude = fabs(real);

	/* Up to this many digits, rounding a normal number finds any shorter form too. */
	int count = magnitude < (is_float ? 0x1p-126 : 0x1p-1022) ? fewest : is_float ? 6 : 15;

	for (;; count++)
	{
		char text[40];
		uint64_t integer = 0;
		const char *c = text;

		snprintf(text, sizeof(text), "%.*e", count - 1, magnitude);
		for (; *c != 'e'; c++)
			integer = ascii_is_digit(*c) ? integer * 10 + (*c - '0') : integer;

		int exponent = (int) strtol(c + 1, NULL, 10) - (count - 1);

		if (reads_back(integer, exponent, magnitude, is_float))
			return digits_of_integer(integer, exponent);

		/* The gap above a power of two is twice the gap below it. */
		if (reads_back(integer + 1, exponent, magnitude, is_float))
			return digits_of_integer(integer + 1, exponent);
	}
}

const char *
real_digits_plain(const RealDigits *number)
{
	int length = (int) strlen(number->digits);
	int whole = number->exponent + 1;
	ByteBuffer text = {0};

	for (int place = LESSER(whole - 1, 0); place < GREATER(length, whole + 1); place++)
	{
		if (place == whole)
			buffer_append_byte(&text, '.');
		buffer_append_byte(&text, place >= 0 && place < length ? number->digits[place] : '0');
	}
	return buffer_string(&text);
}

/*
 * Java before 19, on which Flink and Spark mostly run, does not shorten a whole
 * number that fits in 63 bits.  It drops only as many digits as a quarter of
 * the gap to the next number spans.
 */
static RealDigits
java_digits(double magnitude, bool is_float)
{
	if (magnitude < 1 || magnitude >= 0x1p63 || magnitude != floor(magnitude))
		return real_shortest_digits(magnitude, is_float, 2);

	int spare_bits = ilogb(magnitude) - (is_float ? 24 : 53) - 1;
	uint64_t unit = 1;
	int dropped = 0;

	for (; spare_bits > 0 && unit * 10 <= UINT64_C(1) << spare_bits; unit *= 10)
		dropped++;
	return digits_of_integer(((uint64_t) magnitude + unit / 2) / unit, dropped);
}

static const char *
real_text(double real, bool is_float)
{
	if (isnan(real))
		return "NaN";
	if (isinf(real))
		return real < 0 ? "-Infinity" : "Infinity";
	if (real == 0)
		return signbit(real) ? "-0.0" : "0.0";

	RealDigits number = java_digits(fabs(real), is_float);
	const char *sign = real < 0 ? "-" : "";

	if (number.exponent >= -3 && number.exponent < 7)
		return string_format("%s%s", sign, real_digits_plain(&number));
	return string_format("%s%c.%sE%d", sign, number.digits[0],
						 number.digits[1] ? number.digits + 1 : "0", number.exponent);
}

/* A point and nine digits, less the trailing zeros that the fewest allowed can spare. */
static const char *
fraction_text(int nanos, int fewest)
{
	char *text = string_format(".%09d", nanos);
	int digits = 9;

	while (digits > fewest && text[digits] == '0')
		digits--;
	text[digits == 0 ? 0 : digits + 1] = '\0';
	return text;
}

/* Java keeps only the last four digits of the year. */
static const char *
date_text(CivilDate date)
{
	return string_format("%04d-%02d-%02d", (int) (date.year % 10000), date.month, date.day);
}

static const char *
time_text(int64_t millis, int precision)
{
	if (millis < 0)
		millis = floor_mod(millis, MILLIS_PER_DAY);

	int seconds = (int) (millis / MILLIS_PER_SECOND);
	const char *fraction = fraction_text((int) (millis % MILLIS_PER_SECOND * NANOS_PER_MILLI), 1);

	return string_format("%02d:%02d:%02d%.*s", seconds / 3600 % 100, seconds / 60 % 60,
						 seconds % 60, precision == 0 ? 0 : precision + 1, fraction);
}

static const char *
timestamp_text(Int128 nanos, int precision)
{
	CivilTime time = civil_time_from_nanos(nanos);

	return string_format("%s %02d:%02d:%02d%s", date_text(time.date), time.hour, time.minute,
						 time.second, fraction_text(time.nanos, precision));
}

static const char *
iso_timestamp_text(Int128 nanos)
{
	CivilTime time = civil_time_from_nanos(nanos);
	int64_t year = time.date.year;
	ByteBuffer text = {0};

	if (year < 0 || year > 9999)
		buffer_append_byte(&text, year < 0 ? '-' : '+');
	buffer_append_format(&text, "%04" PRId64 "-%02d-%02dT%02d:%02d", year < 0 ? -year : year,
						 time.date.month, time.date.day, time.hour, time.minute);
	if (time.second != 0 || time.nanos != 0)
		buffer_append_format(&text, ":%02d", time.second);
	if (time.nanos != 0)
	{
		int digits = time.nanos % 1000 != 0 ? 9 : time.nanos % NANOS_PER_MILLI != 0 ? 6 : 3;

		buffer_append_string(&text, fraction_text(time.nanos, digits));
	}
	return buffer_string(&text);
}

static const char *
scalar_text(const DataType *type, Value value, TimeZone zone)
{
	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			return value.integer ? "true" : "false";
		case TYPE_FLOAT:
		case TYPE_DOUBLE:
			return real_text(value.real, type->kind == TYPE_FLOAT);
		case TYPE_DECIMAL:
			return decimal_format(value.integer, type->scale);
		case TYPE_DATE:
			return date_text(civil_from_days((int64_t) value.integer));
		case TYPE_TIME:
			return time_text((int64_t) value.integer, type->precision);
		case TYPE_TIMESTAMP:
			return timestamp_text(timestamp_to_nanos(type, value), type->precision);
		case TYPE_TIMESTAMP_LTZ:
			return timestamp_text(wall_clock_of_instant(zone, timestamp_to_nanos(type, value)),
								  type->precision);
		default:
			return decimal_format(value.integer, 0);
	}
}

Bytes
value_text(const DataType *type, Value value, TimeZone zone)
{
	if (type->storage == STORAGE_BYTES)
		return value.bytes;
	return bytes_of_string(scalar_text(type, value, zone));
}

Bytes
value_legacy_text(const DataType *type, Value value)
{
	if (type->kind == TYPE_DATE || type->kind == TYPE_TIME)
		return bytes_of_string(decimal_format(value.integer, 0));
	if (type_is_timestamp(type))
		return bytes_of_string(iso_timestamp_text(timestamp_to_nanos(type, value)));
	return value_text(type, value, (TimeZone){0});
}

/* Unicode's separators, but for the three that forbid a line break. */
static bool
is_wide_blank(const uint8_t *three_bytes)
{
	int c = (three_bytes[0] & 0x0f) << 12 | (three_bytes[1] & 0x3f) << 6 | (three_bytes[2] & 0x3f);

	return c == 0x1680 || (c >= 0x2000 && c <= 0x200a && c != 0x2007) || c == 0x2028 ||
		   c == 0x2029 || c == 0x205f || c == 0x3000;
}

bool
java_text_is_blank(Bytes text)
{
	while (text.length > 0)
	{
		int width = utf8_character_width(text);
		uint8_t first = text.data[0];

		if (width == 3 ? !is_wide_blank(text.data)
					   : !ascii_is_blank(first) && (first < 0x1c || first > 0x1f))
			return false;
		text = bytes_of(text.data + width, text.length - width);
	}
	return true;
}
