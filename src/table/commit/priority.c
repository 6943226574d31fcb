/*
 * priority.c
 *	  Letting a slow commit through a stream of quick ones.
 *
 * Priority is an advisory lock of no database, in a key space that SQL cannot name.
 * It is polled for, since lock_timeout must not end a commit that is partly published.
 */
#include "postgres.h"

#include <xxhash.h>

#include "storage/lock.h"

#include "base/wait.h"
#include "table/commit/priority.h"

/* Apart from the kinds of JobLock, LakeLock and HoldKind. */
#define PRIORITY_LOCK 20681

#define POLL_MILLIS 10

/* For the commits that were under way when the lock was taken. */
#define SETTLING_MILLIS 50

static LOCKTAG
acquire(const TableDir *dir, LOCKMODE mode)
{
	const char *branch = dir->branch ? dir->branch : "";
	uint64 key = XXH64(dir->root, strlen(dir->root), XXH64(branch, strlen(branch), 0));
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, (uint32) (key >> 32), (uint32) key, PRIORITY_LOCK);
	while (LockAcquire(&tag, mode, false, true) == LOCKACQUIRE_NOT_AVAIL)
		sleep_millis(POLL_MILLIS);
	return tag;
}

void
yield_to_priority(const TableDir *dir)
{
	LOCKTAG tag = acquire(dir, ShareLock);

	LockRelease(&tag, ShareLock, false);
}

void
run_with_priority(const TableDir *dir, void (*action)(void *), void *arg)
{
	LOCKTAG tag = acquire(dir, ExclusiveLock);

	PG_TRY();
	{
		sleep_millis(SETTLING_MILLIS);
		action(arg);
	}
	PG_FINALLY();
	{
		LockRelease(&tag, ExclusiveLock, false);
	}
	PG_END_TRY();
}
