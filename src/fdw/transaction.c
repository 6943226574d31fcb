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

#include "fdw/transaction.h"

static List *participants = NIL; /* in TopTransactionContext */
static bool has_published = false;

static List *
participants_with_work(void)
{
	List *busy = NIL;
	ListCell *cell;

	foreach (cell, participants)
	{
		const TransactionParticipant *participant = lfirst(cell);

		if (participant->has_work())
			busy = lappend(busy, lfirst(cell));
	}
	return busy;
}

static void
publish(void)
{
	List *busy = participants_with_work();
	ListCell *cell;

	if (busy == NIL)
		return;
	foreach (cell, busy)
		((const TransactionParticipant *) lfirst(cell))->check();

	/*
	 * The server makes this check after us, which would be too late.  Once it has
	 * passed, a conflict is settled by aborting the other transaction.
	 */
	PreCommit_CheckForSerializationFailure();
	foreach (cell, busy)
	{
		((const TransactionParticipant *) lfirst(cell))->publish();
		has_published = true;
	}
}

static void
end_transaction(bool committed)
{
	ListCell *cell;

	if (has_published && !committed)
		ereport(WARNING,
				errmsg("the transaction was aborted after its changes to Paimon were published"),
				errdetail("Those changes remain."));
	foreach (cell, participants)
		((const TransactionParticipant *) lfirst(cell))->end();
	participants = NIL;
	has_published = false;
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
				ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot PREPARE a transaction that has changed Paimon data"));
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

		participant->end_level(GetCurrentTransactionNestLevel(), event == SUBXACT_EVENT_COMMIT_SUB);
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
