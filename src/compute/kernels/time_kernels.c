/*
 * time_kernels.c
 *	  The fields of dates and timestamps, their truncation, and arithmetic on them.
 */
#include "compute/kernels/times.h"

#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)

/* The position of the time among the arguments of extract() and date_trunc(). */
#define AFTER_FIELD 1

static CivilDate
civil_of(int64_t day)
{
	return civil_from_days(day + DAYS_FROM_1970_TO_2000);
}

static int32_t
day_of(int64_t year, int month, int day)
{
	return (int32_t) (civil_to_days((CivilDate){year, month, day}) - DAYS_FROM_1970_TO_2000);
}

/* The year 2000 began on a Saturday. */
static int32_t
days_since_monday(int64_t day)
{
	return (int32_t) floor_mod(day + 5, 7);
}

static int32_t
field_of_day(const TimeCall *time, int64_t day)
{
	CivilDate date = civil_of(day);
	int64_t thursday = day - days_since_monday(day) + 3; /* whose year an ISO week belongs to */

	switch (time->field)
	{
		case FIELD_DAY:
			return date.day;
		case FIELD_WEEK:
			return (int32_t) (thursday - day_of(civil_of(thursday).year, 1, 1)) / 7 + 1;
		case FIELD_MONTH:
			return date.month;
		case FIELD_QUARTER:
			return (date.month + 2) / 3;
		case FIELD_DAY_OF_WEEK:
			return (days_since_monday(day) + 1) % 7;
		case FIELD_ISO_DAY_OF_WEEK:
			return days_since_monday(day) + 1;
		case FIELD_DAY_OF_YEAR:
			return (int32_t) day - day_of(date.year, 1, 1) + 1;
		case FIELD_ISO_YEAR:
			return (int32_t) civil_of(thursday).year;
		default:
			return (int32_t) date.year;
	}
}

static int32_t
first_day_of_period(const TimeCall *time, int64_t day)
{
	CivilDate date = civil_of(day);

	switch (time->field)
	{
		case FIELD_WEEK:
			return (int32_t) day - days_since_monday(day);
		case FIELD_MONTH:
			return day_of(date.year, date.month, 1);
		case FIELD_QUARTER:
			return day_of(date.year, (date.month - 1) / 3 * 3 + 1, 1);
		case FIELD_YEAR:
			return day_of(date.year, 1, 1);
		default:
			return (int32_t) day;
	}
}

/* A day that the month lacks becomes its last. */
static int32_t
months_later(const TimeCall *time, int64_t day)
{
	CivilDate date = civil_of(day);
	int64_t months = date.year * 12 + date.month - 1 + time->months;
	int32_t same_day = day_of(floor_div(months, 12), (int) floor_mod(months, 12) + 1, date.day);
	int32_t next_month = day_of(floor_div(months + 1, 12), (int) floor_mod(months + 1, 12) + 1, 1);

	return LESSER(same_day, next_month - 1);
}

static int64_t *
map_days(Expression *call, DayFunction function, const int64_t *days, Rows rows)
{
	TimeCall *time = call->state;
	DayCache *cache = day_cache_of(call, &time->results);
	int64_t *restrict out = NEW_ROW_ARRAY(int64_t, rows);

	FOR_EACH_ROW(rows.selection, out[row] = day_cache_get(cache, function, time, days[row]));
	return out;
}

