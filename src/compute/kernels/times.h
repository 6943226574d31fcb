/*
 * times.h
 *	  A kernel's dates and timestamps, counted from 2000 as the server's Datums are.
 *
 * Kernels compute only on ordinary times, from the year 2 to the year 9998. The
 * others, the infinities among them, are left to the server.
 */
#ifndef PAIMON_TIMES_H
#define PAIMON_TIMES_H

#include "compute/kernels/operands.h"

#define DAYS_FROM_1970_TO_2000 10957
#define FIRST_ORDINARY_DAY (-729754)
#define LAST_ORDINARY_DAY 2921574

/* The results of a function of the day, for the days met lately. A zeroed entry is empty. */
#define CACHED_DAYS 4096

struct DayCache
{
	struct
	{
		uint32_t tag;
		int32_t result;
	} entries[CACHED_DAYS];
};

typedef int32_t (*DayFunction)(const TimeCall *time, int64_t day);

static inline int32_t
day_cache_get(DayCache *cache, DayFunction function, const TimeCall *time, int64_t day)
{
	uint32_t tag = (uint32_t) day ^ UINT32_C(0x80000000);
	size_t slot = tag % CACHED_DAYS;

	if (UNLIKELY(cache->entries[slot].tag != tag))
	{
		cache->entries[slot].result = function(time, day);
		cache->entries[slot].tag = tag;
	}
	return cache->entries[slot].result;
}

/* Makes the call's cache if it has none yet. */
extern DayCache *day_cache_of(const Expression *call, DayCache **cache);

/* Whether all are ordinary. They are days for a date, and otherwise microseconds. */
extern bool times_are_ordinary(Operand times, TimeKind kind, Selection selection);

/* Casts ordinary times. */
extern Operand times_cast(Expression *call, Operand times, TimeKind from, TimeKind to, Rows rows);

/* The call's argument as times of that kind; NO_OPERAND unless they are all ordinary. */
extern Operand times_of(Expression *call, int arg, TimeKind kind, Rows rows);

#endif /* PAIMON_TIMES_H */
