/*
 * table_checks.h
 *	  Whether a subscription may use its source and its target.
 *
 * Either can be altered at any time, so every transaction checks again.
 */
#ifndef PAIMON_TABLE_CHECKS_H
#define PAIMON_TABLE_CHECKS_H

#include "utils/relcache.h"

#include "bridge/binding.h"
#include "jobs/subscribe/subscription.h"

/* Locks both tables, and raises unless the owner may still read the one and write the other. */
extern void subscription_check_tables(const Subscription *subscription);

/* The source at its latest snapshot, through the owner's user mapping. */
extern const Source *subscription_open_source(const Subscription *subscription);

/* A string that changes whenever the tables change in a way that outdates a Mapping. */
extern const char *subscription_fingerprint(const Subscription *subscription);

/* The OIDs of the target, which the caller has locked, and of its partitions, which this locks. */
extern List *target_tables(Oid target);

/* With its schema, and quoted. */
extern const char *qualified_name(Relation relation);

#endif /* PAIMON_TABLE_CHECKS_H */
