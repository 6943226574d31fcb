/*
 * wait.h
 *	  Sleeping in a way that a cancel or a shutdown interrupts.
 */
#ifndef PAIMON_WAIT_H
#define PAIMON_WAIT_H

#include "base/base.h"

/* Returns after that long, or as soon as the process's latch is set. */
extern void wait_on_latch(int64_t millis, uint32_t wait_event);

/* Sleeps, but not through a cancellation. */
extern void sleep_millis(int64_t millis);

/* How long to wait before a retry, counted from 0: doubling, with jitter. */
extern int64_t backoff_millis(int retry);

#endif /* PAIMON_WAIT_H */
