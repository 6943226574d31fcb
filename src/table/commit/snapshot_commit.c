/*
 * snapshot_commit.c
 *	  Publishing a set of changes as a table's next snapshot.
 *
 * The commit is optimistic: it builds on the latest snapshot and tries to
 * publish the next.  It moves on to a higher id only after it has seen someone
 * else's snapshot under the one that it tried, so however many of its requests
 * are lost, delayed or repeated, at most one can succeed.
 */
#include "table/commit/snapshot_commit.h"

#include "base/error.h"
#include "base/pg_timeout.h"
#include "table/commit/commit_checks.h"
#include "table/commit/priority.h"
#include "table/commit/snapshot_draft.h"
#include "table/iceberg/export.h"

/* A commit that loses so many races makes the others wait; sooner, if it is slow to prepare. */
#define RACES_WITHOUT_PRIORITY 6
#define SLOW_RACES_WITHOUT_PRIORITY 3
#define SLOW_ATTEMPT_MILLIS 20

struct SnapshotCommit
{
	const WriteLayout *layout;
	ChangePlanner plan;
	void *plan_arg;
	bool allows_shared_writes;
	SnapshotDraft *draft;

	CommitOutcome outcome;
	int lost_races;
	int64_t attempt_millis; /* that the last one took to prepare */

	/* These last for one attempt. */
	Arena *attempt_arena;
	const TableVersion *latest;
	Publication publication; /* has no snapshot if there is nothing to change */
};

SnapshotCommit *
snapshot_commit_create(const WriteLayout *layout, ChangePlanner plan, void *arg,
					   bool allows_shared_writes)
{
	SnapshotCommit *commit = mem_new(SnapshotCommit);

	*commit = (SnapshotCommit){
		.layout = layout,
		.plan = plan,
		.plan_arg = arg,
		.allows_shared_writes = allows_shared_writes,
		.draft = snapshot_draft_create(layout->version->table->dir.io),
		.attempt_arena = arena_create("paimon commit attempt"),
	};
	return commit;
}

static void
prepare_attempt(void *arg)
{
	SnapshotCommit *commit = arg;
	int64_t start_millis = clock_millis();
	Arena *caller = arena_switch(commit->attempt_arena);

	arena_reset(commit->attempt_arena);
	commit->publication = (Publication){0};
	catalog_require_atomic_commits(commit->layout->version->table);
	commit->latest = version_reload(commit->layout->version);
	require_same_table(commit->layout, commit->latest);
	require_no_other_writer(commit->latest, commit->allows_shared_writes);

	ChangeSet changes = commit->plan(commit->plan_arg, commit->latest);

	if (change_set_is_empty(&changes))
		snapshot_draft_abandon(commit->draft);
	else
	{
		change_set_check(&changes, commit->latest);
		commit->publication = snapshot_draft_write(commit->draft, commit->latest, changes);
	}
	commit->attempt_millis = clock_millis() - start_millis;
	arena_switch(caller);
}

void
snapshot_commit_prepare(SnapshotCommit *commit)
{
	const TableDir *dir = &commit->layout->version->table->dir;
	bool is_slow = commit->attempt_millis >= SLOW_ATTEMPT_MILLIS;

	if (commit->lost_races >= (is_slow ? SLOW_RACES_WITHOUT_PRIORITY : RACES_WITHOUT_PRIORITY))
		run_with_priority(dir, prepare_attempt, commit);
	else
	{
		yield_to_priority(dir);
		prepare_attempt(commit);
	}
}

static void
prepare_again(void *arg)
{
	SnapshotCommit *commit = arg;

	commit_back_off(commit->lost_races++);
	snapshot_draft_withdraw(commit->draft, commit->outcome.has_lost_request);
	snapshot_commit_prepare(commit);
}

bool
snapshot_commit_publish(SnapshotCommit *commit, bool may_time_out)
{
	Arena *caller = arena_switch(commit->attempt_arena);

	while (commit->publication.snapshot &&
		   !snapshot_send(commit->latest, &commit->publication, may_time_out, &commit->outcome))
	{
		if (may_time_out)
			run_under_statement_timeout(prepare_again, commit);
		else
			prepare_again(commit);
	}
	commit->outcome.state = COMMIT_DONE;
	if (commit->publication.snapshot)
	{
		catalog_announce(commit->latest->table, commit->publication.snapshot->id);
		iceberg_export_update(commit->latest);
	}
	arena_switch(caller);
	return commit->publication.snapshot != NULL;
}

CommitState
snapshot_commit_state(const SnapshotCommit *commit)
{
	return commit->outcome.state;
}

int
snapshot_commit_lost_races(const SnapshotCommit *commit)
{
	return commit->lost_races;
}

bool
snapshot_commit_has_failed(const SnapshotCommit *commit)
{
	return commit->outcome.state == COMMIT_UNSENT ||
		   (commit->outcome.state == COMMIT_REJECTED && !commit->outcome.has_lost_request);
}

const TableVersion *
snapshot_commit_result(const SnapshotCommit *commit)
{
	const TableSnapshot *snapshot = commit->publication.snapshot;

	return snapshot ? version_at(commit->latest, snapshot) : commit->latest;
}

StringList
snapshot_commit_leftovers(const SnapshotCommit *commit)
{
	return snapshot_draft_leftovers(commit->draft);
}

static void
prepare_and_publish(void *commit)
{
	snapshot_commit_prepare(commit);
	snapshot_commit_publish(commit, false);
}

const TableVersion *
commit_changes(const WriteLayout *layout, ChangePlanner plan, void *arg, bool allows_shared_writes,
			   const StringList *new_files)
{
	SnapshotCommit *commit = snapshot_commit_create(layout, plan, arg, allows_shared_writes);
	FileIO *io = layout->version->table->dir.io;
	Failure failure;

	if (failure_catch(prepare_and_publish, commit, &failure))
		return snapshot_commit_result(commit);
	if (snapshot_commit_has_failed(commit))
	{
		remove_unused_files(io, snapshot_commit_leftovers(commit));
		remove_unused_files(io, *new_files);
	}
	failure_raise(&failure);
}
