/*
 * failing_calls.c
 *	  A library for LD_PRELOAD, which stops a server's changes to a warehouse as a kill would.
 *
 * The file that FAILING_CALLS names holds two ints: the changes that were
 * attempted, and how many may succeed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static bool
fails(bool is_in_warehouse)
{
	const char *path = getenv("FAILING_CALLS");
	int counts[2] = {0, 0};
	int file = is_in_warehouse && path ? open(path, O_RDWR) : -1;

	if (file < 0)
		return false;
	if (pread(file, counts, sizeof(counts), 0) != sizeof(counts))
		abort();
	counts[0]++;
	if (pwrite(file, counts, sizeof(int), 0) != sizeof(int))
		abort();
	close(file);
	errno = EIO;
	return counts[0] > counts[1];
}

int
link(const char *from, const char *to)
{
	return fails(strstr(to, "/db.db/")) ? -1 : NEXT(link)(from, to);
}

int
rename(const char *from, const char *to)
{
	return fails(strstr(to, "/db.db/")) ? -1 : NEXT(rename)(from, to);
}

int
unlink(const char *name)
{
	return fails(strstr(name, "/db.db/")) ? -1 : NEXT(unlink)(name);
}

/* The server itself does not use this. */
int
unlinkat(int fd, const char *name, int flag)
{
	return fails(true) ? -1 : NEXT(unlinkat)(fd, name, flag);
}
