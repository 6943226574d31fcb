/*
 * cast.c
 *	  Java Paimon's casts between scalar types.
 *
 * They are not PostgreSQL's: integers wrap, a DECIMAL that overflows is NULL,
 * and strings are cut to fit.  Where releases differ, this follows the newest.
 */
#include "vector/cast.h"

#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "vector/decimal.h"
#include "vector/timestamp.h"
#include "vector/value_parse.h"
#include "vector/value_text.h"

/* Bytes of a rejected value that an error quotes. */
#define QUOTED_LENGTH 100

typedef Value (*CastFunction)(const Cast *cast, Value value);

struct Cast
{
	CastFunction function;
	const DataType *from;
	const DataType *to;
	TimeZone zone;
};

Int128
integer_wrap(const DataType *type, Int128 integer)
{
	int unused = 128 - type_integer_bits(type);

	return (Int128) ((UInt128) integer << unused) >> unused;
}

static Value
keep_low_bits(const DataType *type, Int128 integer)
{
	return value_of_integer(integer_wrap(type, integer));
}

/* From here on, an exact number is a BOOLEAN, an integer or a DECIMAL. */
static Value
exact_to_integer(const Cast *cast, Value value)
{
	return keep_low_bits(cast->to, value.integer / power_of_ten(cast->from->scale));
}

static Value
exact_to_decimal(const Cast *cast, Value value)
{
	Int128 result;

	if (!decimal_rescale(value.integer, cast->from->scale, cast->to->scale, &result) ||
		!decimal_fits(result, cast->to->precision))
		return NULL_VALUE;
	return value_of_integer(result);
}

static Value
real_to_real(const Cast *cast, Value value)
{
	return value_of_real(cast->to->kind == TYPE_FLOAT ? (float) value.real : value.real);
}

static Value
exact_to_real(const Cast *cast, Value value)
{
	const DataType *from = cast->from;
	int64_t narrow = (int64_t) value.integer;

	if (from->kind != TYPE_DECIMAL)
		return value_of_real(cast->to->kind == TYPE_FLOAT ? (float) narrow : (double) narrow);

	/* Java rounds a narrow decimal twice, and a wide one correctly. */
	double real = from->storage == STORAGE_INT64
					  ? (double) narrow / (double) power_of_ten(from->scale)
					  : strtod(decimal_format(value.integer, from->scale), NULL);

	return real_to_real(cast, value_of_real(real));
}

static Value
integer_to_boolean(const Cast *cast, Value value)
{
	return value_of_integer(value.integer != 0);
}

/* Saturates at 32 or 64 bits, and wraps from there to the narrower types. */
static Value
real_to_integer(const Cast *cast, Value value)
{
	int64_t highest = cast->to->kind == TYPE_BIGINT ? INT64_MAX : INT32_MAX;

	if (isnan(value.real))
		return value_of_integer(0);
	if (fabs(value.real) > (double) highest || value.real == (double) highest)
		return keep_low_bits(cast->to, value.real > 0 ? highest : -highest - 1);
	return keep_low_bits(cast->to, (int64_t) value.real);
}

static Value
parse_or_fail(const Cast *cast, Bytes text)
{
	Value result;

	if (!value_parse(cast->to, text, cast->zone, &result))
		fail_with(FAIL_BAD_VALUE, "The value was written before the column's type was changed.",
				  NULL, "cannot cast \"%.*s\" from %s to %s",
				  (int) LESSER(text.length, QUOTED_LENGTH),
				  text.length ? (const char *) text.data : "", type_name(cast->from),
				  type_name(cast->to));
	return result;
}

static Value
string_to_other(const Cast *cast, Value value)
{
	return parse_or_fail(cast, value.bytes);
}

/* By way of the text of a DOUBLE, even for a FLOAT. */
static Value
real_to_decimal(const Cast *cast, Value value)
{
	static const DataType double_type = {.kind = TYPE_DOUBLE, .storage = STORAGE_DOUBLE};

	return parse_or_fail(cast, value_text(&double_type, value, cast->zone));
}

