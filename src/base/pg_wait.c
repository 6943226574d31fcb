/*
 * pg_wait.c
 *	  Sleeping on the process's latch.
 */
#include "postgres.h"

#include <limits.h>

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "base/calendar.h"
#include "base/random.h"
#include "base/wait.h"

#define FIRST_BACKOFF_MILLIS 100
#define MAX_BACKOFF_MILLIS (10 * MILLIS_PER_SECOND)

void
wait_on_latch(int64_t millis, uint32_t wait_event)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, millis, wait_event);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

void
sleep_millis(int64_t millis)
{
	int64_t end = monotonic_micros() + millis * 1000;

	for (int64_t left = millis; left > 0; left = (end - monotonic_micros() + 999) / 1000)
		wait_on_latch(LESSER(left, INT_MAX), PG_WAIT_EXTENSION);
}

int64_t
backoff_millis(int retry)
{
	int64_t most = LESSER((int64_t) FIRST_BACKOFF_MILLIS << LESSER(retry, 20), MAX_BACKOFF_MILLIS);

	return most - (int64_t) (random_bits() % (most / 2));
}
