/*
 * time_calls.c
 *	  What the kernels for dates and times need to know of a call.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "fdw/translate/server_call.h"
#include "fdw/translate/time_calls.h"
#include "vector/decimal.h"

/* Longer intervals are left to the server, so that adding one cannot overflow. */
#define MAX_INTERVAL_YEARS 1000

StaticAssertDecl(sizeof(TimeSpan) == sizeof(Interval) &&
					 offsetof(TimeSpan, days) == offsetof(Interval, day),
				 "a TimeSpan must be an Interval");

static TimeKind
time_kind(Oid type)
{
	return type == DATEOID			? TIME_DATE
		   : type == TIMESTAMPOID	? TIME_LOCAL
		   : type == TIMESTAMPTZOID ? TIME_INSTANT
									: TIME_NONE;
}

static const ZoneRules *
rules_of(const pg_tz *zone)
{
	long offset;

	return pg_get_timezone_offset(zone, &offset) && offset == 0 ? NULL : (const ZoneRules *) zone;
}

bool
prepare_time(Expression *call, const CallSite *site)
{
	TimeCall *time = call->state = mem_new(TimeCall);

	for (int i = 0; i < call->nargs; i++)
		time->args[i] = time_kind(exprType(list_nth(site->args, i)));
	time->result = time_kind(site->result_type);
	time->zone = rules_of(session_timezone);
	return true;
}

bool
time_field_of(const Node *arg, TimeField *field)
{
	static const char *const names[] = {
		[FIELD_EPOCH] = "epoch",
		[FIELD_SECOND] = "second",
		[FIELD_MINUTE] = "minute",
		[FIELD_HOUR] = "hour",
		[FIELD_DAY] = "day",
		[FIELD_WEEK] = "week",
		[FIELD_MONTH] = "month",
		[FIELD_QUARTER] = "quarter",
		[FIELD_YEAR] = "year",
		[FIELD_DAY_OF_WEEK] = "dow",
		[FIELD_ISO_DAY_OF_WEEK] = "isodow",
		[FIELD_DAY_OF_YEAR] = "doy",
		[FIELD_ISO_YEAR] = "isoyear",
	};
	const Const *literal = literal_of(arg);
	const char *name = literal ? TextDatumGetCString(literal->constvalue) : "";

	for (int i = 0; i < COUNT_OF(names); i++)
	{
		*field = i;
		if (string_equal_any_case(name, names[i]))
			return true;
	}
	return false;
}

bool
prepare_extract(Expression *call, const CallSite *site)
{
	prepare_time(call, site);

	TimeCall *time = call->state;
	bool is_date = time->args[1] == TIME_DATE;

	if (!time_field_of(linitial(site->args), &time->field) ||
		(is_date && time->field > FIELD_EPOCH && time->field < FIELD_DAY))
		return false;
	if (site->result_type != NUMERICOID)
		return true;

	/* A stored time is never infinite, so its fields always fit. */
	int scale = !is_date && time->field <= FIELD_SECOND ? MAX_TIMESTAMP_PRECISION : 0;
	bool always_fits = call->args[1]->type->kind != TYPE_DATUM && time->field != FIELD_EPOCH;

	call->type = always_fits ? decimal_type_in(STORAGE_INT64, scale) : varying_decimal(scale);
	return true;
}

bool
prepare_truncation(Expression *call, const CallSite *site)
{
	prepare_time(call, site);

	TimeCall *time = call->state;

	return time_field_of(linitial(site->args), &time->field) && time->field >= FIELD_SECOND &&
		   time->field <= FIELD_YEAR;
}

bool
prepare_shift(Expression *call, const CallSite *site)
{
	const Const *literal = literal_of(lsecond(site->args));

	if (!literal)
		return false;
	prepare_time(call, site);

	const Interval *interval = DatumGetIntervalP(literal->constvalue);
	double years = fabs((double) interval->month / MONTHS_PER_YEAR) +
				   fabs(interval->day / DAYS_PER_YEAR) +
				   fabs((double) interval->time / USECS_PER_DAY / DAYS_PER_YEAR);
	int64 sign = call->operation == OP_ADD ? 1 : -1;
	TimeCall *time = call->state;

	if (years > MAX_INTERVAL_YEARS)
		return false;
	time->months = sign * interval->month;
	time->days = sign * interval->day;
	time->micros = sign * interval->time;
	return true;
}

/* AT TIME ZONE, by a name that cannot be taken for an abbreviation of another zone. */
bool
prepare_zone_change(Expression *call, const CallSite *site)
{
	const Const *literal = literal_of(linitial(site->args));
	const char *name = literal ? TextDatumGetCString(literal->constvalue) : "";
	const pg_tz *zone =
		strchr(name, '/') || string_equal_any_case(name, "UTC") ? pg_tzset(name) : NULL;

	if (!zone)
		return false;
	prepare_time(call, site);
	((TimeCall *) call->state)->zone = rules_of(zone);
	return true;
}

bool
prepare_interval_seconds(Expression *call, const CallSite *site)
{
	TimeField field;

	if (site->result_type == NUMERICOID)
		call->type = varying_decimal(MAX_TIMESTAMP_PRECISION);
	return time_field_of(linitial(site->args), &field) && field == FIELD_EPOCH;
}
