/*
 * datashard_lock.c
 *	  The lock under which DataShard's own format is committed.
 *
 * On a local disk it is flock() on a file.  On an object store it is held by
 * whoever creates that object, which holds a random id and expires a minute
 * after it was written.  DataShard renews its locks; we finish well before.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/wait.h"
#include "iceberg/datashard_lock.h"
#include "io/access.h"
#include "io/local/file_lock.h"
#include "io/uri.h"

#define LOCK_PATH ".locks/metadata.lock"
#define WAIT_MILLIS (30 * MILLIS_PER_SECOND)
#define TERM_MILLIS (60 * MILLIS_PER_SECOND)
#define WORKING_MILLIS (TERM_MILLIS / 3)
#define REQUEST_MILLIS (TERM_MILLIS / 6)
#define MAX_PAUSE_MILLIS 500

struct DataShardLock
{
	FileIO *io;
	const char *uri;
	const char *id; /* NULL for a local lock */
	int64_t acquired_micros;
	bool is_write_in_doubt; /* it may yet land, so the lock must be left to expire */
};

static NORETURN void
fail_taken(const DataShardLock *lock)
{
	fail_with(FAIL_CONFLICT, "Another writer has held it for 30 seconds.", "Try again.",
			  "gave up waiting for lock file \"%s\"", uri_redact(lock->uri));
}

static bool
has_contents(const DataShardLock *lock, Bytes expected)
{
	Bytes contents;

	return file_try_load(lock->io, lock->uri, &contents) && bytes_equal(contents, expected);
}

/*
 * Of those who find one lock expired, only the first to create a claim named after
 * its time deletes it: a second could delete the next holder's instead.  The claim
 * is for one term, in case that process dies too.
 */
static void
break_if_expired(const DataShardLock *lock)
{
	FileStatus status;
	FileStatus again;

	if (!file_stat(lock->io, lock->uri, &status) || status.modified_millis <= 0)
		return;

	int64_t terms = (clock_millis() - status.modified_millis) / TERM_MILLIS;
	const char *claim = string_format("%s.%" PRId64 "-%" PRId64 ".broken", lock->uri,
									  status.modified_millis, terms);

	if (terms > 0 && file_store(lock->io, claim, bytes_of_string(lock->id), WRITE_NEW) &&
		file_stat(lock->io, lock->uri, &again) && again.modified_millis == status.modified_millis)
		file_delete_once(lock->io, lock->uri);
}

static void
acquire_object(DataShardLock *lock)
{
	int64_t deadline = monotonic_micros() + WAIT_MILLIS * 1000;

	for (int64_t pause = 8;; pause = LESSER(pause * 2, MAX_PAUSE_MILLIS))
	{
		lock->acquired_micros = monotonic_micros();
		if (file_store(lock->io, lock->uri, bytes_of_string(lock->id), WRITE_NEW))
			return;
		if (monotonic_micros() > deadline)
			fail_taken(lock);
		break_if_expired(lock);
		sleep_millis(1 + (int64_t) (random_bits() % pause));
	}
}

static int64_t
millis_held(const DataShardLock *lock)
{
	return (monotonic_micros() - lock->acquired_micros) / 1000;
}

static void
delete_object(void *arg)
{
	const DataShardLock *lock = arg;

	if (has_contents(lock, bytes_of_string(lock->id)))
		file_delete_once(lock->io, lock->uri);
}

static void
release_object(DataShardLock *lock)
{
	Failure failure;

	/* Late in the term, a slow deletion could remove the next holder's object. */
	if (millis_held(lock) < WORKING_MILLIS + REQUEST_MILLIS &&
		!failure_catch(delete_object, lock, &failure))
		warn_with(failure.detail, "could not release lock file \"%s\": %s", uri_redact(lock->uri),
				  failure.message);
}

static void
run_under_object(DataShardLock *lock, void (*action)(void *, DataShardLock *), void *arg)
{
	MemoryContext context = CurrentMemoryContext;

	acquire_object(lock);
	PG_TRY();
	{
		action(arg, lock);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		HOLD_INTERRUPTS();
		if (!lock->is_write_in_doubt)
			release_object(lock);
		RESUME_INTERRUPTS();
		ReThrowError(error);
	}
	PG_END_TRY();
	release_object(lock);
}

void
datashard_lock_run(FileIO *io, const char *table_directory,
				   void (*action)(void *arg, DataShardLock *lock), void *arg)
{
	Arena *arena = arena_create("paimon DataShard lock");
	Arena *caller = arena_switch(arena);
	DataShardLock *lock = mem_new(DataShardLock);

	lock->io = io;
	lock->uri = uri_join(table_directory, LOCK_PATH);
	if (!file_is_local(lock->uri))
	{
		lock->io = file_io_with_time_limit(io, REQUEST_MILLIS);
		lock->id = random_uuid();
		run_under_object(lock, action, arg);
	}
	else if (file_lock(io, lock->uri, WAIT_MILLIS))
		action(arg, lock);
	else
		fail_taken(lock);
	arena_switch(caller);
	arena_delete(arena);
}

FileIO *
datashard_lock_begin_write(DataShardLock *lock)
{
	if (lock->id &&
		(!has_contents(lock, bytes_of_string(lock->id)) || millis_held(lock) > WORKING_MILLIS))
		fail_with(FAIL_CONFLICT, "Nothing was changed.", "Try again.",
				  "lock file \"%s\" was lost, or is about to expire", uri_redact(lock->uri));
	lock->is_write_in_doubt = true;
	return lock->io;
}
