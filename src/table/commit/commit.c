/*
 * commit.c
 *	  Turning a transaction's files into one snapshot.
 *
 * The commit is optimistic: it builds on the latest snapshot and tries to
 * publish the next.  It moves on to a higher id only after it has seen someone
 * else's snapshot under the one that it tried, so however many of its requests
 * are lost, delayed or repeated, at most one can succeed.
 */
#include "table/commit/commit.h"

#include "base/error.h"
#include "base/pg_timeout.h"
#include "base/random.h"
#include "base/wait.h"
#include "catalog/publish.h"
#include "spec/partition.h"
#include "table/commit/conflicts.h"
#include "table/commit/manifests.h"
#include "table/commit/row_tracking.h"
#include "table/live_files.h"
#include "table/write/data_file.h"
#include "table/write/sequences.h"

/* Attempts to publish one id before giving up.  Losing an id to another writer is not counted. */
#define MAX_FRUITLESS_ATTEMPTS 4

/* Races that a commit loses before it numbers its records ahead of its rivals'. */
#define RACES_WITHOUT_LEAD 3

#define FIRST_BACKOFF_MILLIS INT64_C(10)
#define MAX_BACKOFF_DOUBLINGS 7

struct TableCommit
{
	const WriteLayout *layout;
	ReadSet *reads;
	bool allows_shared_writes;
	const char *id;
	Arena *arena;
	Leftovers leftovers;

	DataFileList files;		/* the pending ones, or their renumbered copies */
	ManifestRef delta_list; /* has no name until it is written for those files */
	CommitState state;
	int lost_races;

	/* These last for one attempt. */
	Arena *attempt_arena;
	const TableVersion *latest;
	Publication publication;
};

TableCommit *
table_commit_create(const WriteLayout *layout, PendingFileList files, const ReadSet *locked,
					bool allows_shared_writes)
{
	TableCommit *commit = mem_new(TableCommit);

	*commit = (TableCommit){
		.layout = layout,
		.reads = read_set_create(),
		.allows_shared_writes = allows_shared_writes,
		.id = random_uuid(),
		.arena = arena_current(),
		.leftovers.arena = arena_current(),
		.attempt_arena = arena_create("paimon commit attempt"),
	};
	for (int i = 0; i < files.count; i++)
	{
		*array_push(commit->files.items, commit->files.count) = files.items[i]->file;
		read_set_add(commit->reads, files.items[i]->file, files.items[i]->stamp.read);
	}
	if (locked)
		read_set_add_all(commit->reads, locked);
	return commit;
}

static const DataFile *
renumber(TableCommit *commit, const DataFile *file, int64_t sequence)
{
	const WriteLayout *layout = commit->layout;
	Arena *caller = arena_switch(commit->arena);
	DataFile *copy = data_file_renumbered(file, sequence);

	arena_switch(caller);
	commit->delta_list.name = NULL;

	/* An append table's numbers are only in the manifest. */
	if (!layout->is_keyed)
		copy->name = file->name;
	else
	{
		leftovers_add(&commit->leftovers, data_file_uri(layout, copy));
		data_file_write_renumbered(layout, file, copy);
		if (commit->state == COMMIT_UNSENT)
			file_delete(layout->version->table->dir.io, data_file_uri(layout, file));
	}
	return copy;
}

/*
 * Rewriting a large file is slow, so a stream of small commits to its range of
 * keys could overtake it for ever.  It then leaves room for as many numbers as
 * they have been using.  That is a last resort: see sequences.h.
 */
static int64_t
lead_for(const TableCommit *commit, const DataFile *file, int64_t lag)
{
	if (!commit->layout->is_keyed || commit->lost_races < RACES_WITHOUT_LEAD)
		return 0;
	return LESSER(lag, file->row_count) * commit->lost_races;
}

/* Of two records of a key, the one that is committed last must have the higher number. */
static void
outrank_committed_records(TableCommit *commit)
{
	Sequences *sequences = sequences_load(commit->layout, commit->latest);
	DataFileList earlier = {commit->files.items, 0};

	for (int i = 0; i < commit->files.count; i++, earlier.count++)
	{
		const DataFile *file = commit->files.items[i];

		check_interrupts();
		if (file->bucket != earlier.items[0]->bucket ||
			!bytes_equal(file->partition, earlier.items[0]->partition))
			earlier = (DataFileList){&commit->files.items[i], 0};
		if (sequences_allow(sequences, file, earlier))
			continue;

		int64_t next = sequences_next(sequences, file, earlier);

		commit->files.items[i] =
			renumber(commit, file, next + lead_for(commit, file, next - file->min_sequence));
	}
}

/* The values as the partition's directory spells them. */
static Properties
partition_spec(const TableVersion *version, Bytes partition)
{
	const TableSchema *schema = version->schema;
	const char *rest = partition_paths(schema, partition, version->context.writer_zone).items[0];
	Properties spec = {0};

	for (int i = 0; i < schema->partition_keys.count; i++)
	{
		const char *value = rest + strcspn(rest, "=") + 1;
		size_t length = strcspn(value, "/");

		properties_set(&spec, schema->partition_keys.items[i],
					   percent_decode(string_of_bytes(bytes_of(value, length)), false));
		rest = value + length;
	}
	return spec;
}

