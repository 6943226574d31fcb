/*
 * times.c
 *	  A kernel's dates and timestamps, and casts between them in the session's time zone.
 *
 * Like the server, we assume that a zone's clocks never change twice in two days.
 */
#include "compute/kernels/times.h"

#define MICROS_FROM_1970_TO_2000 (DAYS_FROM_1970_TO_2000 * MICROS_PER_DAY)

/* In place of the offset of a day on or next to which the clocks change. */
#define CHANGING_OFFSET INT32_MIN

DayCache *
day_cache_of(const Expression *call, DayCache **cache)
{
	if (!*cache)
	{
		Arena *caller = arena_switch(call->arena);

		*cache = mem_new(DayCache);
		arena_switch(caller);
	}
	return *cache;
}

bool
times_are_ordinary(Operand times, TimeKind kind, Selection selection)
{
	int64_t unit = kind == TIME_DATE ? 1 : MICROS_PER_DAY;
	uint64_t first = FIRST_ORDINARY_DAY * unit;
	uint64_t last = LAST_ORDINARY_DAY * unit;
	const uint64_t *values = times.values;
	uint64_t signs = 0;

	FOR_EACH_ROW(operand_rows(times.is_scalar, selection),
				 signs |= (values[row] - first) | (last - values[row]));
	return (int64_t) signs >= 0;
}

static int32_t
offset_at(const TimeCall *time, int64_t seconds)
{
	return zone_rules_offset_at(time->zone, seconds + DAYS_FROM_1970_TO_2000 * SECONDS_PER_DAY);
}

static int32_t
offset_around(const TimeCall *time, int64_t day)
{
	int32_t offset = offset_at(time, (day - 1) * SECONDS_PER_DAY);

	for (int64_t later = day; later <= day + 2; later++)
	{
		if (offset_at(time, later * SECONDS_PER_DAY) != offset)
			return CHANGING_OFFSET;
	}
	return offset;
}

/* For a local time that is skipped or repeated, the server takes the later of two instants. */
static int32_t
offset_of_local(const TimeCall *time, int64_t seconds)
{
	int32_t before = offset_at(time, seconds - SECONDS_PER_DAY);
	int32_t after = offset_at(time, seconds + SECONDS_PER_DAY);
	int32_t by_before = offset_at(time, seconds - before);

	return by_before == offset_at(time, seconds - after) ? by_before : LESSER(before, after);
}

static inline int64_t
offset_micros(const TimeCall *time, int64_t micros, bool is_local)
{
	int32_t offset =
		day_cache_get(time->offsets, offset_around, time, floor_div(micros, MICROS_PER_DAY));

	if (UNLIKELY(offset == CHANGING_OFFSET))
		offset =
			(is_local ? offset_of_local : offset_at)(time, floor_div(micros, MICROS_PER_SECOND));
	return offset * MICROS_PER_SECOND;
}

Operand
times_cast(Expression *call, Operand times, TimeKind from, TimeKind to, Rows rows)
{
	TimeCall *time = call->state;

	if (from == to || (from != TIME_DATE && to != TIME_DATE && !time->zone))
		return times;
	if (from != TIME_LOCAL && to != TIME_LOCAL)
		return times_cast(call, times_cast(call, times, from, TIME_LOCAL, rows), TIME_LOCAL, to,
						  rows);

	Selection selection = operand_rows(times.is_scalar, rows.selection);
	const int64_t *values = times.values;
	int64_t *restrict out = NEW_OPERAND_ARRAY(int64_t, times.is_scalar, rows);

	if (from == TIME_DATE)
		FOR_EACH_ROW(selection, out[row] = values[row] * MICROS_PER_DAY);
	else if (to == TIME_DATE)
		FOR_EACH_ROW(selection, out[row] = floor_div(values[row], MICROS_PER_DAY));
	else
	{
		day_cache_of(call, &time->offsets);
		if (from == TIME_LOCAL)
			FOR_EACH_ROW(selection,
						 out[row] = values[row] - offset_micros(time, values[row], true));
		else
			FOR_EACH_ROW(selection,
						 out[row] = values[row] + offset_micros(time, values[row], false));
	}
	return (Operand){out, times.is_scalar};
}

static int64_t
micros_of_nanos(Int128 nanos)
{
	Int128 micros = floor_div_wide(nanos, 1000);

	return micros == (int64_t) micros ? (int64_t) micros : INT64_MAX;
}

/* A time that wraps around here is not ordinary either way. */
static Operand
load_times(const Expression *arg, TimeKind kind, Rows rows)
{
	const DataType *type = arg->result->type;
	Operand stored = operand_of(arg, arg->result, rows);
	Selection selection = operand_rows(stored.is_scalar, rows.selection);

	if (type->kind == TYPE_DATUM && kind != TIME_DATE)
		return stored;

	uint64_t *restrict out = NEW_OPERAND_ARRAY(uint64_t, stored.is_scalar, rows);
	const int32_t *days = stored.values;
	const uint64_t *words = stored.values;
	const Int128 *nanos = stored.values;

	if (type->kind == TYPE_DATUM)
		FOR_EACH_ROW(selection, out[row] = (int32_t) words[row]);
	else if (type->storage == STORAGE_INT32)
		FOR_EACH_ROW(selection, out[row] = (int64_t) days[row] - DAYS_FROM_1970_TO_2000);
	else if (type->storage == STORAGE_INT64)
		FOR_EACH_ROW(selection, out[row] = words[row] - MICROS_FROM_1970_TO_2000);
	else
		FOR_EACH_ROW(selection,
					 out[row] = (uint64_t) micros_of_nanos(nanos[row]) - MICROS_FROM_1970_TO_2000);
	return (Operand){out, stored.is_scalar};
}

Operand
times_of(Expression *call, int arg, TimeKind kind, Rows rows)
{
	TimeKind own = ((const TimeCall *) call->state)->args[arg];
	Operand times = load_times(call->args[arg], own, rows);

	if (!times_are_ordinary(times, own, rows.selection))
		return NO_OPERAND;
	return times_cast(call, times, own, kind, rows);
}
