/*
 * reorder.h
 *	  Applying changes whose order matters to the target's constraints.
 *
 * Steps bring rows to their new state in no particular order.  A unique index or
 * a foreign key can refuse a row on the way, although it would accept the end
 * result: the row wants a value that another has yet to give up, say.
 */
#ifndef PAIMON_REORDER_H
#define PAIMON_REORDER_H

#include "jobs/subscribe/target.h"

/* All that a round has yet to do.  Both sets are CHANGES_SETs. */
typedef struct Backlog
{
	Clearing *clearing; /* NULL if there is none to do */
	RowSet *removes;
	RowSet *puts;
} Backlog;

/* Whether the target might accept the row that it refused, were the plan's other rows applied. */
extern bool order_may_be_the_cause(const Mapping *mapping, const CatchUp *plan,
								   const ErrorData *error);

/* Rejects only what no order would apply.  Ends the sets, and returns how many rows it applied. */
extern int64 backlog_apply(const Subscription *subscription, const Mapping *mapping,
						   Backlog backlog);

#endif /* PAIMON_REORDER_H */
