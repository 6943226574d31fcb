/*
 * locks.c
 *	  The locks that coordinate the processes of jobs.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/memory.h"
#include "jobs/worker/locks.h"

typedef struct Claim
{
	LOCKTAG tag;
	bool is_held;
} Claim;

bool
job_lock(JobLock kind, int job, LOCKMODE mode, bool wait)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, job, 0, kind);
	return LockAcquire(&tag, mode, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

static void
release_claim(void *arg)
{
	Claim *claim = arg;

	if (claim->is_held && !proc_exit_inprogress)
		LockRelease(&claim->tag, ExclusiveLock, true);
	claim->is_held = false;
}

bool
job_lock_claim(JobLock kind, int job, int number)
{
	Claim *claim = mem_new(Claim);

	SET_LOCKTAG_ADVISORY(claim->tag, MyDatabaseId, job, number, kind);
	arena_on_release(release_claim, claim);
	claim->is_held = LockAcquire(&claim->tag, ExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
	return claim->is_held;
}

/* Those commands hold a lock on the database while they give others five seconds to leave. */
bool
database_has_waiter(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, true);
	return false;
}

bool
relation_has_waiter(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return LockHasWaiters(&tag, ShareUpdateExclusiveLock, false);
}
