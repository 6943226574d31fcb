/*
 * snapshot_send.c
 *	  Sending one snapshot to its catalog or store, and learning what became of it.
 */
#include "table/commit/snapshot_send.h"

#include "base/error.h"
#include "base/random.h"
#include "base/wait.h"
#include "catalog/table_lock.h"
#include "table/commit/commit_checks.h"
#include "table/commit/lineage.h"

/* Attempts to publish one id before giving up.  Losing an id to another writer is not counted. */
#define MAX_FRUITLESS_ATTEMPTS 4

#define FIRST_BACKOFF_MILLIS INT64_C(10)
#define MAX_BACKOFF_DOUBLINGS 7

typedef struct Sending
{
	const TableVersion *latest;
	const Publication *publication;
	bool may_time_out;
	CommitOutcome *outcome;
	bool is_accepted; /* the reply to the last request said so */
} Sending;

static void
send_once(void *arg)
{
	Sending *sending = arg;

	sending->outcome->state = COMMIT_IN_DOUBT;
	sending->is_accepted = catalog_publish(sending->latest->table, sending->publication);
}

/* The snapshot counts only if the lock was held throughout. */
static void
send_under_lock(void *arg)
{
	Sending *sending = arg;
	const CatalogTable *table = sending->latest->table;
	bool may_time_out = sending->may_time_out && sending->outcome->state != COMMIT_IN_DOUBT;

	sending->is_accepted = false;
	catalog_run_locked((LockRequest){table->catalog, table->name, .may_time_out = may_time_out},
					   send_once, sending);
	if (sending->is_accepted)
		sending->outcome->state = COMMIT_DONE;
}

/* If the id that we tried has a snapshot, sets the state by whether it is ours. */
static void
look_for_snapshot(void *arg)
{
	Sending *sending = arg;
	const CatalogTable *table = sending->latest->table;
	const TableSnapshot *ours = sending->publication->snapshot;
	const TableSnapshot *found = catalog_latest_snapshot(table);

	if (!found || found->id < ours->id)
		return;
	if (found->id > ours->id)
		found = table_dir_snapshot(&table->dir, ours->id);
	if (!found)
		fail(FAIL_MISSING_FILE, "snapshot %" PRId64 " has already expired", ours->id);
	sending->outcome->state =
		string_equal(found->commit_user, ours->commit_user) ? COMMIT_DONE : COMMIT_REJECTED;
}

/* A snapshot that was stored outside the lock could yet be overwritten by the lock's holder. */
static void
look_under_lock(void *arg)
{
	const CatalogTable *table = ((Sending *) arg)->latest->table;

	catalog_run_locked((LockRequest){table->catalog, .name = table->name}, look_for_snapshot, arg);
}

static NORETURN void
report_doubt(const Sending *sending, const Failure *cause)
{
	const TableSnapshot *ours = sending->publication->snapshot;

	fail_with(FAIL_IN_DOUBT,
			  string_format("The cause was: %s.%s%s", cause->message, cause->detail ? " " : "",
							cause->detail ? cause->detail : ""),
			  string_format("It succeeded if $snapshots shows snapshot %" PRId64
							" with commit_user \"%s\".",
							ours->id, ours->commit_user),
			  "the outcome of the commit to Paimon table \"%s\" is unknown",
			  version_label(sending->latest));
}

void
commit_back_off(int failures)
{
	int64_t limit = FIRST_BACKOFF_MILLIS << LESSER(failures, MAX_BACKOFF_DOUBLINGS);

	sleep_millis((int64_t) (random_bits() % (uint64_t) limit));
}

/* Whether the catalog or store said no: nothing was published, and asking again is pointless. */
static bool
is_refusal(FailureKind kind)
{
	return kind == FAIL_REFUSED || kind == FAIL_BAD_ARGUMENT || kind == FAIL_FORBIDDEN ||
		   kind == FAIL_UNAUTHENTICATED || kind == FAIL_CONFLICT || kind == FAIL_UNSUPPORTED;
}

/*
 * Sends the snapshot until its id is known to be taken: by it, which
 * leaves COMMIT_DONE, or by another writer's, which leaves COMMIT_REJECTED.
 * Sending it again is safe, since only one request for an id can succeed.
 */
static void
send_until_taken(Sending *sending)
{
	const CatalogTable *table = sending->latest->table;
	bool is_local = !catalog_arbitrates(table) && file_is_local(table->dir.root);
	bool may_be_in_flight = false; /* an earlier request for this id could still take effect */
	Failure failure;

	for (int attempt = 0; attempt < MAX_FRUITLESS_ATTEMPTS; attempt++)
	{
		Failure lookup_failure;
		bool has_failed = !failure_catch(send_under_lock, sending, &failure);
		bool is_refused = has_failed && !sending->is_accepted && is_refusal(failure.kind);

		if (sending->outcome->state == COMMIT_DONE)
			return;

		/* The lock was not to be had, so nothing was sent. */
		if (sending->outcome->state != COMMIT_IN_DOUBT)
			failure_raise(&failure);
		if (is_refused && !may_be_in_flight)
			break;

		sending->outcome->has_lost_request |=
			sending->is_accepted ||
			(has_failed && !is_refused && failure.kind != FAIL_EXISTS && !is_local);

		/* The reply was lost, or says that the id is taken.  The table tells by whom. */
		if (!failure_catch(has_failed || may_be_in_flight ? look_under_lock : look_for_snapshot,
						   sending, &lookup_failure))
		{
			sending->outcome->state = COMMIT_IN_DOUBT;
			report_doubt(sending, has_failed ? &failure : &lookup_failure);
		}
		if (sending->outcome->state != COMMIT_IN_DOUBT)
			return;

		/* Nobody has the id.  A failed system call is over, but a request may yet arrive. */
		if (!has_failed)
			failure =
				(Failure){FAIL_IO, "the catalog rejected a commit that has no rival", NULL, NULL};
		else if (failure.kind == FAIL_EXISTS && !may_be_in_flight)
		{
			failure.kind = FAIL_REFUSED;
			break;
		}
		else if (!is_local)
			may_be_in_flight = true;
		commit_back_off(attempt);
	}
	if (may_be_in_flight)
		report_doubt(sending, &failure);
	sending->outcome->state = COMMIT_REJECTED;
	failure_raise(&failure);
}

static void
check_lineage(void *arg)
{
	Sending *sending = arg;

	sending->outcome->state = COMMIT_IN_DOUBT;
	sending->outcome->state = lineage_confirm(sending->latest, sending->publication->snapshot)
								  ? COMMIT_DONE
								  : COMMIT_REJECTED;
}

/* A catalog knows the latest snapshot, but a store knows only whether a name is free. */
static void
confirm_published_snapshot(Sending *sending)
{
	Failure failure;

	if (catalog_arbitrates(sending->latest->table))
		return;
	if (!failure_catch(check_lineage, sending, &failure))
		report_doubt(sending, &failure);
	if (sending->outcome->state == COMMIT_DONE)
		return;

	/* It was visible for a moment.  So its files may be in use, or in the way of an expiry. */
	sending->outcome->has_lost_request = true;
	report_conflict(sending->latest,
					"The snapshot that the commit built on has expired or was rolled back.");
}

bool
snapshot_send(const TableVersion *latest, const Publication *publication, bool may_time_out,
			  CommitOutcome *outcome)
{
	Sending sending = {latest, publication, may_time_out, .outcome = outcome};

	send_until_taken(&sending);
	if (outcome->state != COMMIT_DONE)
		return false;
	confirm_published_snapshot(&sending);
	return true;
}
