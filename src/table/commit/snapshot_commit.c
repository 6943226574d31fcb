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

#include "base/buffer.h"
#include "base/error.h"
#include "base/pg_timeout.h"
#include "base/random.h"
#include "base/wait.h"
#include "catalog/table_lock.h"
#include "table/commit/commit_checks.h"
#include "table/commit/lineage.h"
#include "table/commit/manifests.h"
#include "table/commit/partition_growth.h"
#include "table/commit/priority.h"
#include "table/commit/row_tracking.h"
#include "table/iceberg/export.h"
#include "table/live_files.h"

/* Attempts to publish one id before giving up.  Losing an id to another writer is not counted. */
#define MAX_FRUITLESS_ATTEMPTS 4

/* A commit that loses so many races, and is so slow to prepare, makes the others wait. */
#define RACES_WITHOUT_PRIORITY 3
#define SLOW_ATTEMPT_MILLIS 20

#define FIRST_BACKOFF_MILLIS INT64_C(10)
#define MAX_BACKOFF_DOUBLINGS 7

/* A list of the commit's own records, which later attempts reuse unless those change. */
typedef struct OwnList
{
	ManifestRef ref;
	Bytes fingerprint;
	Leftovers manifests;
} OwnList;

struct SnapshotCommit
{
	const WriteLayout *layout;
	ChangePlanner plan;
	void *plan_arg;
	bool allows_shared_writes;
	const char *id;
	Arena *arena;

	OwnList delta;
	OwnList changelog;
	CommitState state;
	bool has_lost_request; /* which could land on an id that a rollback frees */
	bool may_time_out;
	int lost_races;
	int64_t attempt_millis; /* that the last one took to prepare */

	/* These last for one attempt. */
	Arena *attempt_arena;
	const TableVersion *latest;
	Publication publication; /* has no snapshot if there is nothing to change */
	bool is_accepted;
	Leftovers attempt_manifests;
};

typedef struct UnusedFiles
{
	FileIO *io;
	StringList uris;
} UnusedFiles;

SnapshotCommit *
snapshot_commit_create(const WriteLayout *layout, ChangePlanner plan, void *arg,
					   bool allows_shared_writes)
{
	SnapshotCommit *commit = mem_new(SnapshotCommit);
	Arena *arena = arena_current();

	*commit = (SnapshotCommit){
		.layout = layout,
		.plan = plan,
		.plan_arg = arg,
		.allows_shared_writes = allows_shared_writes,
		.id = random_uuid(),
		.arena = arena,
		.delta.manifests.arena = arena,
		.changelog.manifests.arena = arena,
		.attempt_arena = arena_create("paimon commit attempt"),
		.attempt_manifests.arena = arena,
	};
	return commit;
}

static void
delete_unused(void *arg)
{
	const UnusedFiles *files = arg;

	file_delete_group(files->io, files->uris);
}

void
remove_unused_files(FileIO *io, StringList uris)
{
	Arena *caller = arena_current();
	Failure failure;

	if (!failure_catch(delete_unused, &(UnusedFiles){io, uris}, &failure))
		warn_with("No snapshot refers to them.", "could not remove unused files: %s",
				  failure.message);
	arena_switch(caller);
}

static void
discard_manifests(const SnapshotCommit *commit, Leftovers *manifests)
{
	if (snapshot_commit_has_failed(commit))
		remove_unused_files(commit->layout->version->table->dir.io, manifests->uris);
	manifests->uris = (StringList){0};
}

/* Deletions count against it. */
static int64_t
record_count_of(const DataFile *const *files, int count)
{
	int64_t total = 0;

	for (int i = 0; i < count; i++)
	{
		int64_t rows = files[i]->is_deletion ? -files[i]->row_count : files[i]->row_count;

		require_intact(!__builtin_add_overflow(total, rows, &total),
					   "the row counts of data files overflow");
	}
	return total;
}

static int64_t
committed_record_count(const TableVersion *version)
{
	if (version->snapshot && version->snapshot->total_record_count != NOT_RECORDED)
		return version->snapshot->total_record_count;

	BucketList buckets = version_live_files(version, NULL, NULL);
	DataFileList all = {0};

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			*array_push(all.items, all.count) = buckets.items[i]->files[j];
	}
	return record_count_of(all.items, all.count);
}

/* All that can differ between the records of two attempts. */
static Bytes
fingerprint_of(DataFileList records)
{
	ByteBuffer fingerprint = {0};

	for (int i = 0; i < records.count; i++)
	{
		const DataFile *file = records.items[i];
		int64_t numbers[] = {file->is_deletion,	   file->bucket,	   file->total_buckets,
							 file->level,		   file->min_sequence, file->first_row_id,
							 file->creation_millis};

		buffer_append(&fingerprint, bytes_of(numbers, sizeof(numbers)));
		buffer_append_string(&fingerprint, file->name);
	}
	return buffer_bytes(&fingerprint);
}

