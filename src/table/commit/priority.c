/*
 * priority.c
 *	  Letting a commit through a stream of rivals.
 *
 * Priority is a lock that is polled for, since lock_timeout must not end a commit
 * that is partly published.
 */
#include "postgres.h"

#include "base/wait.h"
#include "table/commit/priority.h"
#include "table/lock_tags.h"

#define POLL_MILLIS 10

/* For the commits that were under way when the lock was taken. */
#define SETTLING_MILLIS 50

static LOCKTAG
acquire(const TableDir *dir, LOCKMODE mode)
{
	LOCKTAG tag = lake_lock_tag(dir, LAKE_PRIORITY, 0);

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
