/*
 * target_storage.h
 *	  Noticing that a target has lost rows to TRUNCATE, or with a partition.
 */
#ifndef PAIMON_TARGET_STORAGE_H
#define PAIMON_TARGET_STORAGE_H

#include "jobs/subscribe/subscription.h"

/* Notes that the target is meant to have every row of the source, and not only the newer ones. */
extern void target_storage_watch(const Subscription *subscription);

/* Whether such a target has lost any since the last call.  The caller must then reload it. */
extern bool target_storage_was_lost(const Subscription *subscription);

#endif /* PAIMON_TARGET_STORAGE_H */
