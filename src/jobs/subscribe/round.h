/*
 * round.h
 *	  Taking a subscription's target from one snapshot to a later one.
 *
 * A poll fixes the goal and queues the numbers of the plan's steps.  The plan
 * itself is not stored: each process that takes a step makes it again.  When the
 * last step is done, the goal becomes the checkpoint, in the same transaction.
 * The caller holds LOCK_DEFINITION throughout.
 */
#ifndef PAIMON_ROUND_H
#define PAIMON_ROUND_H

#include "jobs/subscribe/mapping.h"

typedef struct Round
{
	int64 number;
	const char *layout; /* subscription_layout() when it was opened */
	const Mapping *mapping;
	const CatchUp *plan;
} Round;

/* Looks at the source, and begins a round if there is anything to do.  Needs LOCK_POLLING. */
extern void round_poll(Subscription *subscription);

/* The round in progress; NULL if its steps have changed, and it must be given up. */
extern Round *round_open(const Subscription *subscription);

/* Takes a step off the queue.  Returns true if it was the last. */
extern bool round_finish_step(const Subscription *subscription, const Round *round, int step);

/* Refuses to load rows that have no key among others. */
extern void round_require_empty_target(const Mapping *mapping);

#endif /* PAIMON_ROUND_H */
