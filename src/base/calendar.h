/*
 * calendar.h
 *	  The proleptic Gregorian calendar, counted from 1970-01-01, and time zones.
 */
#ifndef PAIMON_CALENDAR_H
#define PAIMON_CALENDAR_H

#include "base/base.h"

#define SECONDS_PER_DAY INT64_C(86400)
#define MILLIS_PER_SECOND INT64_C(1000)
#define MILLIS_PER_DAY (SECONDS_PER_DAY * MILLIS_PER_SECOND)
#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (SECONDS_PER_DAY * MICROS_PER_SECOND)
#define NANOS_PER_MILLI INT64_C(1000000)
#define NANOS_PER_SECOND INT64_C(1000000000)
#define NANOS_PER_DAY (SECONDS_PER_DAY * NANOS_PER_SECOND)

typedef struct CivilDate
{
	int64_t year; /* 0 is 1 BC */
	int month;	  /* from 1 */
	int day;	  /* from 1 */
} CivilDate;

extern CivilDate civil_from_days(int64_t days);
extern int64_t civil_to_days(CivilDate date);
extern bool civil_is_valid(CivilDate date);

/* The wall clock, in milliseconds. */
extern int64_t clock_millis(void);

/* A clock that never jumps, for measuring how long something takes. */
extern int64_t monotonic_micros(void);

typedef struct ZoneRules ZoneRules;

/* A zeroed TimeZone is UTC. */
typedef struct TimeZone
{
	const ZoneRules *rules; /* NULL for a fixed offset */
	int32_t fixed_offset;
} TimeZone;

/* Reads a name as Java does: Asia/Shanghai, or +08:00 and GMT+8 for east of Greenwich. */
extern bool timezone_find(const char *name, TimeZone *zone);

/* Seconds to add to an instant to get the zone's wall clock. */
extern int32_t timezone_offset_at(TimeZone zone, int64_t epoch_seconds);

/*
 * Seconds to subtract from a wall clock time to get the instant.  For a time
 * that is skipped or repeated, the offset before the change, as in java.time.
 */
extern int32_t timezone_offset_of_local(TimeZone zone, int64_t local_seconds);

/* The host's zone database.  Rules last as long as the process; NULL if unknown. */
extern const ZoneRules *zone_rules_load(const char *name);
extern int32_t zone_rules_offset_at(const ZoneRules *rules, int64_t epoch_seconds);

#endif /* PAIMON_CALENDAR_H */
