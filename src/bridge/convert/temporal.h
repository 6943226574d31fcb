/*
 * temporal.h
 *	  Dates and times: Paimon counts from 1970, and PostgreSQL from 2000.
 */
#ifndef PAIMON_TEMPORAL_H
#define PAIMON_TEMPORAL_H

#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "base/calendar.h"
#include "base/error.h"

#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define EPOCH_MICROS (EPOCH_DAYS * USECS_PER_DAY)

static inline DateADT
date_from_days(int64 days)
{
	if (unlikely(!IS_VALID_DATE(days - EPOCH_DAYS)))
		fail(FAIL_TIME_OUT_OF_RANGE, "date out of range");
	return (DateADT) (days - EPOCH_DAYS);
}

static inline TimeADT
time_from_millis(int64 millis)
{
	if (unlikely(millis < 0 || millis > MILLIS_PER_DAY))
		fail(FAIL_TIME_OUT_OF_RANGE, "time out of range");
	return millis * 1000;
}

static inline Timestamp
timestamp_from_micros(Int128 micros)
{
	if (unlikely(!IS_VALID_TIMESTAMP(micros - EPOCH_MICROS)))
		fail(FAIL_TIME_OUT_OF_RANGE, "timestamp out of range");
	return (Timestamp) (micros - EPOCH_MICROS);
}

/* Rounds down.  The infinities become times before and after any commit. */
static inline int64
millis_from_timestamp(TimestampTz timestamp)
{
	return floor_div(timestamp, 1000) + EPOCH_MICROS / 1000;
}

static inline TimestampTz
timestamp_from_text(const char *text)
{
	return DatumGetTimestampTz(DirectFunctionCall3(
		timestamptz_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static inline int64
millis_from_text(const char *text)
{
	return millis_from_timestamp(timestamp_from_text(text));
}

#endif /* PAIMON_TEMPORAL_H */
