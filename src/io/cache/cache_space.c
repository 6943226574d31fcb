/*
 * cache_space.c
 *	  The cache's directory, and keeping it within its size.
 *
 * There is no index: the directory is the truth, and an entry's modification time
 * is that of its last use.  A ledger file holds the bytes in use, and its lock is
 * held to add or remove entries.  Readers take no lock.  Nothing is synchronized
 * to disk, so the bytes are counted anew after each start of the server.
 */
#include "postgres.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/fd.h"
#include "utils/guc.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_shared_area.h"
#include "base/wait.h"
#include "io/cache/cache_space.h"

/* Base backups skip names with this prefix, and the server empties only "pgsql_tmp" itself. */
#define DIRECTORY_NAME "pgsql_tmp.paimon_fdw_cache"

/* After this wait for the ledger, a scan goes on without adding to the cache. */
#define LOCK_WAIT_MILLIS 1000

/* An eviction reads the whole directory, so it frees a tenth more than is needed. */
#define EVICTION_SLACK 10

/* Bounds the memory of an eviction, at 80 bytes each. */
#define MAX_CANDIDATES (1 << 18)

typedef struct SharedCounters
{
	pg_atomic_uint64 counters[CACHE_COUNTERS];
	bool has_recounted; /* guarded by the ledger's lock */
} SharedCounters;

typedef struct Ledger
{
	const char *directory;
	int descriptor;
	int64_t used;
} Ledger;

typedef struct Candidate
{
	int64_t used_nanos;
	int64_t size;
	char name[CACHE_KEY_DIGITS + 24];
} Candidate;

typedef struct Census
{
	int64_t size;
	int64_t entries;
	Candidate *oldest; /* the least recently used first */
	int noldest;
} Census;

static int size_kilobytes = 0;
static char *parent_directory;