static Value
padded(Bytes bytes, uint8_t filler, size_t count)
{
	if (count == 0)
		return value_of_bytes(bytes);

	ByteBuffer result = buffer_create(bytes.length + count);

	buffer_append(&result, bytes);
	memset(buffer_extend(&result, count), filler, count);
	return value_of_bytes(buffer_bytes(&result));
}

static Value
any_to_string(const Cast *cast, Value value)
{
	Bytes text = value_text(cast->from, value, cast->zone);
	size_t room = cast->to->precision;
	size_t end = 0;

	if (cast->to->kind == TYPE_VARCHAR && text.length <= room)
		return value_of_bytes(text);
	for (; end < text.length && room > 0; room--)
	{
		int width = utf8_character_width(bytes_of(text.data + end, text.length - end));

		end += GREATER(width, 1);
	}
	return padded(bytes_of(text.data, end), ' ', cast->to->kind == TYPE_CHAR ? room : 0);
}

static Value
bytes_to_binary(const Cast *cast, Value value)
{
	size_t room = cast->to->precision;
	Bytes kept = bytes_of(value.bytes.data, LESSER(value.bytes.length, room));

	return padded(kept, 0, cast->to->kind == TYPE_BINARY ? room - kept.length : 0);
}

/* What a clock in the zone shows for a DATE, TIME or timestamp, in nanoseconds. */
static Int128
wall_clock(const Cast *cast, Value value)
{
	if (cast->from->kind == TYPE_DATE)
		return value.integer * NANOS_PER_DAY;
	if (cast->from->kind == TYPE_TIME)
		return value.integer * NANOS_PER_MILLI;

	Int128 nanos = timestamp_to_nanos(cast->from, value);

	return cast->from->kind == TYPE_TIMESTAMP ? nanos : wall_clock_of_instant(cast->zone, nanos);
}

static Value
timestamp_to_date(const Cast *cast, Value value)
{
	return value_of_integer((int32_t) floor_div_wide(wall_clock(cast, value), NANOS_PER_DAY));
}

static Value
timestamp_to_time(const Cast *cast, Value value)
{
	int64_t millis = (int64_t) floor_div_wide(wall_clock(cast, value), NANOS_PER_MILLI);

	return value_of_integer(floor_mod(millis, MILLIS_PER_DAY));
}

static Value
timestamp_to_integer(const Cast *cast, Value value)
{
	Int128 nanos = timestamp_to_nanos(cast->from, value);

	return keep_low_bits(cast->to, floor_div_wide(nanos, NANOS_PER_SECOND));
}

/* Java stores the zone's wall clock where the instant belongs. */
static Value
integer_to_timestamp(const Cast *cast, Value value)
{
	Int128 nanos = (Int128) (int64_t) (value.integer * MILLIS_PER_SECOND) * NANOS_PER_MILLI;

	if (cast->to->kind == TYPE_TIMESTAMP_LTZ)
		nanos = wall_clock_of_instant(cast->zone, nanos);
	return timestamp_from_nanos(cast->to, nanos);
}

/* Java takes a TIME for an instant of 1970-01-01 in UTC, whatever the zone. */
static Value
date_or_time_to_timestamp(const Cast *cast, Value value)
{
	Int128 nanos = wall_clock(cast, value);

	if (cast->from->kind == TYPE_DATE && cast->to->kind == TYPE_TIMESTAMP_LTZ)
		nanos = instant_of_wall_clock(cast->zone, nanos);
	return timestamp_from_nanos(cast->to, nanos);
}

static Value
timestamp_to_timestamp(const Cast *cast, Value value)
{
	Int128 nanos = timestamp_to_nanos(cast->from, value);
	int64_t unit = (int64_t) power_of_ten(9 - cast->to->precision);

	if (cast->from->kind != cast->to->kind)
		nanos = cast->to->kind == TYPE_TIMESTAMP ? wall_clock_of_instant(cast->zone, nanos)
												 : instant_of_wall_clock(cast->zone, nanos);
	if (cast->to->precision < cast->from->precision)
		nanos = floor_div_wide(nanos, unit) * unit;
	return timestamp_from_nanos(cast->to, nanos);
}

