/*
 * lease.c
 *	  Mutual exclusion through a file, between processes on any hosts.
 *
 * Whoever creates the file holds the lease.  The file holds a random id and the
 * time, and is broken by others once it is old, as after a crash.
 * A holder writes only in the first third of its term, which leaves the rest
 * for that write to land and for the hosts' clocks to differ.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/lease.h"
#include "io/crypto.h"
#include "io/http.h"
#include "io/uri.h"

#define TERM_MILLIS (30 * MILLIS_PER_SECOND)
#define WORKING_MILLIS (TERM_MILLIS / 3)
#define MAX_WAIT_MILLIS (2 * TERM_MILLIS)
#define MAX_PAUSE_MILLIS 250

typedef struct Lease
{
	FileIO *io;
	const char *uri;
} Lease;

static int64_t acquired_millis = 0;
static bool has_begun_write = false;

/* Of all who find the same old lease, one may delete it; a second might delete its successor. */
static void
break_if_expired(const Lease *lease, Bytes contents)
{
	StringList words = {0};
	int64_t since = 0;

	if (utf8_valid_length(contents) == contents.length)
		words = string_split(string_of_bytes(contents), ' ');
	if (words.count == 2 && text_parse_integer(words.items[1], &since) &&
		since > clock_millis() - TERM_MILLIS)
		return;

	const char *claim =
		string_format("%s.%.16s.broken", lease->uri, bytes_to_hex(digest_sha256(contents)));

	if (file_store(lease->io, claim, bytes_of_string(random_uuid()), WRITE_NEW))
		file_delete(lease->io, lease->uri);
}

static bool
try_acquire(const Lease *lease)
{
	Bytes contents;

	if (file_try_load(lease->io, lease->uri, &contents))
	{
		break_if_expired(lease, contents);
		return false;
	}
	acquired_millis = clock_millis();
	contents = bytes_of_string(string_format("%s %" PRId64 "\n", random_uuid(), acquired_millis));
	return file_store(lease->io, lease->uri, contents, WRITE_NEW);
}

static void
acquire(const Lease *lease)
{
	int64_t deadline = clock_millis() + MAX_WAIT_MILLIS;

	for (int64_t pause = 2; !try_acquire(lease); pause = LESSER(pause * 2, MAX_PAUSE_MILLIS))
	{
		if (clock_millis() > deadline)
			fail_with(FAIL_CONFLICT, NULL, "If no change is under way, delete the file.",
					  "gave up waiting for lock file \"%s\"", lease->uri);
		sleep_millis(1 + (int64_t) (random_bits() % pause));
	}
}

static void
delete_file(void *arg)
{
	const Lease *lease = arg;

	file_delete(lease->io, lease->uri);
}

static void
release(Lease *lease)
{
	Failure failure;

	/* Late in the term the file may soon be another's, so it is left to expire. */
	if (clock_millis() - acquired_millis >= 2 * WORKING_MILLIS)
		return;

	/* A cancel must not leave it behind.  Requests then have a short timeout. */
	HOLD_INTERRUPTS();

	bool released = failure_catch(delete_file, lease, &failure);

	RESUME_INTERRUPTS();
	if (!released)
		warn_with(failure.detail, "could not release lock file \"%s\": %s", lease->uri,
				  failure.message);
}

void
lease_run(FileIO *io, const char *uri, void (*action)(void *), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	Lease lease = {io, uri};

	acquire(&lease);
	has_begun_write = false;
	PG_TRY();
	{
		action(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);

		ErrorData *error = CopyErrorData();

		FlushErrorState();

		/* A request that was abandoned may yet land, and must not follow another's write. */
		if (!has_begun_write || uri_parse(uri).scheme == SCHEME_FILE)
			release(&lease);
		ReThrowError(error);
	}
	PG_END_TRY();
	release(&lease);
}

void
lease_begin_write(void)
{
	if (clock_millis() - acquired_millis > WORKING_MILLIS)
		fail_with(FAIL_CONFLICT, "Nothing was changed.", "Try again.",
				  "the storage was too slow for a change to be made safely");
	has_begun_write = true;
}
