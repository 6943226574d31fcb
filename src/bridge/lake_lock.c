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

static LOCKTAG
tag_of(const TableDir *dir, LakeLock kind)
{
	uint64 key = hash_bytes_extended((const unsigned char *) dir->root, (int) strlen(dir->root), 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, (uint32) (key >> 32), (uint32) key, kind);
	return tag;
}

bool
lake_lock(const TableDir *dir, LakeLock kind, bool wait)
{
	LOCKTAG tag = tag_of(dir, kind);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
lake_lock_for_commit(const TableDir *dir)
{
	LOCKTAG tag = tag_of(dir, LAKE_COMMITS);

	LockAcquire(&tag, ShareLock, false, false);
}

bool
lake_lock_has_waiter(const TableDir *dir, LakeLock kind)
{
	LOCKTAG tag = tag_of(dir, kind);

	return LockHasWaiters(&tag, ExclusiveLock, false);
}
