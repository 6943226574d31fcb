/*
 * table_lock.c
 *	  Waiting for a table's lock, and releasing it whatever happens.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/calendar.h"
#include "base/deferred_error.h"
#include "base/memory.h"
#include "base/pg_timeout.h"
#include "base/random.h"
#include "base/wait.h"
#include "catalog/catalog_impl.h"
#include "catalog/table_lock.h"

#define DEFAULT_WAIT_MILLIS (480 * MILLIS_PER_SECOND)
#define FIRST_PAUSE_MILLIS INT64_C(5)
#define MAX_PAUSE_DOUBLINGS 6

typedef struct LockedAction
{
	TableLock *lock;
	bool may_time_out;
	void (*action)(void *);
	void *arg;
} LockedAction;

bool
catalog_locks_commits(const Catalog *catalog)
{
	return catalog->ops->lock &&
		   properties_get_boolean(&catalog->config.options, "lock_enabled", true);
}

static void
acquire(void *arg)
{
	TableLock *lock = arg;
	int64_t patience = properties_get_duration(&lock->catalog->config.options,
											   "lock_acquire_timeout", DEFAULT_WAIT_MILLIS);
	int64_t deadline = monotonic_micros() + patience * 1000;
	Arena *caller = arena_switch(arena_create("paimon_fdw lock attempt"));

	for (int tries = 0; !lock->catalog->ops->lock->try_acquire(lock); tries++)
	{
		int64_t pause = FIRST_PAUSE_MILLIS << LESSER(tries, MAX_PAUSE_DOUBLINGS);

		if (monotonic_micros() >= deadline)
			fail_with(FAIL_CONFLICT, "Another writer holds it.",
					  "Try again, or raise the server's option \"lock_acquire_timeout\".",
					  "could not get the catalog's lock on Paimon table \"%s.%s\"", lock->database,
					  lock->tables.items[0]);
		sleep_millis(pause - (int64_t) (random_bits() % (uint64_t) (pause / 2)));
		arena_reset(arena_current());
	}
	arena_delete(arena_switch(caller));
}

static void
abandon(void *arg)
{
	TableLock *lock = arg;

	lock->catalog->ops->lock->abandon(lock);
}

static void
clean_up(int code, Datum arg)
{
	TableLock *lock = (TableLock *) DatumGetPointer(arg);
	Failure failure;

	HOLD_INTERRUPTS();
	if (!failure_catch(abandon, lock, &failure))
		warn_with("The catalog will let it expire.",
				  "could not release the lock on Paimon table \"%s.%s\": %s", lock->database,
				  lock->tables.items[0], failure.message);
	RESUME_INTERRUPTS();
}

/* Java locks a branch under the table's name or the branch's, by how it was opened. */
static StringList
locked_names(LockRequest request)
{
	StringList names = {0};

	string_list_add(&names, request.name.table);
	if (request.name.branch)
		string_list_add(&names,
						string_format("%s$branch_%s", request.name.table, request.name.branch));
	if (request.second_table)
		string_list_add(&names, request.second_table);
	string_list_sort(names);
	return names;
}

static void
lock_act_and_release(void *arg)
{
	const LockedAction *locked = arg;

	if (locked->may_time_out)
		run_under_statement_timeout(acquire, locked->lock);
	else
		acquire(locked->lock);
	locked->action(locked->arg);
	locked->lock->catalog->ops->lock->release(locked->lock);
}

void
catalog_run_locked(LockRequest request, void (*action)(void *), void *arg)
{
	if (!request.catalog->ops->lock)
	{
		action(arg);
		return;
	}

	TableLock *lock = mem_new(TableLock);

	*lock = (TableLock){request.catalog, request.name.database, locked_names(request),
						.token = random_uuid(), .changes_entries = request.changes_entries};

	/* Not PG_ENSURE_ERROR_CLEANUP, since the cleanup raises and catches errors of its own. */
	before_shmem_exit(clean_up, PointerGetDatum(lock));

	DeferredError *error =
		error_defer(lock_act_and_release, &(LockedAction){lock, request.may_time_out, action, arg});

	cancel_before_shmem_exit(clean_up, PointerGetDatum(lock));
	if (error)
	{
		clean_up(0, PointerGetDatum(lock));
		deferred_error_raise(error);
	}
}
