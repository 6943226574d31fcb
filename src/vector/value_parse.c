/*
 * value_parse.c
 *	  Reading values from text, as Java Paimon's casts do.
 *
 * Java has a different parser for nearly every type, and they disagree about
 * blanks, signs and fractions.  Each function here says what its own accepts.
 * Those that take a const char ** advance it over what they read.
 */
#include "vector/value_parse.h"

#include <stdlib.h>

#include "base/text.h"
#include "vector/decimal.h"
#include "vector/timestamp.h"

#define DIGITS "0123456789"

static bool
take(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	(*text)++;
	return true;
}

/* Returns whether it was a minus. */
static bool
take_sign(const char **text)
{
	return !take(text, '+') && take(text, '-');
}

/* Java's trim() removes control characters as well as spaces. */
static const char *
skip_blanks(const char *text)
{
	while (*text != '\0' && (uint8_t) *text <= ' ')
		text++;
	return text;
}

/* Any number of digits.  The value stops growing once it is beyond 64 bits. */
static Int128
take_digits(const char **text)
{
	Int128 value = 0;

	for (; ascii_is_digit(**text); (*text)++)
		value = value > UINT64_MAX ? value : value * 10 + (**text - '0');
	return value;
}

/* A number of that many digits. */
static bool
take_field(const char **text, int fewest, int most, int *field)
{
	const char *start = *text;

	*field = (int) take_digits(text);
	return *text - start >= fewest && *text - start <= most;
}

/* A number of up to 31 bits, with blanks around it. */
static bool
take_padded_field(const char **text, int *field)
{
	const char *start = *text = skip_blanks(*text);
	Int128 value = take_digits(text);
	bool is_valid = *text > start && value <= INT32_MAX;

	*field = (int) value;
	*text = skip_blanks(*text);
	return is_valid;
}

static bool
is_whole_number(const char *text)
{
	take(&text, '-');
	return text[0] != '\0' && text[strspn(text, DIGITS)] == '\0';
}

static bool
parse_boolean(const char *text, Value *value)
{
	static const char *const words[] = {"f", "t", "false", "true", "n", "y", "no", "yes", "0", "1"};

	for (int i = 0; i < COUNT_OF(words); i++)
	{
		if (string_equal_any_case(text, words[i]))
		{
			*value = value_of_integer(i % 2);
			return true;
		}
	}
	return false;
}

/* No blanks.  A fraction is dropped, and the digits on both sides of its point are optional. */
static bool
parse_integer(const char *text, int bits, Value *value)
{
	bool is_negative = take_sign(&text);

	if (*text == '\0')
		return false;

	Int128 magnitude = take_digits(&text);

	if (take(&text, '.'))
		take_digits(&text);
	*value = value_of_integer(is_negative ? -magnitude : magnitude);
	return *text == '\0' && magnitude < ((Int128) 1 << (bits - 1)) + is_negative;
}

/* Blanks around it, a suffix f or d, and hexadecimal with an exponent are allowed. */
static bool
parse_real(const char *text, bool is_float, Value *value)
{
	const char *number = text = skip_blanks(text);

	take_sign(&text);

	const char *rest = string_after(text, text[0] == 'N' ? "NaN" : "Infinity");
	char *end;

	*value = value_of_real(is_float ? strtof(number, &end) : strtod(number, &end));
	if (rest)
		return *skip_blanks(rest) == '\0';
	if (end == number || (!ascii_is_digit(text[0]) && text[0] != '.'))
		return false;
	if (text[0] == '0' && ascii_lower(text[1]) == 'x' && !strpbrk(text, "pP"))
		return false;
	return *skip_blanks(end + (ascii_lower(*end) == 'f' || ascii_lower(*end) == 'd')) == '\0';
}

/* The number made of the first digits of a mantissa, rounded half up by the next one. */
static Value
round_mantissa(const char *mantissa, Int128 kept, int precision)
{
	Int128 unscaled = 0;

	for (Int128 place = 0; place <= kept; place++)
	{
		take(&mantissa, '.');
		if (!ascii_is_digit(*mantissa) && unscaled == 0)
			break;

		int digit = ascii_is_digit(*mantissa) ? *mantissa++ - '0' : 0;

		if (place == kept)
			unscaled += digit >= 5;
		else if (decimal_fits(unscaled, precision - 1))
			unscaled = unscaled * 10 + digit;
		else
			return NULL_VALUE;
	}
	return decimal_fits(unscaled, precision) ? value_of_integer(unscaled) : NULL_VALUE;
}

/* No blanks; any number of digits, and an exponent. */
static bool
parse_decimal(const char *text, const DataType *type, Value *value)
{
	bool is_negative = take_sign(&text);
	const char *mantissa = text;
	size_t whole_digits = strspn(text, DIGITS);
	Int128 exponent = 0;

	text += whole_digits;
	if (take(&text, '.') ? whole_digits == 0 && !ascii_is_digit(*text) : whole_digits == 0)
		return false;
	text += strspn(text, DIGITS);
	if (take(&text, 'e') || take(&text, 'E'))
	{
		int sign = take_sign(&text) ? -1 : 1;

		if (!ascii_is_digit(*text))
			return false;
		exponent = sign * take_digits(&text);
	}
	if (*text != '\0' || exponent != (int32_t) exponent)
		return false;

	*value = round_mantissa(mantissa, exponent + whole_digits + type->scale, type->precision);
	if (is_negative)
		value->integer = -value->integer;
	return true;
}

