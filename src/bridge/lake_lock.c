/*
 * lake_lock.c
 *	  Locks on a Paimon table with all its branches, whichever foreign tables name it.
 */
#include "postgres.h"

#include "bridge/lake_lock.h"

bool
lake_lock(const TableDir *dir, LakeLock kind, bool wait)
{
	LOCKTAG tag = lake_lock_tag(dir, kind, 0);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
lake_lock_for_commit(const TableDir *dir)
{
	LOCKTAG tag = lake_lock_tag(dir, LAKE_COMMITS, 0);

	LockAcquire(&tag, ShareLock, false, false);
}

bool
lake_lock_has_waiter(const TableDir *dir, LakeLock kind)
{
	LOCKTAG tag = lake_lock_tag(dir, kind, 0);

	return LockHasWaiters(&tag, ExclusiveLock, false);
}
