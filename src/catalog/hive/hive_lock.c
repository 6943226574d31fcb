/*
 * hive_lock.c
 *	  A Hive metastore's exclusive lock on a table.
 *
 * The metastore queues a request until it is granted, and keeps it after the connection
 * is gone.  So a request must be withdrawn even if we never learned its number.
 */
#include "catalog/hive/hive_client.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/wait.h"
#include "catalog/table_lock.h"

#define LOCK_TYPE_EXCLUSIVE 3
#define LOCK_LEVEL_TABLE 2
#define LOCK_STATE_ACQUIRED 1
#define LOCK_STATE_WAITING 2

/* The first exception of unlock. */
#define NO_SUCH_LOCK 1

/* A request that was interrupted may still be on its way, so it is looked for several times. */
#define SEARCHES 4
#define SEARCH_PAUSE_MILLIS 150

enum
{
	RESPONSE_ID = 1,
	RESPONSE_STATE = 2,
	LISTED_ID = 1,
	LISTED_AGENT = 13,
};

static Thrift *
lower_name(const char *name)
{
	return thrift_new_string(string_lower(name));
}

static Thrift *
lock_request(const TableLock *lock)
{
	Thrift **components = mem_new_array(Thrift *, lock->tables.count);
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	for (int i = 0; i < lock->tables.count; i++)
		components[i] =
			THRIFT_STRUCT(thrift_new_int32(LOCK_TYPE_EXCLUSIVE), thrift_new_int32(LOCK_LEVEL_TABLE),
						  lower_name(lock->database), lower_name(lock->tables.items[i]));

	/* What to lock, no transaction, the user, the host, and the agent. */
	return THRIFT_STRUCT(thrift_new_list(components, lock->tables.count), NULL,
						 thrift_new_string(hive_user(&lock->catalog->config)),
						 thrift_new_string(string_copy(host)), thrift_new_string(lock->token));
}

static Thrift *
by_id(const TableLock *lock)
{
	return THRIFT_STRUCT(THRIFT_STRUCT(thrift_new_int64(lock->id)));
}

static bool
hive_try_acquire(TableLock *lock)
{
	Catalog *catalog = lock->catalog;

	if (!catalog_locks_commits(catalog))
		return true;
	lock->is_requested = true;

	HiveCall call = lock->id ? (HiveCall){"check_lock", by_id(lock), .is_repeatable = true}
							 : (HiveCall){"lock", .arguments = THRIFT_STRUCT(lock_request(lock))};
	const Thrift *response = hive_call(catalog, call).value;
	int64_t state = thrift_get_integer(response, RESPONSE_STATE, 0);

	if (!lock->id)
		lock->id = thrift_get_integer(response, RESPONSE_ID, 0);
	require_intact(lock->id != 0, "the Hive metastore gave a lock no number");
	if (state != LOCK_STATE_ACQUIRED && state != LOCK_STATE_WAITING)
		fail_with(FAIL_CONFLICT, NULL, "Try again.",
				  "the Hive metastore denied the lock on Paimon table \"%s.%s\"", lock->database,
				  lock->tables.items[0]);
	return state == LOCK_STATE_ACQUIRED;
}

/* False if the metastore no longer had it. */
static bool
unlock(TableLock *lock)
{
	HiveReply reply =
		hive_call(lock->catalog, (HiveCall){"unlock", by_id(lock), true, NO_SUCH_LOCK});

	lock->is_requested = false;
	return !reply.is_exception;
}

/* Hive 2.3 says so if the lock has expired.  So might any, if the call had to be repeated. */
static void
hive_release(TableLock *lock)
{
	if (lock->is_requested && !unlock(lock))
		fail(FAIL_IO, "the Hive metastore no longer had the lock on Paimon table \"%s.%s\"",
			 lock->database, lock->tables.items[0]);
}

static int64_t
find_request(const TableLock *lock)
{
	Thrift *filter = THRIFT_STRUCT(lower_name(lock->database), lower_name(lock->tables.items[0]));
	HiveCall call = {"show_locks", THRIFT_STRUCT(filter), .is_repeatable = true};
	const Thrift *listed = thrift_member(hive_call(lock->catalog, call).value, 1);

	for (int i = 0; i < thrift_length(listed); i++)
	{
		if (string_equal(thrift_get_string(thrift_item(listed, i), LISTED_AGENT, NULL),
						 lock->token))
			return thrift_get_integer(thrift_item(listed, i), LISTED_ID, 0);
	}
	return 0;
}

static void
hive_abandon(TableLock *lock)
{
	if (!lock->is_requested)
		return;
	for (int search = 0; search < SEARCHES && !lock->id; search++)
	{
		sleep_millis(search > 0 ? SEARCH_PAUSE_MILLIS : 0);
		lock->id = find_request(lock);
	}
	if (lock->id)
		unlock(lock);
}

const LockOps hive_lock = {hive_try_acquire, hive_release, hive_abandon};
