/*
 * consumer.h
 *	  A subscription's consumer, which keeps snapshots until they are applied.
 *
 * That a consumer was registered is not dumped, so a restored subscription leaves
 * the original's consumer alone until it is enabled.  These functions act at once:
 * a rollback does not undo them.
 */
#ifndef PAIMON_CONSUMER_H
#define PAIMON_CONSUMER_H

#include "bridge/binding.h"
#include "jobs/subscribe/subscription.h"

/* Registers it or moves it to the first snapshot that the subscription still needs. */
extern void consumer_update(const Subscription *subscription, const Source *source);

/* Only warns if that fails, so that a subscription can be dropped after its table is gone. */
extern void consumer_remove(const Subscription *subscription);

/* The name of the subscription that holds a consumer, unless it has that id; or NULL.  In UTF-8. */
extern const char *consumer_find_holder(const Source *source, const char *consumer, int except);

#endif /* PAIMON_CONSUMER_H */