/* A year, then optionally a month and a day.  What follows the first space is ignored. */
static bool
parse_date(char *whole_text, Value *value)
{
	char *space = strchr(whole_text, ' ');
	const char *text = whole_text;
	int fields[] = {0, 1, 1};
	int count = 0;

	if (space && space != whole_text)
		*space = '\0';
	do
	{
		if (!take_padded_field(&text, &fields[count++]))
			return false;
	} while (count < COUNT_OF(fields) && take(&text, '-'));

	CivilDate date = {fields[0], fields[1], fields[2]};

	if (*text != '\0' || date.year > 9999 || !civil_is_valid(date))
		return false;
	*value = value_of_integer(civil_to_days(date));
	return true;
}

/* Rounds to milliseconds.  Any character up to a zone offset counts as a digit, if only as 0. */
static int
take_lenient_millis(const char **text)
{
	const char *digits = skip_blanks(*text);
	size_t length = strcspn(digits, "+-");
	int millis = 0;

	for (size_t i = 0; i < 3; i++)
		millis = millis * 10 + (i < length && ascii_is_digit(digits[i]) ? digits[i] - '0' : 0);
	*text = digits + length;
	return millis + (length > 3 && (uint8_t) digits[3] >= '5');
}

/* Up to that many fields parted by colons, as milliseconds; none is checked for its range. */
static bool
take_clock(const char **text, int most_fields, int64_t *millis)
{
	static const int64_t units[] = {3600000, 60000, 1000};
	int count = 0;
	int field;

	*millis = 0;
	do
	{
		if (!take_padded_field(text, &field))
			return false;
		*millis += field * units[count++];
	} while (count < most_fields && take(text, ':'));
	if (count == COUNT_OF(units) && take(text, '.'))
		*millis += take_lenient_millis(text);
	return true;
}

/* Java adds a zone offset where it ought to subtract it, and may leave the day. */
static bool
parse_time(const char *text, Value *value)
{
	int64_t millis;
	int64_t offset = 0;

	if (!take_clock(&text, 3, &millis))
		return false;
	if (*text == '+' || *text == '-')
	{
		int sign = take_sign(&text) ? -1 : 1;

		if (!take_clock(&text, 2, &offset))
			return false;
		offset *= sign;
	}
	*value = value_of_integer((int32_t) (millis + offset));
	return *text == '\0';
}

/* What follows the date.  Only after a T may the seconds be left out. */
static bool
take_time_of_day(const char **text, CivilTime *time)
{
	bool is_iso = take(text, 'T');

	if (!is_iso && !take(text, ' '))
		return true;
	if (!take_field(text, 1, 2, &time->hour) || !take(text, ':') ||
		!take_field(text, 1, 2, &time->minute))
		return false;
	if (!take(text, ':'))
		return is_iso;
	if (!take_field(text, 1, 2, &time->second))
		return false;
	if (!take(text, '.'))
		return true;

	const char *fraction = *text;

	if (!take_field(text, 0, 9, &time->nanos))
		return false;
	time->nanos *= (int) power_of_ten(9 - (int) (*text - fraction));
	return true;
}

/* A day beyond the end of its month means the last one, and 24:00:00 the next midnight. */
static bool
parse_wall_clock(const char *text, int precision, Int128 *nanos)
{
	CivilTime time = {0};
	int year;

	if (!take_field(&text, 4, 4, &year) || !take(&text, '-') ||
		!take_field(&text, 1, 2, &time.date.month) || !take(&text, '-') ||
		!take_field(&text, 1, 2, &time.date.day) || !take_time_of_day(&text, &time))
		return false;
	time.date.year = year;
	while (time.date.day > 28 && time.date.day <= 31 && !civil_is_valid(time.date))
		time.date.day--;

	bool ends_day = time.hour == 24 && time.minute == 0 && time.second == 0 && time.nanos == 0;

	if (*text != '\0' || year == 0 || !civil_is_valid(time.date) || (time.hour > 23 && !ends_day) ||
		time.minute > 59 || time.second > 59)
		return false;
	time.nanos -= time.nanos % (int) power_of_ten(9 - precision);
	*nanos = civil_time_to_nanos(time);
	return true;
}

/* Without a zone, a bare number counts seconds or their thousandths, as the precision says. */
static bool
parse_timestamp(const char *text, const DataType *type, TimeZone zone, Value *value)
{
	Int128 nanos;

	if (type->kind == TYPE_TIMESTAMP && is_whole_number(text))
	{
		if (type->precision % 3 != 0 || !parse_integer(text, 64, value))
			return false;
		nanos = value->integer * power_of_ten(9 - type->precision);
	}
	else if (!parse_wall_clock(text, type->precision, &nanos))
		return false;
	if (type->kind == TYPE_TIMESTAMP_LTZ)
		nanos = instant_of_wall_clock(zone, nanos);
	*value = timestamp_from_nanos(type, nanos);
	return true;
}

bool
value_parse(const DataType *type, Bytes bytes, TimeZone zone, Value *value)
{
	if (bytes.length == 0 || memchr(bytes.data, '\0', bytes.length))
		return false;

	char *text = string_of_bytes(bytes);

	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			return parse_boolean(text, value);
		case TYPE_FLOAT:
		case TYPE_DOUBLE:
			return parse_real(text, type->kind == TYPE_FLOAT, value);
		case TYPE_DECIMAL:
			return parse_decimal(text, type, value);
		case TYPE_DATE:
			return is_whole_number(text) ? parse_integer(text, 32, value) : parse_date(text, value);
		case TYPE_TIME:
			return is_whole_number(text) ? parse_integer(text, 32, value) : parse_time(text, value);
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMP_LTZ:
			return parse_timestamp(text, type, zone, value);
		default:
			return parse_integer(text, type_integer_bits(type), value);
	}
}
