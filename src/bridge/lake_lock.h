/*
 * lake_lock.h
 *	  Locks on a Paimon table with all its branches, whichever foreign tables name it.
 *
 * They hold in every database of this cluster, and mean nothing to other engines.
 * Reads take none.
 */
#ifndef PAIMON_LAKE_LOCK_H
#define PAIMON_LAKE_LOCK_H

#include "table/lock_tags.h"

/*
 * Locks exclusively until the transaction ends; read the table's state afterwards.
 * Without wait, returns false if the lock is taken.
 */
extern bool lake_lock(const TableDir *dir, LakeLock kind, bool wait);

/* Takes LAKE_COMMITS shared, likewise: for a commit, before it reads the latest snapshot. */
extern void lake_lock_for_commit(const TableDir *dir);

/* For a lock that this process holds. */
extern bool lake_lock_has_waiter(const TableDir *dir, LakeLock kind);

#endif /* PAIMON_LAKE_LOCK_H */
