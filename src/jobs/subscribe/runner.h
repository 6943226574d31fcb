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

/* Has the coordinator run subscriptions. */
extern void subscriptions_init(void);

/* For a procedure that may commit.  Returns when what the source has now is applied. */
extern void runner_catch_up(const Subscription *subscription);

#endif /* PAIMON_RUNNER_H */
