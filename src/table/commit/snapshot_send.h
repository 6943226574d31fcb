/*
 * snapshot_send.h
 *	  Sending one snapshot to its catalog or store, and learning what became of it.
 */
#ifndef PAIMON_SNAPSHOT_SEND_H
#define PAIMON_SNAPSHOT_SEND_H

#include "catalog/publish.h"
#include "table/version.h"

typedef enum CommitState
{
	COMMIT_UNSENT,
	COMMIT_REJECTED, /* every attempt so far is known to have failed */
	COMMIT_IN_DOUBT,
	COMMIT_DONE,
} CommitState;

/* Of all of a commit's attempts.  It is right at any moment, since an error may come at any. */
typedef struct CommitOutcome
{
	CommitState state;
	bool has_lost_request; /* which could land on an id that a rollback frees */
} CommitOutcome;

/*
 * The snapshot follows that version's.  Returns false if another writer has taken its
 * id, and raises FAIL_IN_DOUBT if that cannot be learned.  With may_time_out,
 * statement_timeout can end a wait for the table's lock before anything was sent.
 */
extern bool snapshot_send(const TableVersion *latest, const Publication *publication,
						  bool may_time_out, CommitOutcome *outcome);

/* Sleeps for a random time, whose limit doubles with each failure. */
extern void commit_back_off(int failures);

#endif /* PAIMON_SNAPSHOT_SEND_H */