static void
collect_partition_statistics(TableCommit *commit)
{
	PartitionGrowth *partitions = mem_new_array(PartitionGrowth, commit->files.count);
	HashMap *by_partition = hash_map_create();

	commit->publication.partitions = partitions;
	for (int i = 0; i < commit->files.count; i++)
	{
		const DataFile *file = commit->files.items[i];
		void **slot = hash_map_slot(by_partition, file->partition);
		PartitionGrowth *growth = *slot;

		if (!growth)
		{
			*slot = growth = &partitions[commit->publication.npartitions++];
			growth->spec = partition_spec(commit->layout->version, file->partition);
			growth->total_buckets = file->total_buckets;
		}
		growth->records += file->row_count;
		growth->bytes += file->size;
		growth->files++;
	}
}

static int64_t
record_count_of(const DataFile *const *files, int count)
{
	int64_t total = 0;

	for (int i = 0; i < count; i++)
	{
		require_intact(!__builtin_add_overflow(total, files[i]->row_count, &total),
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

static void
write_manifests(TableCommit *commit, int64_t record_count)
{
	const TableVersion *latest = commit->latest;
	DataFileList files = commit->files;
	int64_t next_row_id = NOT_RECORDED;

	if (tracks_rows(latest->schema))
	{
		files = row_tracking_assign(latest, files, &next_row_id);
		commit->delta_list.name = NULL;
	}
	if (!commit->delta_list.name)
	{
		Arena *caller = arena_switch(commit->arena);

		commit->delta_list = delta_list_write(latest, files, &commit->leftovers);
		arena_switch(caller);
	}

	TableSnapshot next = {
		.schema_id = latest->schema->id,
		.base_list = base_list_write(latest, &commit->leftovers),
		.delta_list = commit->delta_list,
		.commit_user = commit_user_after(latest, commit->id),
		.delta_record_count = record_count,
		.next_row_id = next_row_id,
	};

	require_intact(!__builtin_add_overflow(committed_record_count(latest), record_count,
										   &next.total_record_count),
				   "the table's record count overflows");
	commit->publication = (Publication){
		.previous = latest->snapshot,
		.snapshot = snapshot_append(latest->snapshot, &next, random_uuid()),
	};
	if (catalog_arbitrates(latest->table))
		collect_partition_statistics(commit);
}

void
table_commit_prepare(TableCommit *commit)
{
	Arena *caller = arena_switch(commit->attempt_arena);
	int64_t record_count = record_count_of(commit->files.items, commit->files.count);

	arena_reset(commit->attempt_arena);
	catalog_require_atomic_commits(commit->layout->version->table);
	commit->latest = version_reload(commit->layout->version);
	require_same_table(commit->layout, commit->latest);
	require_no_other_writer(commit->latest, commit->allows_shared_writes);
	require_unchanged_buckets(commit->latest, commit->reads);
	outrank_committed_records(commit);
	write_manifests(commit, record_count);
	arena_switch(caller);
}

static void
send_snapshot(void *arg)
{
	TableCommit *commit = arg;

	if (catalog_publish(commit->latest->table, &commit->publication))
		commit->state = COMMIT_DONE;
}

/* If the id that we tried has a snapshot, sets the state by whether it is ours. */
static void
look_for_snapshot(void *arg)
{
	TableCommit *commit = arg;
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

static NORETURN void
report_doubt(const TableCommit *commit, const Failure *cause)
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
publish_prepared_snapshot(TableCommit *commit)
{
	const CatalogTable *table = commit->latest->table;
	bool is_local = !catalog_arbitrates(table) && uri_parse(table->dir.root).scheme == SCHEME_FILE;
	bool may_be_in_flight = false; /* an earlier request could still take effect */
	Failure failure;

	commit->state = COMMIT_IN_DOUBT;
	for (int attempt = 0; attempt < MAX_FRUITLESS_ATTEMPTS; attempt++)
	{
		Failure lookup_failure;
		bool has_failed = !failure_catch(send_snapshot, commit, &failure);
		bool is_refused = has_failed && is_refusal(failure.kind);

		if (commit->state == COMMIT_DONE)
			return;
		if (is_refused && !may_be_in_flight)
			break;

		/* The reply was lost, or says that the id is taken.  The table tells by whom. */
		if (!failure_catch(look_for_snapshot, commit, &lookup_failure))
			report_doubt(commit, has_failed ? &failure : &lookup_failure);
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
prepare_again(void *arg)
{
	TableCommit *commit = arg;

	back_off(commit->lost_races++);
	table_commit_prepare(commit);
}

void
table_commit_publish(TableCommit *commit, bool may_time_out)
{
	Arena *caller = arena_switch(commit->attempt_arena);

	publish_prepared_snapshot(commit);
	while (commit->state != COMMIT_DONE)
	{
		if (may_time_out)
			run_under_statement_timeout(prepare_again, commit);
		else
			prepare_again(commit);
		publish_prepared_snapshot(commit);
	}
	catalog_announce(commit->latest->table, commit->publication.snapshot->id);
	arena_switch(caller);
}

CommitState
table_commit_state(const TableCommit *commit)
{
	return commit->state;
}

StringList
table_commit_leftovers(const TableCommit *commit)
{
	return commit->leftovers.uris;
}