static ManifestRef
write_own_list(SnapshotCommit *commit, OwnList *list, DataFileList records)
{
	Bytes fingerprint = fingerprint_of(records);

	if (list->ref.name && bytes_equal(list->fingerprint, fingerprint))
		return list->ref;
	list->ref.name = NULL;
	discard_manifests(commit, &list->manifests);

	ManifestRef ref = delta_list_write(commit->latest, records, &list->manifests);
	Arena *caller = arena_switch(commit->arena);

	list->fingerprint = bytes_copy(fingerprint);
	list->ref = (ManifestRef){string_copy(ref.name), ref.size};
	arena_switch(caller);
	return list->ref;
}

static void
write_manifests(SnapshotCommit *commit, ChangeSet changes)
{
	const TableVersion *latest = commit->latest;
	TableSnapshot next = {
		.schema_id = latest->schema->id,
		.commit_user = commit_user_after(latest, commit->id),
		.commit_kind = snapshot_kind_name(changes.kind),
		.changelog_record_count = record_count_of(changes.changelog.items, changes.changelog.count),
		.next_row_id = NOT_RECORDED,
	};

	if (tracks_rows(latest->schema))
		changes.added = row_tracking_assign(latest, changes.added, &next.next_row_id);

	DataFileList records = change_set_records(&changes);

	next.delta_record_count = record_count_of(records.items, records.count);
	require_intact(!__builtin_add_overflow(committed_record_count(latest), next.delta_record_count,
										   &next.total_record_count),
				   "the table's record count overflows");
	next.delta_list = write_own_list(commit, &commit->delta, records);
	if (changes.changelog.count > 0)
		next.changelog_list = write_own_list(commit, &commit->changelog, changes.changelog);
	next.base_list = base_list_write(latest, &commit->attempt_manifests);
	next.index_manifest = index_manifest_after(latest, &changes, &commit->attempt_manifests);
	commit->publication = (Publication){
		.previous = latest->snapshot,
		.snapshot = snapshot_after(latest->snapshot, &next, random_uuid()),
	};
	if (catalog_arbitrates(latest->table))
		publication_count_growth(&commit->publication, latest, records);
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
	{
		discard_manifests(commit, &commit->delta.manifests);
		discard_manifests(commit, &commit->changelog.manifests);
	}
	else
	{
		change_set_check(&changes, commit->latest);
		write_manifests(commit, changes);
	}
	commit->attempt_millis = clock_millis() - start_millis;
	arena_switch(caller);
}

void
snapshot_commit_prepare(SnapshotCommit *commit)
{
	const TableDir *dir = &commit->layout->version->table->dir;

	if (commit->lost_races >= RACES_WITHOUT_PRIORITY &&
		commit->attempt_millis >= SLOW_ATTEMPT_MILLIS)
		run_with_priority(dir, prepare_attempt, commit);
	else
	{
		yield_to_priority(dir);
		prepare_attempt(commit);
	}
}

static void
send_snapshot(void *arg)
{
	SnapshotCommit *commit = arg;

	commit->state = COMMIT_IN_DOUBT;
	commit->is_accepted = catalog_publish(commit->latest->table, &commit->publication);
}

/* The snapshot counts only if the lock was held throughout. */
static void
send_under_lock(void *arg)
{
	SnapshotCommit *commit = arg;
	const CatalogTable *table = commit->latest->table;
	bool may_time_out = commit->may_time_out && commit->state != COMMIT_IN_DOUBT;

	commit->is_accepted = false;
	catalog_run_locked((LockRequest){table->catalog, table->name, .may_time_out = may_time_out},
					   send_snapshot, commit);
	if (commit->is_accepted)
		commit->state = COMMIT_DONE;
}

/* If the id that we tried has a snapshot, sets the state by whether it is ours. */
static void
look_for_snapshot(void *arg)
{
	SnapshotCommit *commit = arg;
	const CatalogTable *table = commit->latest->table;
	const TableSnapshot *ours = commit->publication.snapshot;
	const TableSnapshot *found = catalog_latest_snapshot(table);

	if (!found || found->id < ours->id)
		return;
	if (found->id > ours->id)
		found = table_dir_snapshot(&table->dir, ours->id);
	if (!found)
		fail(FAIL_MISSING_FILE, "snapshot %" PRId64 " has already expired", ours->id);
	commit->state =
		string_equal(found->commit_user, ours->commit_user) ? COMMIT_DONE : COMMIT_REJECTED;
}

/* A snapshot that was stored outside the lock could yet be overwritten by the lock's holder. */
static void
look_under_lock(void *arg)
{
	const CatalogTable *table = ((SnapshotCommit *) arg)->latest->table;

	catalog_run_locked((LockRequest){table->catalog, .name = table->name}, look_for_snapshot, arg);
}