void
file_cache_define_settings(void)
{
	DefineCustomIntVariable("paimon_fdw.file_cache_size",
							"Sets the disk space in which remote files are cached.",
							"Zero turns the cache off.", &size_kilobytes, 0, 0, INT_MAX, PGC_SUSET,
							GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomStringVariable("paimon_fdw.file_cache_directory",
							   "Sets the directory in which remote files are cached.",
							   "By default it is the data directory.", &parent_directory, "",
							   PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
}

static int64_t
size_limit(void)
{
	return size_kilobytes * KIB;
}

static SharedCounters *
shared_counters(void)
{
	static SharedCounters *shared = NULL;

	if (shared == NULL)
		shared = shared_area("paimon_fdw file cache", sizeof(SharedCounters));
	return shared;
}

void
cache_count(CacheCounter counter, int64_t amount)
{
	pg_atomic_fetch_add_u64(&shared_counters()->counters[counter], amount);
}

void
cache_note_failure(const char *path)
{
	static bool has_logged = false;

	if (!has_logged)
		ereport(LOG, errcode_for_file_access(),
				errmsg("could not write to the file cache at \"%s\": %m", path),
				errdetail("Files are read from their store instead."));
	has_logged = true;
	cache_count(CACHE_FAILED_WRITES, 1);
}

static char *
directory_path(void)
{
	/* A backend runs in the data directory, so a relative path starts there. */
	return string_format("%s/%s", parent_directory[0] ? parent_directory : ".", DIRECTORY_NAME);
}

/* Whoever else could write there could forge rows.  Sets errno if it returns false. */
static bool
is_our_directory(const char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return false;
	errno = EPERM;
	return S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
		   (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static bool
is_entry_name(const char *name)
{
	return strspn(name, "0123456789abcdef") == CACHE_KEY_DIGITS && name[CACHE_KEY_DIGITS] == '-' &&
		   strlen(name) < sizeof(((Candidate *) NULL)->name);
}

static int
compare_uses(const void *a, const void *b)
{
	return THREE_WAY(((const Candidate *) a)->used_nanos, ((const Candidate *) b)->used_nanos);
}

static void
sort_candidates(Census *census)
{
	if (census->noldest > 1)
		qsort(census->oldest, census->noldest, sizeof(Candidate), compare_uses);
}

static void
add_candidate(Census *census, const char *name, const struct stat *status)
{
	if (census->noldest == MAX_CANDIDATES)
	{
		sort_candidates(census);
		census->noldest /= 2;
	}

	Candidate *candidate = array_push(census->oldest, census->noldest);

#ifdef __APPLE__
	struct timespec used = status->st_mtimespec;
#else
	struct timespec used = status->st_mtim;
#endif

	candidate->used_nanos = (int64_t) ((uint64_t) used.tv_sec * 1000000000 + used.tv_nsec);
	candidate->size = status->st_blocks * 512;
	strlcpy(candidate->name, name, sizeof(candidate->name));
	census->size += candidate->size;
	census->entries++;
}

static void
close_listing(void *listing)
{
	if (*(DIR **) listing)
		closedir(*(DIR **) listing);
}

/* False if the directory cannot be read. */
static bool
take_census(const char *directory, Census *census)
{
	DIR **listing = mem_new(DIR *);
	const struct dirent *entry;
	struct stat status;

	*census = (Census){0};
	arena_on_release(close_listing, listing);
	if ((*listing = opendir(directory)) == NULL)
		return false;
	while ((entry = readdir(*listing)) != NULL)
	{
		check_interrupts();
		if (is_entry_name(entry->d_name) &&
			fstatat(dirfd(*listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			add_candidate(census, entry->d_name, &status);
	}
	sort_candidates(census);
	return true;
}

/* Counts the bytes in use, and removes the oldest entries until at most that many remain. */
static bool
evict_down_to(Ledger *ledger, int64_t target)
{
	bool has_removed;

	do
	{
		Arena *outer = arena_switch(arena_create("paimon_fdw cache eviction"));
		Census census;
		bool is_counted = take_census(ledger->directory, &census);

		has_removed = false;
		for (int i = 0; i < census.noldest && census.size > target; i++)
		{
			check_interrupts();
			if (unlink(string_format("%s/%s", ledger->directory, census.oldest[i].name)) != 0)
				continue;
			census.size -= census.oldest[i].size;
			has_removed = true;
			cache_count(CACHE_EVICTIONS, 1);
		}
		arena_delete(arena_switch(outer));
		if (!is_counted)
			return false;
		ledger->used = census.size;
	} while (has_removed && ledger->used > target);
	return true;
}

static void
close_ledger(void *ledger)
{
	if (((Ledger *) ledger)->descriptor >= 0)
		close(((Ledger *) ledger)->descriptor);
}

/* The number is followed by its complement, so that a damaged ledger is noticed. */
static bool
save_ledger(const Ledger *ledger)
{
	int64_t stored[2] = {ledger->used, ~ledger->used};

	return pwrite(ledger->descriptor, stored, sizeof(stored), 0) == sizeof(stored);
}

static bool
load_ledger(Ledger *ledger)
{
	SharedCounters *shared = shared_counters();
	int64_t stored[2];

	if (shared->has_recounted &&
		pread(ledger->descriptor, stored, sizeof(stored), 0) == sizeof(stored) &&
		stored[0] == ~stored[1] && stored[0] >= 0 && stored[0] < INT64_MAX / 2)
	{
		ledger->used = stored[0];
		return true;
	}
	return shared->has_recounted = evict_down_to(ledger, INT64_MAX) && save_ledger(ledger);
}

/* The lock ends with the current arena.  NULL, with errno set, if it cannot be had. */
static Ledger *
lock_ledger(const char *directory, int64_t wait_millis)
{
	Ledger *ledger = mem_copy(&(Ledger){directory, .descriptor = -1}, sizeof(Ledger));
	int64_t deadline = monotonic_micros() + wait_millis * 1000;

	arena_on_release(close_ledger, ledger);
	ledger->descriptor =
		BasicOpenFile(string_format("%s/ledger", directory), O_RDWR | O_CREAT | O_CLOEXEC);
	if (ledger->descriptor < 0)
		return NULL;
	while (flock(ledger->descriptor, LOCK_EX | LOCK_NB) != 0)
	{
		if (errno != EWOULDBLOCK || monotonic_micros() > deadline)
			return NULL;
		sleep_millis(1);
	}
	return ledger;
}

static bool
make_room(Ledger *ledger, int64_t bytes)
{
	int64_t target = size_limit() - size_limit() / EVICTION_SLACK - bytes;

	if (!load_ledger(ledger))
		return false;
	if (ledger->used + bytes <= size_limit())
		return true;
	return evict_down_to(ledger, GREATER(target, 0)) && save_ledger(ledger) &&
		   ledger->used + bytes <= size_limit();
}

/* As cache_grow(), but write may be NULL. */
static bool
grow_under_lock(const char *directory, int64_t bytes, int64_t (*write)(void *arg), void *arg)
{
	Ledger *ledger = lock_ledger(directory, LOCK_WAIT_MILLIS);

	if (ledger == NULL || !make_room(ledger, bytes))
	{
		cache_note_failure(directory);
		return false;
	}
	if (write)
	{
		ledger->used += write(arg);
		if (!save_ledger(ledger))
			shared_counters()->has_recounted = false;
	}
	return true;
}

bool
cache_grow(const char *directory, int64_t bytes, int64_t (*write)(void *arg), void *arg)
{
	if (bytes > size_limit())
		return false;

	Arena *arena = arena_create("paimon_fdw cache ledger");
	Arena *outer = arena_switch(arena);
	volatile bool has_grown = false;

	/* The caller's arena may outlive an error, and the lock must not. */
	PG_TRY();
	{
		has_grown = grow_under_lock(directory, bytes, write, arg);
	}
	PG_FINALLY();
	{
		arena_switch(outer);
		arena_delete(arena);
	}
	PG_END_TRY();
	return has_grown;
}

const char *
cache_directory(void)
{
	static int enforced_kilobytes = 0;

	if (size_kilobytes == 0)
		return NULL;

	const char *path = directory_path();

	if (!is_our_directory(path) &&
		(errno != ENOENT || pg_mkdir_p(string_copy(path), S_IRWXU) != 0) && !is_our_directory(path))
	{
		cache_note_failure(path);
		return NULL;
	}

	/* A lower limit must take effect even if every read is a hit. */
	if (enforced_kilobytes != size_kilobytes)
		cache_grow(path, 0, NULL, NULL);
	enforced_kilobytes = size_kilobytes;
	return path;
}

CacheStatus
file_cache_status(void)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw cache status"));
	CacheStatus status = {.size_limit = size_limit()};
	Census census;

	take_census(directory_path(), &census);
	status.size = census.size;
	status.entries = census.entries;
	for (int i = 0; i < CACHE_COUNTERS; i++)
		status.counters[i] = (int64_t) pg_atomic_read_u64(&shared_counters()->counters[i]);
	arena_delete(arena_switch(outer));
	return status;
}

int64_t
file_cache_clear(void)
{
	const char *directory = directory_path();

	if (!is_our_directory(directory))
		return 0;

	Arena *outer = arena_switch(arena_create("paimon_fdw cache ledger"));
	Ledger *ledger = lock_ledger(directory, MILLIS_PER_DAY);
	int64_t size = file_cache_status().size;

	/* The target lies below zero, so that entries which take no space go too. */
	if (ledger == NULL || !evict_down_to(ledger, -1) || !save_ledger(ledger))
		fail(FAIL_IO, "could not clear the file cache at \"%s\": %s", directory, strerror(errno));
	size -= ledger->used;
	arena_delete(arena_switch(outer));
	return size;
}
