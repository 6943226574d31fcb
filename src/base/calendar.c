/*
 * calendar.c
 *	  The proleptic Gregorian calendar, and time zones.
 *
 * Date arithmetic starts each year in March, so that a leap day comes last.
 */
#include "base/calendar.h"

#include <time.h>

#include "base/text.h"

#define DAYS_PER_400_YEARS 146097
#define DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 719468

static int64_t
days_before_march_of(int64_t year)
{
	return year * 365 + floor_div(year, 4) - floor_div(year, 100) + floor_div(year, 400);
}

/* From March on, every five months hold 153 days. */
static int
days_before_month(int months_since_march)
{
	return (153 * months_since_march + 2) / 5;
}

int64_t
civil_to_days(CivilDate date)
{
	int64_t year = date.year - (date.month <= 2);

	return days_before_march_of(year) + days_before_month((date.month + 9) % 12) + date.day - 1 -
		   DAYS_FROM_MARCH_OF_YEAR_0_TO_1970;
}

CivilDate
civil_from_days(int64_t days)
{
	int64_t since_year_0 = days + DAYS_FROM_MARCH_OF_YEAR_0_TO_1970;
	int64_t year = floor_div(since_year_0 * 400, DAYS_PER_400_YEARS) + 1;

	while (days_before_march_of(year) > since_year_0)
		year--;

	int day_of_year = (int) (since_year_0 - days_before_march_of(year));
	int months_since_march = (5 * day_of_year + 2) / 153;
	int month = (months_since_march + 2) % 12 + 1;

	return (CivilDate){year + (month <= 2), month,
					   day_of_year - days_before_month(months_since_march) + 1};
}

bool
civil_is_valid(CivilDate date)
{
	return date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= 31 &&
		   civil_from_days(civil_to_days(date)).day == date.day;
}

int64_t
clock_millis(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * MILLIS_PER_SECOND + now.tv_nsec / NANOS_PER_MILLI;
}

int64_t
monotonic_micros(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * MICROS_PER_SECOND + now.tv_nsec / 1000;
}

/* Reads +h, +hh, +hhmm or +hh:mm. */
static bool
parse_offset(const char *text, int32_t *offset)
{
	int number = 0;
	int digits = 0;

	for (const char *c = text + 1; *c; c++)
	{
		if (*c == ':' && strlen(c) == 3)
			continue;
		if (!ascii_is_digit(*c) || ++digits > 4)
			return false;
		number = number * 10 + (*c - '0');
	}

	int hours = digits > 2 ? number / 100 : number;
	int minutes = digits > 2 ? number % 100 : 0;

	*offset = (hours * 3600 + minutes * 60) * (text[0] == '-' ? -1 : 1);
	return digits > 0 && hours <= 18 && minutes < 60;
}

/*
 * The host takes any other name with a digit for a POSIX rule, whose sign is the
 * opposite of Java's, and remembers each one for good.
 */
static bool
may_name_a_region(const char *lower)
{
	const char *hours = string_after(lower, "etc/gmt");
	int64_t number;

	if (hours && strlen(hours) <= 3 && text_parse_integer(hours, &number))
		return true;
	return !strpbrk(lower, "0123456789") ||
		   string_list_find(string_split("gmt0 est5edt cst6cdt mst7mdt pst8pdt", ' '), lower) >= 0;
}

bool
timezone_find(const char *name, TimeZone *zone)
{
	const char *lower = string_lower(string_trim(name));
	bool from_greenwich = string_after(lower, "gmt") || string_after(lower, "utc");
	const char *offset = from_greenwich ? lower + 3 : lower;

	*zone = (TimeZone){0};
	if ((from_greenwich && offset[0] == '\0') || string_equal(lower, "z"))
		return true;
	if (offset[0] == '+' || offset[0] == '-')
		return parse_offset(offset, &zone->fixed_offset);
	if (may_name_a_region(lower))
		zone->rules = zone_rules_load(string_trim(name));
	return zone->rules != NULL;
}

int32_t
timezone_offset_at(TimeZone zone, int64_t epoch_seconds)
{
	return zone.rules ? zone_rules_offset_at(zone.rules, epoch_seconds) : zone.fixed_offset;
}

int32_t
timezone_offset_of_local(TimeZone zone, int64_t local_seconds)
{
	int32_t before = timezone_offset_at(zone, local_seconds - SECONDS_PER_DAY);

	if (timezone_offset_at(zone, local_seconds - before) == before)
		return before;

	int32_t after = timezone_offset_at(zone, local_seconds + SECONDS_PER_DAY);

	return timezone_offset_at(zone, local_seconds - after) == after ? after : before;
}
