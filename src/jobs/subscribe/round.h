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
	int64 goal_id;
	const char *fingerprint; /* subscription_fingerprint() when it was opened */
	const Mapping *mapping;
	const CatchUp *plan;
} Round;

/* Looks at the source, and begins a round if there is anything to do.  Needs LOCK_POLLING. */
extern void round_poll(Subscription *subscription);

/* The round in progress; NULL if its goal or its steps have changed. */
extern Round *round_open(const Subscription *subscription);

/* Salvages such a round, or else asks for a reload.  Needs LOCK_DEFINITION exclusively. */
extern void round_recover(const Subscription *subscription);

/* Whether a round that was opened in an earlier transaction can still be used. */
extern bool round_is_current(const Round *round, const Subscription *subscription);

/* When the oldest commit that the target lacks was made, in ms since 1970; 0 if not known. */
extern int64 round_oldest_missing_commit(const Subscription *subscription,
										 const TableVersion *latest);

/* Takes a step off the queue.  Returns true if it was the last. */
extern bool round_finish_step(const Subscription *subscription, const Round *round, int step);

/* Raises if the source has no key and the target has rows, which could not be reconciled. */
extern void round_require_empty_target(const Mapping *mapping);

#endif /* PAIMON_ROUND_H */
