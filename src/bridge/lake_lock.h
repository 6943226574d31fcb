/*
 * lake_lock.h
 *	  Locks on a Paimon table with all its branches, whichever foreign tables name it.
 *
 * They hold in every database of this cluster, and mean nothing to other engines.
 * Reads take none.
 */
#ifndef PAIMON_LAKE_LOCK_H
#define PAIMON_LAKE_LOCK_H

#include "spec/table_dir.h"

typedef enum LakeLock
{
	/*
	 * For removing files or snapshots, and for making an old snapshot current, a tag or
	 * a branch.  Otherwise expiry could delete the files that a rollback returns to.
	 */
	LAKE_HISTORY = 20601,

	/* For compaction.  Automatic maintenance gives way to whoever waits for it. */
	LAKE_MAINTENANCE,

	/* Keeps commits out while snapshots are discarded and their ids handed out again. */
	LAKE_COMMITS,
} LakeLock;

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