/* Seconds, and the epoch of a timestamp, are in microseconds. NULL unless all are ordinary. */
static const int64_t *
extract_field(Expression *call, Rows rows)
{
	const TimeCall *time = call->state;
	TimeKind own = time->args[AFTER_FIELD];
	TimeKind kind = time->field == FIELD_EPOCH ? own
					: time->field >= FIELD_DAY ? TIME_DATE
											   : TIME_LOCAL;
	const int64_t *values = times_of(call, AFTER_FIELD, kind, rows).values;

	if (!values)
		return NULL;
	if (time->field >= FIELD_DAY)
		return map_days(call, field_of_day, values, rows);

	int64_t *restrict out = NEW_ROW_ARRAY(int64_t, rows);

	if (time->field == FIELD_HOUR)
		FOR_EACH_ROW(rows.selection,
					 out[row] = floor_mod(values[row], MICROS_PER_DAY) / MICROS_PER_HOUR);
	else if (time->field == FIELD_MINUTE)
		FOR_EACH_ROW(rows.selection,
					 out[row] = floor_mod(values[row], MICROS_PER_HOUR) / MICROS_PER_MINUTE);
	else if (time->field == FIELD_SECOND)
		FOR_EACH_ROW(rows.selection, out[row] = floor_mod(values[row], MICROS_PER_MINUTE));
	else if (own == TIME_DATE)
		FOR_EACH_ROW(rows.selection,
					 out[row] = (values[row] + DAYS_FROM_1970_TO_2000) * SECONDS_PER_DAY);
	else
		FOR_EACH_ROW(rows.selection,
					 out[row] = values[row] + DAYS_FROM_1970_TO_2000 * MICROS_PER_DAY);
	return out;
}

const Vector *
extract_from_time(Expression *call, const Vector *const *args, Rows rows)
{
	TimeField field = ((const TimeCall *) call->state)->field;
	const int64_t *values = extract_field(call, rows);

	if (!values)
		return NULL;
	if (call->type->kind == TYPE_DECIMAL)
		return integers_result(call, values, call->type->scale, rows);

	double *restrict out = NEW_ROW_ARRAY(double, rows);

	/* These round as the server's formulas do. */
	if (field == FIELD_EPOCH)
		FOR_EACH_ROW(rows.selection, out[row] = (double) values[row] / 1e6);
	else if (field == FIELD_SECOND)
		FOR_EACH_ROW(rows.selection, int64_t whole = values[row] / MICROS_PER_SECOND;
					 out[row] = (double) whole + (double) (values[row] % MICROS_PER_SECOND) / 1e6);
	else
		FOR_EACH_ROW(rows.selection, out[row] = (double) values[row]);
	return vector_over(call->type, out, rows);
}

static const Vector *
times_result(Expression *call, const int64_t *values, TimeKind kind, Rows rows)
{
	const TimeCall *time = call->state;
	Operand times = {values, false};

	if (!values || !times_are_ordinary(times, kind, rows.selection))
		return NULL;
	return vector_over(call->type, times_cast(call, times, kind, time->result, rows).values, rows);
}

/* Within a day, an instant keeps its offset from UTC, even if the clocks have just changed. */
static const Vector *
truncate_within_day(Expression *call, Rows rows)
{
	const TimeCall *time = call->state;
	Operand own = times_of(call, AFTER_FIELD, time->result, rows);

	if (!own.values)
		return NULL;

	const int64_t *values = own.values;
	const int64_t *local = times_cast(call, own, time->result, TIME_LOCAL, rows).values;
	int64_t *restrict out = NEW_ROW_ARRAY(int64_t, rows);

	if (time->field == FIELD_HOUR)
		FOR_EACH_ROW(rows.selection,
					 out[row] = values[row] - floor_mod(local[row], MICROS_PER_HOUR));
	else if (time->field == FIELD_MINUTE)
		FOR_EACH_ROW(rows.selection,
					 out[row] = values[row] - floor_mod(local[row], MICROS_PER_MINUTE));
	else
		FOR_EACH_ROW(rows.selection,
					 out[row] = values[row] - floor_mod(local[row], MICROS_PER_SECOND));
	return vector_over(call->type, out, rows);
}

const Vector *
truncate_time(Expression *call, const Vector *const *args, Rows rows)
{
	if (((const TimeCall *) call->state)->field < FIELD_DAY)
		return truncate_within_day(call, rows);

	const int64_t *days = times_of(call, AFTER_FIELD, TIME_DATE, rows).values;

	return days ? times_result(call, map_days(call, first_day_of_period, days, rows), TIME_DATE,
							   rows)
				: NULL;
}

const Vector *
cast_time(Expression *call, const Vector *const *args, Rows rows)
{
	const int64_t *values =
		times_of(call, call->nargs - 1, ((const TimeCall *) call->state)->result, rows).values;

	return values ? vector_over(call->type, values, rows) : NULL;
}

