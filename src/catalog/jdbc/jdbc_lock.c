/*
 * jdbc_lock.c
 *	  A JDBC catalog's lock: a row of paimon_distributed_locks.
 *
 * Java commits its row, and deletes it afterwards.  We never commit ours.  It
 * keeps others out just the same, because their INSERT waits for our transaction,
 * and it goes with the connection, even if this server crashes.  Nor can a JVM in
 * another time zone take it for expired.  What we change in the catalog meanwhile
 * is part of that transaction.
 */
#include "catalog/jdbc/jdbc_client.h"

#include "catalog/metastore/session.h"

#define UNDEFINED_TABLE "42P01"
#define LOCK_NOT_AVAILABLE "55P03"

/* The second limit frees the lock of a host that has vanished without closing its connection. */
#define BEGIN_SQL \
	"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '500ms'; " \
	"SET LOCAL idle_in_transaction_session_timeout = '8min'"

#define INSERT_SQL \
	"INSERT INTO paimon_distributed_locks (lock_id, expire_time_seconds) VALUES ($1, 480) " \
	"ON CONFLICT DO NOTHING"

/*
 * acquired_at is a wall-clock time in the zone of whoever holds the lock, which is not
 * recorded.  But all zones differ by multiples of 15 minutes, so the true age is at least
 * the apparent one modulo that; the last seconds are left out in case the clock was set
 * back.  It is also at least the age as seen from the westernmost zone, UTC-12.
 */
#define APPARENT_AGE \
	"extract(epoch FROM (clock_timestamp() AT TIME ZONE 'UTC') - acquired_at)::numeric"
#define CLEAR_EXPIRED_SQL \
	"DELETE FROM paimon_distributed_locks WHERE lock_id = $1 AND (" \
	"(" APPARENT_AGE " % 900 + 900) % 900 BETWEEN expire_time_seconds AND 890 " \
	"OR " APPARENT_AGE " - 12 * 3600 > expire_time_seconds)"

static const char *
lock_id(const TableLock *lock, int index)
{
	return string_format("%s.%s.%s", jdbc_catalog_key(lock->catalog), lock->database,
						 lock->tables.items[index]);
}

static void
command(const TableLock *lock, const char *sql)
{
	jdbc_execute(lock->catalog, (Statement){.sql = sql});
}

static bool
jdbc_try_acquire(TableLock *lock)
{
	Catalog *catalog = lock->catalog;

	jdbc_execute(catalog, (Statement){BEGIN_SQL, .is_repeatable = true});
	for (int i = 0; i < lock->tables.count; i++)
	{
		StringList id = PARAMETERS(lock_id(lock, i));
		StatementResult result = jdbc_execute(
			catalog, (Statement){INSERT_SQL, id, false, UNDEFINED_TABLE " " LOCK_NOT_AVAILABLE});

		if (result.count == 1)
			continue;
		command(lock, "ROLLBACK");
		if (result.has_failed)
			jdbc_create_tables(catalog, true);
		else
			jdbc_execute(catalog, (Statement){CLEAR_EXPIRED_SQL, id, true, "40001"});
		return false;
	}
	return true;
}

/* A rollback is quicker, since it does not wait for the disk. */
static void
jdbc_release(TableLock *lock)
{
	if (!lock->changes_entries)
		command(lock, "ROLLBACK");
	else
		command(lock, "DELETE FROM paimon_distributed_locks "
					  "WHERE xmin = pg_catalog.pg_current_xact_id()::xid; COMMIT");
}

static void
jdbc_abandon(TableLock *lock)
{
	session_close(lock->catalog);
}

const LockOps jdbc_lock = {jdbc_try_acquire, jdbc_release, jdbc_abandon};
