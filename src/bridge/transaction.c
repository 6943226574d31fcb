/*
 * transaction.c
 *	  Work that is published when the transaction commits.
 *
 * Paimon has no prepared state, so publishing happens just before the local
 * commit, at the last moment when a failure can still abort it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/pg_list.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "base/error.h"
#include "base/pg_timeout.h"
#include "base/text.h"
#include "bridge/transaction.h"

/* Of the objects that a partial commit published, so many are named in its error. */
#define MAX_NAMED 20

static List *participants = NIL;   /* in TopTransactionContext */
static StringList published = {0}; /* in TopTransactionContext too */

static List *
participants_with_work(void)
{
	List *busy = NIL;
	ListCell *cell;

	foreach (cell, participants)
	{
		const TransactionParticipant *participant = lfirst(cell);

		if (participant->has_work && participant->has_work())
			busy = lappend(busy, lfirst(cell));
	}
	return busy;
}

void
transaction_note_published(const char *what)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	string_list_add(&published, string_copy(what));
	MemoryContextSwitchTo(caller);
}

bool
transaction_has_published(void)
{
	return published.count > 0;
}

static void
check_one(void *participant)
{
	((const TransactionParticipant *) participant)->check();
}

static void
publish_one(void *participant)
{
	((const TransactionParticipant *) participant)->publish();
}

static void
check_readers(List *busy)
{
	ListCell *cell;

	if (busy == NIL && !TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;
	foreach (cell, participants)
	{
		if (!((const TransactionParticipant *) lfirst(cell))->has_work)
			run_under_statement_timeout(check_one, lfirst(cell));
	}
}

/* A client that retried now would repeat what was published, so the code must not invite it. */
static NORETURN void
report_partial_commit(const Failure *failure)
{
	StringList named = {published.items, Min(published.count, MAX_NAMED)};
	const char *what = string_list_join(named, ", ");

	if (published.count > named.count)
		what = string_format("%s and %d more", what, published.count - named.count);
	fail_with(FAIL_IO,
			  string_format("The changes to %s were published, and remain.%s%s", what,
							failure->detail ? " " : "", failure->detail ? failure->detail : ""),
			  "Do not simply retry the transaction.",
			  "the transaction was only partly committed: %s", failure->message);
}

static void
publish(void)
{
	List *busy = participants_with_work();
	ListCell *cell;

	check_readers(busy);
	if (busy == NIL)
		return;
	foreach (cell, busy)
		run_under_statement_timeout(check_one, lfirst(cell));

	/*
	 * The server makes this check after us, which would be too late.  Once it has
	 * passed, a conflict is settled by aborting the other transaction.
	 */
	PreCommit_CheckForSerializationFailure();
	foreach (cell, busy)
	{
		Failure failure;

		if (!failure_catch(publish_one, lfirst(cell), &failure))
		{
			if (published.count > 0)
				report_partial_commit(&failure);
			failure_raise(&failure);
		}
	}
	foreach (cell, busy)
	{
		const TransactionParticipant *participant = lfirst(cell);

		if (participant->follow_up)
			participant->follow_up();
	}
}

static void
end_transaction(bool committed)
{
	ListCell *cell;

	if (published.count > 0 && !committed)
		ereport(WARNING,
				errmsg("the transaction was aborted after changes to Paimon were published"),
				errdetail("Those changes remain."));
	foreach (cell, participants)
		((const TransactionParticipant *) lfirst(cell))->end();
	participants = NIL;
	published = (StringList){0};
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
			publish();
			break;
		case XACT_EVENT_PRE_PREPARE:
			if (participants_with_work() != NIL)
				fail(FAIL_UNSUPPORTED, "cannot PREPARE a transaction that has changed Paimon data");
			check_readers(NIL);
			break;
		case XACT_EVENT_PARALLEL_PRE_COMMIT:
			break; /* a worker changes nothing */
		case XACT_EVENT_COMMIT:
		case XACT_EVENT_PARALLEL_COMMIT:
		case XACT_EVENT_PREPARE:
			end_transaction(true);
			break;
		case XACT_EVENT_ABORT:
		case XACT_EVENT_PARALLEL_ABORT:
			end_transaction(false);
			break;
	}
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
						void *arg)
{
	ListCell *cell;

	if (event != SUBXACT_EVENT_COMMIT_SUB && event != SUBXACT_EVENT_ABORT_SUB)
		return;
	foreach (cell, participants)
	{
		const TransactionParticipant *participant = lfirst(cell);

		if (participant->end_level)
			participant->end_level(GetCurrentTransactionNestLevel(),
								   event == SUBXACT_EVENT_COMMIT_SUB);
	}
}

void
transaction_join(const TransactionParticipant *participant)
{
	static bool is_registered = false;

	if (!is_registered)
	{
		RegisterXactCallback(on_transaction_event, NULL);
		RegisterSubXactCallback(on_subtransaction_event, NULL);
		is_registered = true;
	}

	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	participants =
		list_append_unique_ptr(participants, unconstify(TransactionParticipant *, participant));
	MemoryContextSwitchTo(caller);
}
