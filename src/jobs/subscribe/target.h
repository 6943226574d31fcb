/*
 * target.h
 *	  Changing the rows of a subscription's target, and finding those that it refuses.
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

/* Runs an action in a subtransaction.  Returns its error if rows can be the cause, else raises. */
extern const ErrorData *target_try(void (*action)(void *), void *arg);

typedef void (*RefusalHandler)(RowSlice row, const ErrorData *error, void *arg);

/* Calls the handler for each row that the target refuses.  Returns the number of the others. */
extern int target_apply(RowChange change, RowSlice rows, RefusalHandler handler, void *arg);

/* Raises an error that names the row, or if the subscription says so, records it. */
extern void target_reject(const Subscription *subscription, RowSlice row, const ErrorData *error);

/* Inserts or updates the rows of a CHANGES_SET, within a statement group. */
extern void target_put(const Mapping *mapping, RowSet *rows, bool keys_may_repeat);

/* The deletion with which a plan rebuilds partitions. */
typedef struct Clearing
{
	const char *statement;
	RowSet *partitions; /* NULL for all */
	RowSet *kept;		/* of a keyed table, the keys that stay; the caller adds them */
} Clearing;

extern Clearing *clearing_create(const Mapping *mapping, const CatchUp *plan);
extern void clearing_end(Clearing *clearing);
extern void target_clear(const Mapping *mapping, const Clearing *clearing);

#endif /* PAIMON_TARGET_H */
