/*
 * timestamp.c
 *	  Timestamps of any precision, as nanoseconds since 1970.
 */
#include "vector/timestamp.h"

#include "base/error.h"

static void
require_64_bits(Int128 count)
{
	if (count != (int64_t) count)
		fail(FAIL_OUT_OF_RANGE, "timestamp out of range");
}

static int64_t
whole_seconds(Int128 nanos)
{
	return (int64_t) floor_div_wide(nanos, NANOS_PER_SECOND);
}

Int128
timestamp_to_nanos(const DataType *type, Value value)
{
	Int128 nanos = value.integer * type_timestamp_unit(type);

	require_64_bits(floor_div_wide(nanos, NANOS_PER_MILLI));
	return nanos;
}

Value
timestamp_from_nanos(const DataType *type, Int128 nanos)
{
	Int128 units = floor_div_wide(nanos, type_timestamp_unit(type));

	if (type->storage == STORAGE_INT64)
		require_64_bits(units);
	return value_of_integer(units);
}

Int128
wall_clock_of_instant(TimeZone zone, Int128 nanos)
{
	return nanos + (Int128) timezone_offset_at(zone, whole_seconds(nanos)) * NANOS_PER_SECOND;
}

Int128
instant_of_wall_clock(TimeZone zone, Int128 nanos)
{
	return nanos - (Int128) timezone_offset_of_local(zone, whole_seconds(nanos)) * NANOS_PER_SECOND;
}

CivilTime
civil_time_from_nanos(Int128 nanos)
{
	int64_t seconds = whole_seconds(nanos);
	int of_day = (int) floor_mod(seconds, SECONDS_PER_DAY);

	return (CivilTime){
		.date = civil_from_days(floor_div(seconds, SECONDS_PER_DAY)),
		.hour = of_day / 3600,
		.minute = of_day / 60 % 60,
		.second = of_day % 60,
		.nanos = (int) (nanos - (Int128) seconds * NANOS_PER_SECOND),
	};
}

Int128
civil_time_to_nanos(CivilTime time)
{
	Int128 hours = (Int128) civil_to_days(time.date) * 24 + time.hour;

	return ((hours * 60 + time.minute) * 60 + time.second) * NANOS_PER_SECOND + time.nanos;
}
