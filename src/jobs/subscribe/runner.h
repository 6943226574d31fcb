/*
 * runner.h
 *	  One process's work on one subscription, transaction after transaction.
 *
 * Any number of runners may share a subscription, in background workers and in
 * calls of paimon.sync.  Whichever finds no round in progress polls the source.
 */
#ifndef PAIMON_RUNNER_H
#define PAIMON_RUNNER_H

#include "jobs/subscribe/subscription.h"

/*
 * For a background worker that is outside a transaction.  Works until the
 * subscription may not run or has been idle for its poll_timeout.  With is_brief,
 * returns after one poll or step.
 */
extern void runner_work(int subscription, bool is_brief);

/* For a procedure that may commit.  Returns when what the source has now is applied. */
extern void runner_catch_up(const Subscription *subscription);

/* Waits on the latch.  A background worker exits if DROP DATABASE or the like waits for it. */
extern void runner_pause(long millis);

#endif /* PAIMON_RUNNER_H */
