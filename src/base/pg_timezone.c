/*
 * pg_timezone.c
 *	  Time zone rules, from the server's zone database.
 */
#include "postgres.h"

#include "pgtime.h"

#include "base/calendar.h"
#include "base/error.h"

const ZoneRules *
zone_rules_load(const char *name)
{
	return (const ZoneRules *) pg_tzset(name);
}

int32_t
zone_rules_offset_at(const ZoneRules *rules, int64_t epoch_seconds)
{
	pg_time_t instant = epoch_seconds;
	const struct pg_tm *local = pg_localtime(&instant, (const pg_tz *) rules);

	if (!local)
		fail(FAIL_OUT_OF_RANGE, "timestamp out of range");
	return (int32_t) local->tm_gmtoff;
}