/* Sets of kinds. */
#define KIND(name) (UINT32_C(1) << TYPE_##name)
#define EPOCH_INTEGERS (KIND(INT) | KIND(BIGINT))
#define INTEGERS (KIND(TINYINT) | KIND(SMALLINT) | EPOCH_INTEGERS)
#define EXACT (KIND(BOOLEAN) | INTEGERS | KIND(DECIMAL))
#define REALS (KIND(FLOAT) | KIND(DOUBLE))
#define STRINGS (KIND(CHAR) | KIND(VARCHAR))
#define BINARIES (KIND(BINARY) | KIND(VARBINARY))
#define TIMESTAMPS (KIND(TIMESTAMP) | KIND(TIMESTAMP_LTZ))
#define TEMPORAL (KIND(DATE) | KIND(TIME) | TIMESTAMPS)

static const struct
{
	uint32_t from;
	uint32_t to;
	CastFunction function;
} cast_rules[] = {
	{EXACT, INTEGERS, exact_to_integer},
	{EXACT, KIND(DECIMAL), exact_to_decimal},
	{EXACT, REALS, exact_to_real},
	{INTEGERS, KIND(BOOLEAN), integer_to_boolean},
	{REALS, INTEGERS, real_to_integer},
	{REALS, KIND(DECIMAL), real_to_decimal},
	{REALS, REALS, real_to_real},
	{EXACT | REALS | TEMPORAL | STRINGS, STRINGS, any_to_string},
	{STRINGS, EXACT | REALS | TEMPORAL, string_to_other},
	{STRINGS | BINARIES, BINARIES, bytes_to_binary},
	{TIMESTAMPS, TIMESTAMPS, timestamp_to_timestamp},
	{TIMESTAMPS, KIND(DATE), timestamp_to_date},
	{TIMESTAMPS, KIND(TIME), timestamp_to_time},
	{TIMESTAMPS, EPOCH_INTEGERS, timestamp_to_integer},
	{EPOCH_INTEGERS, TIMESTAMPS, integer_to_timestamp},
	{KIND(DATE) | KIND(TIME), TIMESTAMPS, date_or_time_to_timestamp},
};

static bool
changes_nothing(const DataType *from, const DataType *to)
{
	if (from->storage != to->storage)
		return false;
	if (type_equal(from, to))
		return true;
	if (type_is_integer(from) && type_is_integer(to))
		return from->kind <= to->kind;
	if (from->kind == TYPE_DECIMAL || type_is_timestamp(from))
		return from->kind == to->kind && from->scale == to->scale &&
			   from->precision <= to->precision;
	if (type_is_binary(from) && type_is_string(to))
		return true;

	/* Writers do not enforce a length, so only an unbounded type is sure to hold every value. */
	if (to->precision == UNBOUNDED_LENGTH && (type_is_string(from) || type_is_binary(from)))
		return to->kind == TYPE_VARCHAR || to->kind == TYPE_VARBINARY;
	return from->kind == TYPE_TIME && to->kind == TYPE_TIME;
}

const Cast *
cast_find(const DataType *from, const DataType *to, TimeZone zone)
{
	if (changes_nothing(from, to))
		return NULL;
	for (int i = 0; i < COUNT_OF(cast_rules); i++)
	{
		if ((cast_rules[i].from >> from->kind & 1) && (cast_rules[i].to >> to->kind & 1))
			return mem_copy(&(Cast){cast_rules[i].function, from, to, zone}, sizeof(Cast));
	}
	fail(FAIL_UNSUPPORTED, "reading a column whose type changed from %s to %s is not supported",
		 type_name(from), type_name(to));
}

Value
cast_value(const Cast *cast, Value value)
{
	check_interrupts();
	return cast->function(cast, value);
}
