/*
 * orc_time.c
 *	  From ORC's seconds and nanoseconds to the timestamps that Java Paimon reads.
 *
 * A timestamp is stored as the instant at which the writer's clock would show
 * it, so the offset of the writer's zone is added back.  Paimon's legacy mode
 * does the same to instants, in a zone that the file does not name.
 *
 * Java's files declare the Julian calendar before 1582, but Paimon takes the
 * numbers as they are, and so do we.
 */
#include "format/orc/orc_time.h"

#define START_OF_1900 INT64_C(-2208988800)
#define START_OF_2015 INT64_C(1420070400)
#define START_OF_2035 INT64_C(2051222400)

/* Java counts milliseconds in 64 bits. */
#define MAX_SECONDS (INT64_MAX / MILLIS_PER_SECOND)

#define CACHED_DAYS 512

/* Marks a day during which the offset changes. */
#define CHANGING_OFFSET INT32_MIN

typedef struct DayOffset
{
	int64_t day;
	int32_t offset;
	bool is_known;
} DayOffset;

struct OrcClock
{
	bool counts_nanos;
	int64_t epoch; /* the instant from which the stored seconds count */
	TimeZone zone;
	DayOffset *days; /* saves looking up the zone's rules, if it has any */
};

TimeZone
orc_instant_zone(const DataType *type, const ReadRequest *request)
{
	bool is_legacy = type->kind == TYPE_TIMESTAMP_LTZ && request->legacy_orc_instants;

	return is_legacy ? request->writer_zone : (TimeZone){0};
}

static TimeZone
stripe_zone(const OrcStripe *stripe, const ReadRequest *request)
{
	TimeZone zone = request->writer_zone;

	if (stripe->zone_name[0] && !timezone_find(stripe->zone_name, &zone))
		fail(FAIL_UNSUPPORTED, "time zone \"%s\" of the ORC file's writer is not known",
			 stripe->zone_name);
	return zone;
}

OrcClock *
orc_clock_create(const OrcStripe *stripe, const OrcType *stored, const DataType *type,
				 const ReadRequest *request)
{
	OrcClock *clock = mem_new(OrcClock);

	clock->counts_nanos = type->storage == STORAGE_INT128;
	clock->epoch = START_OF_2015;
	if (stored->kind == ORC_INSTANT)
		clock->zone = orc_instant_zone(type, request);
	else
	{
		clock->zone = stripe_zone(stripe, request);
		clock->epoch -= timezone_offset_of_local(clock->zone, START_OF_2015);
	}
	if (clock->zone.rules)
		clock->days = mem_new_array(DayOffset, CACHED_DAYS);
	return clock;
}

/* java.util.TimeZone knows no history before 1900, and takes today's standard time for it. */
static int32_t
java_offset_at(TimeZone zone, int64_t instant)
{
	check_interrupts();
	if (instant >= START_OF_1900)
		return timezone_offset_at(zone, instant);

	int32_t january = timezone_offset_at(zone, START_OF_2035);
	int32_t july = timezone_offset_at(zone, START_OF_2035 + 182 * SECONDS_PER_DAY);

	return LESSER(january, july);
}

static int32_t
cached_offset_at(OrcClock *clock, int64_t instant)
{
	int64_t day = floor_div(instant, SECONDS_PER_DAY);
	DayOffset *cached = &clock->days[(uint64_t) day % CACHED_DAYS];

	if (!cached->is_known || cached->day != day)
	{
		int32_t first = java_offset_at(clock->zone, day * SECONDS_PER_DAY);
		int32_t last = java_offset_at(clock->zone, (day + 1) * SECONDS_PER_DAY - 1);

		*cached = (DayOffset){day, first == last ? first : CHANGING_OFFSET, true};
	}
	return cached->offset != CHANGING_OFFSET ? cached->offset
											 : java_offset_at(clock->zone, instant);
}

/* The low three bits count trailing zeros.  Arrow writes negative fractions before 1970. */
static int64_t
decode_nanos(int64_t stored)
{
	static const int32_t scales[8] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
	int64_t nanos;

	require_intact(!__builtin_mul_overflow(stored >> 3, scales[stored & 7], &nanos) &&
					   nanos > -NANOS_PER_SECOND && nanos < NANOS_PER_SECOND,
				   "an ORC timestamp has an invalid fraction");
	return nanos;
}

void
orc_clock_convert(OrcClock *clock, const int64_t *seconds, const int64_t *nanos, int count,
				  void *values)
{
	for (int i = 0; i < count; i++)
	{
		if (UNLIKELY(seconds[i] < -MAX_SECONDS || seconds[i] > MAX_SECONDS))
			fail(FAIL_OUT_OF_RANGE, "timestamp out of range");

		int64_t fraction = decode_nanos(nanos[i]);
		int64_t second = seconds[i] + clock->epoch;

		/* Writers round milliseconds towards 1970 to get the seconds. */
		if (second < 0 && fraction >= NANOS_PER_MILLI)
			second--;
		second += clock->days ? cached_offset_at(clock, second) : clock->zone.fixed_offset;

		Int128 micros = (Int128) second * MICROS_PER_SECOND + floor_div(fraction, 1000);

		if (clock->counts_nanos)
			((Int128 *) values)[i] = (Int128) second * NANOS_PER_SECOND + fraction;
		else if (micros == (int64_t) micros)
			((int64_t *) values)[i] = (int64_t) micros;
		else
			fail(FAIL_OUT_OF_RANGE, "timestamp out of range");
	}
}
