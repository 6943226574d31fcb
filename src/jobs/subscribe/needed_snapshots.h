/*
 * needed_snapshots.h
 *	  The snapshots that this database's subscriptions have yet to apply.
 */
#ifndef PAIMON_NEEDED_SNAPSHOTS_H
#define PAIMON_NEEDED_SNAPSHOTS_H

#include "table/version.h"

/* The first that any of them needs of that table, enabled or not; INT64_MAX if there is none. */
extern int64_t subscriptions_first_needed(const TableVersion *latest);

#endif /* PAIMON_NEEDED_SNAPSHOTS_H */
