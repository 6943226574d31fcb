/*
 * target.h
 *	  Changing a subscription's target, as the role that owns it.
 */
#ifndef PAIMON_TARGET_H
#define PAIMON_TARGET_H

#include "jobs/subscribe/rows.h"

typedef enum RowChange
{
	CHANGE_ADD_NEW, /* rows whose keys the target is not expected to have */
	CHANGE_PUT,
	CHANGE_REMOVE,
} RowChange;

extern bool target_is_empty(const Mapping *mapping);

/*
 * A row that the target rejects is an error that names it, or if the
 * subscription says so, is recorded.  Returns the number of the others.
 */
extern int target_apply(const Subscription *subscription, RowChange change, RowSlice rows);

/* Deletes the rows of the partitions that the plan rebuilds, but for the keys in a set or NULL. */
extern void target_clear(const Mapping *mapping, const CatchUp *plan, EphemeralNamedRelation kept);

#endif /* PAIMON_TARGET_H */
