/*
 * snapshot_commit.h
 *	  Publishing a set of changes as a table's next snapshot.
 */
#ifndef PAIMON_SNAPSHOT_COMMIT_H
#define PAIMON_SNAPSHOT_COMMIT_H

#include "table/commit/change_set.h"
#include "table/commit/leftovers.h"
#include "table/commit/snapshot_send.h"
#include "table/write/write_layout.h"

/*
 * Says what to change in that version, or raises FAIL_CONFLICT.  It is called for
 * each attempt, in an arena that lasts until the next.  If nothing is to change,
 * the commit is done without a snapshot.
 */
typedef ChangeSet (*ChangePlanner)(void *arg, const TableVersion *latest);

typedef struct SnapshotCommit SnapshotCommit;

/* It lives in the arena that is current now. */
extern SnapshotCommit *snapshot_commit_create(const WriteLayout *layout, ChangePlanner plan,
											  void *arg, bool allows_shared_writes);

/* Does all that can be done before publishing.  A conflict is FAIL_CONFLICT. */
extern void snapshot_commit_prepare(SnapshotCommit *commit);

/*
 * Prepares again after each lost race, which is when statement_timeout may act.
 * False if there was nothing to change; FAIL_IN_DOUBT if the outcome cannot be learned.
 */
extern bool snapshot_commit_publish(SnapshotCommit *commit, bool may_time_out);

extern CommitState snapshot_commit_state(const SnapshotCommit *commit);
extern int snapshot_commit_lost_races(const SnapshotCommit *commit);

/* Whether nothing was published and no request is on its way.  Only then may files be removed. */
extern bool snapshot_commit_has_failed(const SnapshotCommit *commit);

/* Once it is done, the version that it made, or found if there was nothing to change. */
extern const TableVersion *snapshot_commit_result(const SnapshotCommit *commit);

/* The URIs of its manifests, in a new list. */
extern StringList snapshot_commit_leftovers(const SnapshotCommit *commit);

/*
 * Creates, prepares and publishes a commit, and returns its result.  If that is known
 * to have failed, it removes the files with those URIs, which the planner may add to.
 */
extern const TableVersion *commit_changes(const WriteLayout *layout, ChangePlanner plan, void *arg,
										  bool allows_shared_writes, const StringList *new_files);

#endif /* PAIMON_SNAPSHOT_COMMIT_H */
