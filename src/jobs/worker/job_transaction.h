/*
 * job_transaction.h
 *	  The transactions of a job, in a background worker or in a procedure.
 */
#ifndef PAIMON_JOB_TRANSACTION_H
#define PAIMON_JOB_TRANSACTION_H

#include "fmgr.h"

/*
 * Runs the action under READ COMMITTED, in the current arena, and commits.  If it raises,
 * its changes are rolled back and the error is returned; only a cancel is raised again.
 *
 * In the background, the caller is outside a transaction.  Otherwise it has called
 * job_procedure_begin(), and done nothing since its last commit.
 */
extern ErrorData *job_transact(bool in_background, void (*action)(void *), void *arg);

/* For an action that has long work on the lake before it, so that it holds up no vacuum. */
extern void job_release_snapshot(void);

/* Lets the transaction commit without waiting for the disk. */
extern void job_commit_lazily(void);

/* Waits on the latch.  A background worker exits if DROP DATABASE or the like waits for it. */
extern void job_pause(long millis);

/*
 * For a procedure that commits, and ends with SPI_finish().  The reason is a
 * sentence for the error, in case it was called where it cannot.
 */
extern void job_procedure_begin(FunctionCallInfo fcinfo, const char *name, const char *reason);

#endif /* PAIMON_JOB_TRANSACTION_H */