/* Moves the wall clock by the interval's months, or else by its days. */
static Operand
shift_calendar(Expression *call, Operand times, bool by_months, Rows rows)
{
	const TimeCall *time = call->state;
	Operand local = times_cast(call, times, time->result, TIME_LOCAL, rows);
	const int64_t *values = local.values;
	int64_t *restrict out = NEW_ROW_ARRAY(int64_t, rows);

	if (by_months)
	{
		const int64_t *days = times_cast(call, local, TIME_LOCAL, TIME_DATE, rows).values;
		const int64_t *later = map_days(call, months_later, days, rows);

		FOR_EACH_ROW(rows.selection,
					 out[row] = values[row] + (later[row] - days[row]) * MICROS_PER_DAY);
	}
	else
		FOR_EACH_ROW(rows.selection, out[row] = values[row] + time->days * MICROS_PER_DAY);

	Operand shifted = {out, false};

	if (!times_are_ordinary(shifted, TIME_LOCAL, rows.selection))
		return NO_OPERAND;
	return times_cast(call, shifted, TIME_LOCAL, time->result, rows);
}

const Vector *
shift_time(Expression *call, const Vector *const *args, Rows rows)
{
	const TimeCall *time = call->state;
	Operand times = times_of(call, 0, time->result, rows);

	if (times.values && time->months != 0)
		times = shift_calendar(call, times, true, rows);
	if (times.values && time->days != 0)
		times = shift_calendar(call, times, false, rows);
	if (!times.values)
		return NULL;

	const int64_t *values = times.values;
	int64_t *restrict out = NEW_ROW_ARRAY(int64_t, rows);

	FOR_EACH_ROW(rows.selection, out[row] = values[row] + time->micros);
	return times_result(call, out, time->result, rows);
}

const Vector *
date_arithmetic(Expression *call, const Vector *const *args, Rows rows)
{
	const TimeCall *time = call->state;
	Operand a = times_of(call, 0, TIME_DATE, rows);
	Operand b = time->args[1] == TIME_DATE ? times_of(call, 1, TIME_DATE, rows)
										   : integers_of(call->args[1], rows);
	int64_t *restrict out = NEW_ROW_ARRAY(int64_t, rows);
	int64_t sign = call->operation == OP_ADD ? 1 : -1;

	if (!a.values || !b.values)
		return NULL;
	WITH_OPERANDS(int64_t, a, b, FOR_EACH_ROW(rows.selection, out[row] = X + sign * Y));
	return time->result == TIME_DATE ? times_result(call, out, TIME_DATE, rows)
									 : integers_result(call, out, 0, rows);
}

const Vector *
subtract_times(Expression *call, const Vector *const *args, Rows rows)
{
	TimeKind kind = ((const TimeCall *) call->state)->args[0];
	Operand a = times_of(call, 0, kind, rows);
	Operand b = times_of(call, 1, kind, rows);
	TimeSpan *spans = NEW_ROW_ARRAY(TimeSpan, rows);
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);

	if (!a.values || !b.values)
		return NULL;
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		int64_t micros = OPERAND_AT(int64_t, a, row) - OPERAND_AT(int64_t, b, row);

		spans[row] = (TimeSpan){micros % MICROS_PER_DAY, (int32_t) (micros / MICROS_PER_DAY), 0};
		out[row] = bytes_of(&spans[row], sizeof(TimeSpan));
	}
	return vector_over(call->type, out, rows);
}

const Vector *
interval_seconds(Expression *call, const Vector *const *args, Rows rows)
{
	int64_t *micros = NEW_ROW_ARRAY(int64_t, rows);
	double *seconds = NEW_ROW_ARRAY(double, rows);

	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		TimeSpan span;

		memcpy(&span, VECTOR_AT(Bytes, args[AFTER_FIELD], row).data, sizeof(span));
		if (span.months != 0 || __builtin_mul_overflow(span.days, MICROS_PER_DAY, &micros[row]) ||
			__builtin_add_overflow(micros[row], span.micros, &micros[row]))
			return NULL;
		seconds[row] = (double) span.micros / 1e6 + (double) (span.days * SECONDS_PER_DAY);
	}
	return call->type->kind == TYPE_DECIMAL ? integers_result(call, micros, call->type->scale, rows)
											: vector_over(call->type, seconds, rows);
}
