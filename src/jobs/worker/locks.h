/*
 * locks.h
 *	  How the processes of subscriptions keep out of each other's way.
 *
 * These are advisory locks in a key space that SQL cannot name.  They need no
 * shared memory of ours, end with their process, and show in pg_locks.
 */
#ifndef PAIMON_LOCKS_H
#define PAIMON_LOCKS_H

#include "storage/lock.h"

/* The view subscription_status knows the number of the first. */
typedef enum JobLock
{
	LOCK_WORKER = 20561, /* a subscription's nth place for a worker */
	LOCK_STEP,			 /* a subscription's nth step */
	LOCK_DEFINITION,	 /* shared while working on a subscription, exclusive to change it */
	LOCK_POLLING,		 /* for looking at its source, and moving its consumer */
	LOCK_COORDINATOR,	 /* held by the database's coordinator */
	LOCK_ROSTER,		 /* shared by those who count on that coordinator to stay */
} JobLock;

/* Until the transaction ends.  False if it is taken and that was not to be waited for. */
extern bool job_lock(JobLock kind, int subscription, LOCKMODE mode, bool wait);

/* Exclusively, across transactions, until the current arena is released; false if it is taken. */
extern bool job_lock_claim(JobLock kind, int subscription, int number);

/* Whether another process is waiting to drop, rename or copy this database. */
extern bool database_is_wanted(void);

#endif /* PAIMON_LOCKS_H */
