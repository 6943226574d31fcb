/*
 * timestamp.h
 *	  Timestamps of any precision, as nanoseconds since 1970.
 */
#ifndef PAIMON_TIMESTAMP_H
#define PAIMON_TIMESTAMP_H

#include "base/calendar.h"
#include "vector/value.h"

/* FAIL_OUT_OF_RANGE beyond the 64-bit count of milliseconds that Java has. */
extern Int128 timestamp_to_nanos(const DataType *type, Value value);

/* Rounds down to the type's unit; FAIL_OUT_OF_RANGE if its storage is too narrow. */
extern Value timestamp_from_nanos(const DataType *type, Int128 nanos);

extern Int128 wall_clock_of_instant(TimeZone zone, Int128 nanos);
extern Int128 instant_of_wall_clock(TimeZone zone, Int128 nanos);

typedef struct CivilTime
{
	CivilDate date;
	int hour;
	int minute;
	int second;
	int nanos;
} CivilTime;

extern CivilTime civil_time_from_nanos(Int128 nanos);
extern Int128 civil_time_to_nanos(CivilTime time);

#endif /* PAIMON_TIMESTAMP_H */
