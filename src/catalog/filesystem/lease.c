/*
 * lease.c
 *	  Mutual exclusion through a file, between processes on any hosts.
 *
 * Whoever creates the file holds the lease.  The file holds a random id, the
 * process id and the time, and is broken by others once it is old, as after a crash.
 * A holder writes only in the first third of its term, which leaves the rest
 * for that write to land and for the hosts' clocks to differ.
 *
 * A request that was abandoned may yet land, and must not follow another's
 * write.  So if a write is in doubt, or the deletion of the file, the lease is
 * left to expire.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/calendar.h"
#include "base/deferred_error.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/wait.h"
#include "catalog/filesystem/lease.h"
#include "io/access.h"
#include "io/crypto.h"
#include "io/uri.h"

#define TERM_MILLIS (30 * MILLIS_PER_SECOND)
#define WORKING_MILLIS (TERM_MILLIS / 3)
#define WRITE_MILLIS (WORKING_MILLIS / 2)
#define MAX_WAIT_MILLIS (2 * TERM_MILLIS)
#define MAX_PAUSE_MILLIS 250
#define MAX_CLAIMS 100

typedef struct Lease
{
	FileIO *io;
	FileIO *time_limited_io; /* for requests that must end within the term */
	const char *uri;
	void (*action)(void *);
	int64_t acquired_millis;
	bool is_write_in_doubt; /* an error now must leave the lease to expire */
} Lease;

/* The lease that this process holds or waits for. */
static Lease lease;

static Bytes
new_stamp(int64_t millis)
{
	return bytes_of_string(string_format("%s/%d %" PRId64 "\n", random_uuid(), MyProcPid, millis));
}

/* A stamp that cannot be parsed counts as expired. */
static bool
has_expired(Bytes stamp)
{
	StringList words = {0};
	int64_t since = 0;

	if (utf8_valid_length(stamp) == stamp.length)
		words = string_split(string_of_bytes(stamp), ' ');
	return words.count != 2 || !text_parse_integer(words.items[1], &since) ||
		   since <= clock_millis() - TERM_MILLIS;
}

/*
 * Several processes may find the same expired lease, but only one may delete it:
 * a second could delete the next holder's file instead.  The right to do so goes
 * to whoever creates a claim file named after the stamp.  That process may crash
 * too, so a claim expires like a lease, and is then claimed in the same way.
 */
static bool
try_claim_expired(Bytes stamp)
{
	for (int i = 0; i < MAX_CLAIMS && has_expired(stamp); i++)
	{
		const char *claim =
			string_format("%s.%.16s.broken", lease.uri, bytes_to_hex(digest_sha256(stamp)));

		if (file_store(lease.io, claim, new_stamp(clock_millis()), WRITE_NEW))
			return true;
		if (!file_try_load(lease.io, claim, &stamp))
			break;
	}
	return false;
}

static void
break_if_expired(Bytes stamp)
{
	Bytes current;

	if (try_claim_expired(stamp) && file_try_load(lease.time_limited_io, lease.uri, &current) &&
		bytes_equal(current, stamp))
		file_delete_once(lease.time_limited_io, lease.uri);
}

static bool
try_acquire(void)
{
	Bytes stamp;

	if (file_try_load(lease.io, lease.uri, &stamp))
	{
		break_if_expired(stamp);
		return false;
	}
	lease.acquired_millis = clock_millis();
	return file_store(lease.io, lease.uri, new_stamp(lease.acquired_millis), WRITE_NEW);
}

static void
acquire_lease(void)
{
	int64_t deadline = clock_millis() + MAX_WAIT_MILLIS;

	for (int64_t pause = 2; !try_acquire(); pause = LESSER(pause * 2, MAX_PAUSE_MILLIS))
	{
		if (clock_millis() > deadline)
			fail_with(FAIL_CONFLICT, NULL, "If no change is under way, delete the file.",
					  "gave up waiting for lock file \"%s\"", lease.uri);
		sleep_millis(1 + (int64_t) (random_bits() % pause));
	}
}

static void
delete_lease_file(void *arg)
{
	check_interrupts();
	lease.is_write_in_doubt = true;
	file_delete_once(lease.time_limited_io, lease.uri);
}

static void
release_lease(void)
{
	Failure failure;

	/* Late in the term a slow delete could remove the next holder's file, so let it expire. */
	if (clock_millis() - lease.acquired_millis < WORKING_MILLIS + WRITE_MILLIS &&
		!failure_catch(delete_lease_file, NULL, &failure))
		warn_with(failure.detail, "could not release lock file \"%s\": %s", lease.uri,
				  failure.message);
}

/* Also called at exit, since a backend that is terminated does not unwind. */
static void
release_after_error(int code, Datum arg)
{
	HOLD_INTERRUPTS();
	if (!lease.is_write_in_doubt)
		release_lease();
	RESUME_INTERRUPTS();
}

static void
act_and_release(void *arg)
{
	lease.action(arg);
	lease.is_write_in_doubt = false;
	release_lease();
}

void
lease_run(FileIO *io, const char *uri, void (*action)(void *), void *arg)
{
	lease = (Lease){io, file_io_with_time_limit(io, WRITE_MILLIS), uri, .action = action};
	acquire_lease();
	before_shmem_exit(release_after_error, 0);

	DeferredError *error = error_defer(act_and_release, arg);

	cancel_before_shmem_exit(release_after_error, 0);
	if (error)
	{
		release_after_error(0, 0);
		deferred_error_raise(error);
	}
}

FileIO *
lease_begin_write(void)
{
	if (clock_millis() - lease.acquired_millis > WORKING_MILLIS)
		fail_with(FAIL_CONFLICT, "Nothing was changed.", "Try again.",
				  "the storage was too slow for a change to be made safely");
	lease.is_write_in_doubt = !file_is_local(lease.uri);
	return lease.time_limited_io;
}

void
lease_begin_remote_write(void)
{
	lease_begin_write();
	lease.is_write_in_doubt = true;
}

void
lease_end_write(void)
{
	lease.is_write_in_doubt = false;
}
