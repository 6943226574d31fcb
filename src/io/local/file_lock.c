/*
 * file_lock.c
 *	  Advisory locks on local files, as flock() takes them.
 */
#include "io/local/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/random.h"
#include "base/wait.h"
#include "io/store.h"

#define MAX_PAUSE_MILLIS 10

/* Opening a FIFO must not block. */
#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)

static void
close_descriptor(void *descriptor)
{
	if (*(int *) descriptor >= 0)
		close(*(int *) descriptor);
}

bool
file_lock(FileIO *io, const char *uri, int64_t wait_millis)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);
	int64_t deadline = monotonic_micros() + wait_millis * 1000;
	int *descriptor = mem_copy(&(int){-1}, sizeof(int));
	FileStatus status;

	/* The lock is on the inode, so the file is never replaced or removed. */
	if (!file_stat(io, uri, &status))
		file_store(io, uri, bytes_of_string(""), WRITE_NEW);
	arena_on_release(close_descriptor, descriptor);

	/* NFS wants it open for writing.  Elsewhere, another user's file will do without. */
	*descriptor = open(location->uri.path, O_RDWR | OPEN_FLAGS);
	if (*descriptor < 0 && errno == EACCES)
		*descriptor = open(location->uri.path, O_RDONLY | OPEN_FLAGS);
	if (*descriptor < 0)
		local_fail("open", location);
	while (flock(*descriptor, LOCK_EX | LOCK_NB) != 0)
	{
		if (errno != EWOULDBLOCK && errno != EINTR)
			local_fail("lock", location);
		if (monotonic_micros() > deadline)
			return false;
		sleep_millis(1 + (int64_t) (random_bits() % MAX_PAUSE_MILLIS));
	}
	return true;
}
