/*
 * locks.h
 *	  The locks that coordinate the processes of jobs.
 *
 * These are advisory locks in a key space that SQL cannot name.  They need no
 * shared memory of ours, end with their process, and show in pg_locks.
 */
#ifndef PAIMON_LOCKS_H
#define PAIMON_LOCKS_H

#include "storage/lock.h"

/* The view subscription_status has the numbers of LOCK_WORKER and LOCK_COORDINATOR. */
typedef enum JobLock
{
	LOCK_WORKER = 20561,   /* a subscription's nth worker; this limits their number */
	LOCK_STEP,			   /* a subscription's nth step */
	LOCK_DEFINITION,	   /* shared while working on a subscription, exclusive to change it */
	LOCK_POLLING,		   /* for looking at its source, and moving its consumer */
	LOCK_COORDINATOR,	   /* held by the database's coordinator */
	LOCK_KEEP_COORDINATOR, /* shared to keep it from exiting, exclusive when it does */
	LOCK_MAINTAINER,	   /* held by whoever maintains the foreign table with that OID */
} JobLock;

/* Locks until the transaction ends.  Without wait, returns false if the lock is taken. */
extern bool job_lock(JobLock kind, int job, LOCKMODE mode, bool wait);

/* Locks exclusively and across transactions, until the current arena ends.  Never waits. */
extern bool job_lock_claim(JobLock kind, int job, int number);

/* Whether another process is waiting to drop, rename or copy this database. */
extern bool database_has_waiter(void);

/* Whether another process waits for the ShareUpdateExclusiveLock that this one holds on a relation.
 */
extern bool relation_has_waiter(Oid relid);

#endif /* PAIMON_LOCKS_H */
