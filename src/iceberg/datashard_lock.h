/*
 * datashard_lock.h
 *	  The lock under which DataShard's own format is committed.
 */
#ifndef PAIMON_DATASHARD_LOCK_H
#define PAIMON_DATASHARD_LOCK_H

#include "io/file_io.h"

typedef struct DataShardLock DataShardLock;

/* Waits for the table's lock, and runs the action under it.  FAIL_CONFLICT if it stays taken. */
extern void datashard_lock_run(FileIO *io, const char *table_directory,
							   void (*action)(void *arg, DataShardLock *lock), void *arg);

/*
 * The FileIO for the write that commits, whose requests end before the lock can
 * expire.  Raises FAIL_CONFLICT if the lock is lost, or soon will be.
 */
extern FileIO *datashard_lock_begin_write(DataShardLock *lock);

#endif /* PAIMON_DATASHARD_LOCK_H */
