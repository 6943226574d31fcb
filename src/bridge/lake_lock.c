/*
 * lake_lock.c
 *	  Locks on a Paimon table with all its branches, whichever foreign tables name it.
 *
 * These are advisory locks on a hash of its location, in a key space that SQL cannot name.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "storage/lock.h"

#include "bridge/lake_lock.h"

static bool
acquire(const TableDir *dir, LakeLock kind, LOCKMODE mode, bool wait)
{
	uint64 key = hash_bytes_extended((const unsigned char *) dir->root, (int) strlen(dir->root), 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, (uint32) (key >> 32), (uint32) key, kind);
	return LockAcquire(&tag, mode, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

bool
lake_lock(const TableDir *dir, LakeLock kind, bool wait)
{
	return acquire(dir, kind, ExclusiveLock, wait);
}

void
lake_lock_for_commit(const TableDir *dir)
{
	acquire(dir, LAKE_COMMITS, ShareLock, true);
}
