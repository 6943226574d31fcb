/*
 * subscription.h
 *	  A subscription as it is stored: its definition, its checkpoint and its state.
 *
 * It advances in rounds.  A round takes the target from the applied snapshot
 * to a later one, by steps that are queued in a table; see round.h.
 */
#ifndef PAIMON_SUBSCRIPTION_H
#define PAIMON_SUBSCRIPTION_H

#include "table/follow/catch_up.h"
#include "table/follow/checkpoint.h"

/* Strings are in the database's encoding. */
typedef struct Subscription
{
	int id;
	const char *id_text; /* the id, as an argument of state_query() */
	const char *name;
	Oid owner;
	Oid source;
	Oid target;
	const char *field_mapping; /* JSON, or NULL */
	int workers;
	int batch_size;
	int64 poll_timeout_millis;
	const char *consumer_id; /* may be NULL */
	bool skips_rejects;

	CopyState target_state;
	Checkpoint applied;	 /* for COPY_AT_SNAPSHOT */
	const char *origins; /* see origins.h; NULL before the first round */

	int64 round; /* the number of rounds that were begun or given up */
	bool in_round;
	Checkpoint goal; /* of that round */
	int64 plan_digest;

	/* These are not dumped. */
	bool is_enabled;
	bool may_run; /* enabled, and neither stopped nor waiting to try again */
	bool poll_is_due;
	bool holds_consumer;
} Subscription;

/* NULL if there is none. */
extern Subscription *subscription_load(int id);

/* By name, and only for its owner or a superuser. */
extern Subscription *subscription_find(const char *name, bool missing_ok);

/* The same, but waits for its workers, and keeps them out until the transaction ends. */
extern Subscription *subscription_acquire(const char *name, bool missing_ok);

/* These need it acquired, or LOCK_DEFINITION held exclusively by other means. */
extern void subscription_request_reload(const Subscription *subscription);
extern void subscription_remove(const Subscription *subscription);

/* Stops the subscription or, after a transient error, sets a time for the next attempt. */
extern void subscription_record_error(int id, const ErrorData *error);
extern void subscription_clear_error(const Subscription *subscription, bool even_if_stopped);

#endif /* PAIMON_SUBSCRIPTION_H */
