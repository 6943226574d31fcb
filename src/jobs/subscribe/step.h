/*
 * step.h
 *	  Taking a step from a subscription's queue, and applying it batch by batch.
 *
 * A step's entry in the queue counts the rows that are done.  That count commits
 * with them, so whoever takes the step next knows where to go on.
 */
#ifndef PAIMON_STEP_H
#define PAIMON_STEP_H

#include "jobs/subscribe/round.h"

typedef struct ClaimedStep ClaimedStep;

/* The first step that nobody else has, or NULL.  It is ours as long as the current arena. */
extern ClaimedStep *step_claim(const Subscription *subscription);

typedef enum StepOutcome
{
	STEP_CONTINUES,
	STEP_FINISHED,
	STEP_FINISHED_ROUND,
} StepOutcome;

/* Applies one transaction's worth of rows.  After an error, the step must be claimed anew. */
extern StepOutcome step_advance(ClaimedStep *claim, const Subscription *subscription,
								const Round *round);

/*
 * Applies all that is left of the round in this transaction, in an order that the
 * target's constraints allow; see reorder.h.  Needs LOCK_DEFINITION exclusively.
 */
extern void steps_apply_together(const Subscription *subscription, const Round *round);

#endif /* PAIMON_STEP_H */
