/*
 * file_lock.h
 *	  Advisory locks on local files, as flock() takes them.
 */
#ifndef PAIMON_FILE_LOCK_H
#define PAIMON_FILE_LOCK_H

#include "io/file_io.h"

/*
 * Creates the file if need be, and waits so long for it; false if that was not
 * enough.  The lock ends with the current arena, or with the process.
 */
extern bool file_lock(FileIO *io, const char *uri, int64_t wait_millis);

#endif /* PAIMON_FILE_LOCK_H */
