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
 * The FileIO for each of the action's writes, whose requests time out before the lease
 * expires.  Raises FAIL_CONFLICT if too little of the term is left.
 */
extern FileIO *lease_begin_write(void);

/* The same check, before a write to a catalog service, which may land however late. */
extern void lease_begin_remote_write(void);

/* Says that the write is over, so that a later error need not leave the lease to expire. */
extern void lease_end_write(void);

#endif /* PAIMON_LEASE_H */
