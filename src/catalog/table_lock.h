/*
 * table_lock.h
 *	  The lock that a JDBC catalog or a Hive metastore keeps for each table.
 *
 * Other engines publish a snapshot by checking that its name is free and then
 * overwriting it.  Only this lock keeps them from erasing one of ours.
 */
#ifndef PAIMON_TABLE_LOCK_H
#define PAIMON_TABLE_LOCK_H

#include "catalog/catalog.h"

typedef struct LockRequest
{
	Catalog *catalog;
	TableName name;
	const char *second_table; /* in the same database, or NULL */
	bool may_time_out;		  /* statement_timeout is off, as at commit, but should end the wait */
	bool changes_entries;	  /* the action changes the catalog, and not only files */
} LockRequest;

/*
 * Runs the action under the lock, or at once if the catalog has none.  Locks do not nest.
 * If this raises after the action has returned, the lock may have been lost before that.
 */
extern void catalog_run_locked(LockRequest request, void (*action)(void *), void *arg);

/* Whether other engines can be relied on to take the lock. */
extern bool catalog_locks_commits(const Catalog *catalog);

#endif /* PAIMON_TABLE_LOCK_H */