static NORETURN void
report_doubt(const SnapshotCommit *commit, const Failure *cause)
{
	const TableSnapshot *ours = commit->publication.snapshot;

	fail_with(FAIL_IN_DOUBT,
			  string_format("The cause was: %s.%s%s", cause->message, cause->detail ? " " : "",
							cause->detail ? cause->detail : ""),
			  string_format("It succeeded if $snapshots shows snapshot %" PRId64
							" with commit_user \"%s\".",
							ours->id, ours->commit_user),
			  "the outcome of the commit to Paimon table \"%s\" is unknown",
			  version_label(commit->layout->version));
}

static void
back_off(int failures)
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
 * Sends the prepared snapshot until its id is known to be taken: by it, which
 * leaves COMMIT_DONE, or by another writer's, which leaves COMMIT_REJECTED.
 * Sending it again is safe, since only one request for an id can succeed.
 */
static void
publish_prepared_snapshot(SnapshotCommit *commit)
{
	const CatalogTable *table = commit->latest->table;
	bool is_local = !catalog_arbitrates(table) && file_is_local(table->dir.root);
	bool may_be_in_flight = false; /* an earlier request for this id could still take effect */
	Failure failure;

	for (int attempt = 0; attempt < MAX_FRUITLESS_ATTEMPTS; attempt++)
	{
		Failure lookup_failure;
		bool has_failed = !failure_catch(send_under_lock, commit, &failure);
		bool is_refused = has_failed && !commit->is_accepted && is_refusal(failure.kind);

		if (commit->state == COMMIT_DONE)
			return;

		/* The lock was not to be had, so nothing was sent. */
		if (commit->state != COMMIT_IN_DOUBT)
			failure_raise(&failure);
		if (is_refused && !may_be_in_flight)
			break;

		commit->has_lost_request |=
			commit->is_accepted ||
			(has_failed && !is_refused && failure.kind != FAIL_EXISTS && !is_local);

		/* The reply was lost, or says that the id is taken.  The table tells by whom. */
		if (!failure_catch(has_failed || may_be_in_flight ? look_under_lock : look_for_snapshot,
						   commit, &lookup_failure))
		{
			commit->state = COMMIT_IN_DOUBT;
			report_doubt(commit, has_failed ? &failure : &lookup_failure);
		}
		if (commit->state != COMMIT_IN_DOUBT)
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
		back_off(attempt);
	}
	if (may_be_in_flight)
		report_doubt(commit, &failure);
	commit->state = COMMIT_REJECTED;
	failure_raise(&failure);
}

static void
check_lineage(void *arg)
{
	SnapshotCommit *commit = arg;

	commit->state = COMMIT_IN_DOUBT;
	commit->state = lineage_confirm(commit->latest, commit->publication.snapshot) ? COMMIT_DONE
																				  : COMMIT_REJECTED;
}

/* A catalog knows the latest snapshot, but a store knows only whether a name is free. */
static void
confirm_published_snapshot(SnapshotCommit *commit)
{
	Failure failure;

	if (catalog_arbitrates(commit->latest->table))
		return;
	if (!failure_catch(check_lineage, commit, &failure))
		report_doubt(commit, &failure);
	if (commit->state == COMMIT_DONE)
		return;

	/* It was visible for a moment.  So its files may be in use, or in the way of an expiry. */
	commit->has_lost_request = true;
	report_conflict(commit->latest,
					"The snapshot that the commit built on has expired or was rolled back.");
}

static void
prepare_again(void *arg)
{
	SnapshotCommit *commit = arg;

	back_off(commit->lost_races++);
	discard_manifests(commit, &commit->attempt_manifests);
	snapshot_commit_prepare(commit);
}

bool
snapshot_commit_publish(SnapshotCommit *commit, bool may_time_out)
{
	Arena *caller = arena_switch(commit->attempt_arena);

	commit->may_time_out = may_time_out;
	while (commit->publication.snapshot)
	{
		publish_prepared_snapshot(commit);
		if (commit->state == COMMIT_DONE)
		{
			confirm_published_snapshot(commit);
			catalog_announce(commit->latest->table, commit->publication.snapshot->id);
			break;
		}
		if (may_time_out)
			run_under_statement_timeout(prepare_again, commit);
		else
			prepare_again(commit);
	}
	commit->state = COMMIT_DONE;
	if (commit->publication.snapshot)
		iceberg_export_update(commit->latest);
	arena_switch(caller);
	return commit->publication.snapshot != NULL;
}

CommitState
snapshot_commit_state(const SnapshotCommit *commit)
{
	return commit->state;
}

int
snapshot_commit_lost_races(const SnapshotCommit *commit)
{
	return commit->lost_races;
}

bool
snapshot_commit_has_failed(const SnapshotCommit *commit)
{
	return commit->state == COMMIT_UNSENT ||
		   (commit->state == COMMIT_REJECTED && !commit->has_lost_request);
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
	const Leftovers *parts[] = {&commit->delta.manifests, &commit->changelog.manifests,
								&commit->attempt_manifests};
	StringList uris = {0};

	for (int i = 0; i < COUNT_OF(parts); i++)
	{
		for (int j = 0; j < parts[i]->uris.count; j++)
			string_list_add(&uris, parts[i]->uris.items[j]);
	}
	return uris;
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
