/*
 * lease.h
 *	  Mutual exclusion through a file, between processes on any hosts.
 */
#ifndef PAIMON_LEASE_H
#define PAIMON_LEASE_H

#include "io/file_io.h"

/* Waits for the lease, and runs the action under it.  Leases do not nest. */
extern void lease_run(FileIO *io, const char *uri, void (*action)(void *), void *arg);

/*
 * What the action must make its one write with, which gives up while the lease
 * still holds.  Raises FAIL_CONFLICT if the action has been too slow.
 */
extern FileIO *lease_begin_write(void);

#endif /* PAIMON_LEASE_H */
