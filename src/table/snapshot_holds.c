/*
 * snapshot_holds.c
 *	  What the transactions of this cluster are doing to a table, for maintenance to respect.
 *
 * A hold is a shared lock whose tag has a number.  Maintenance looks for the least.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "table/lock_tags.h"
#include "table/snapshot_holds.h"

typedef struct Hold
{
	LOCKTAG tag;
	uint64 transaction; /* 0 until the lock is taken */
	bool takes_slot;	/* in the shared lock table */
} Hold;

/* Transactions that have taken a hold are numbered from 1.  This is 0 for any other. */
static uint64 transaction;
static int slots_taken;

static void
end_transaction(void *arg)
{
	transaction = 0;
	slots_taken = 0;
}

static uint64
transaction_number(void)
{
	static uint64 last;

	if (transaction == 0)
	{
		Arena *caller = arena_switch(TopTransactionContext);

		arena_on_release(end_transaction, NULL);
		arena_switch(caller);
		transaction = ++last;
	}
	return transaction;
}

/* If the transaction is ending, so are its locks. */
static void
release_hold(void *arg)
{
	Hold *hold = arg;
	ResourceOwner caller = CurrentResourceOwner;

	if (hold->transaction == 0 || hold->transaction != transaction || !IsTransactionState())
		return;
	CurrentResourceOwner = TopTransactionResourceOwner;
	LockRelease(&hold->tag, AccessShareLock, false);
	CurrentResourceOwner = caller;
	slots_taken -= hold->takes_slot;
	hold->transaction = 0;
}

/* The lock is the whole transaction's, since a cursor or a writer outlives a savepoint. */
static void
acquire_hold(LOCKTAG tag, bool ends_with_arena)
{
	if (!IsTransactionState())
		return;

	Hold *hold = mem_new(Hold);
	uint64 number = transaction_number();
	ResourceOwner caller = CurrentResourceOwner;

	hold->tag = tag;
	if (ends_with_arena)
		arena_on_release(release_hold, hold);
	CurrentResourceOwner = TopTransactionResourceOwner;
	hold->takes_slot = LockAcquire(&hold->tag, AccessShareLock, false, false) == LOCKACQUIRE_OK;
	CurrentResourceOwner = caller;
	slots_taken += hold->takes_slot;
	hold->transaction = number;
}

void
hold_for_reading(const TableDir *dir, const TableSnapshot *snapshot)
{
	/* A query over thousands of versions must not fill the lock table. */
	if (!IsParallelWorker() && slots_taken < max_locks_per_xact)
		acquire_hold(lake_lock_tag(dir, LAKE_SNAPSHOT, snapshot ? snapshot->id : 0),
					 !IsolationUsesXactSnapshot());
}

void
hold_for_writing(const TableDir *dir, const TableSnapshot *snapshot)
{
	acquire_hold(lake_lock_tag(dir, LAKE_SNAPSHOT, snapshot ? snapshot->id : 0), true);
	acquire_hold(lake_lock_tag(dir, LAKE_NEW_FILES, clock_millis() / MILLIS_PER_SECOND), true);
}

static int64
least_number(LakeLock kind, const TableDir *dir)
{
	Arena *scratch = arena_create("paimon holds");
	Arena *caller = arena_switch(scratch);
	LOCKTAG wanted = lake_lock_tag(dir, kind, 0);
	const LockData *locks = GetLockStatusData();
	int64 least = INT64_MAX;

	for (int i = 0; i < locks->nelements; i++)
	{
		LOCKTAG tag = locks->locks[i].locktag;
		int64 number = tag.locktag_field3;

		tag.locktag_field3 = 0;
		if (memcmp(&tag, &wanted, sizeof(tag)) == 0)
			least = Min(least, number);
	}
	arena_switch(caller);
	arena_delete(scratch);
	return least;
}

int64_t
first_held_snapshot(const TableDir *dir)
{
	return least_number(LAKE_SNAPSHOT, dir);
}

int64_t
first_writer_millis(const TableDir *dir)
{
	int64 seconds = least_number(LAKE_NEW_FILES, dir);

	return seconds == INT64_MAX ? INT64_MAX : seconds * MILLIS_PER_SECOND;
}
