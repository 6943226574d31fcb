/*
 * after_commit.c
 *	  The compaction that follows a transaction's snapshot.
 *
 * It takes in whatever the table is owed, not only the transaction's files, and so
 * also completes the commit of a writer that died between its two snapshots.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "table/compact/after_commit.h"
#include "table/compact/run_picking.h"

/* A bucket is badly fragmented with so many times the runs that call for a compaction. */
#define FRAGMENTED_FACTOR 5
#define MIN_FRAGMENTED_RUNS 25
#define FRAGMENTED_SMALL_FILES 100

/* Nothing else makes an INSERT into an append table read the manifests, so few commits look. */
#define APPEND_CHECK_INTERVAL 25

#define REMEDY \
	"Run paimon.compact(). A background worker does that if the foreign table or its server " \
	"has the option \"auto_maintenance\"."

typedef struct FinishedCommit
{
	const TableVersion *version;
	DataFileList added;
	bool allows_shared_writes;
	bool is_maintained;
	bool is_compacting;
} FinishedCommit;

static BucketList
written_buckets(const FinishedCommit *commit)
{
	BucketList live = version_committed_files(commit->version);
	HashMap *identities = hash_map_create();
	BucketList written = {0};

	for (int i = 0; i < commit->added.count; i++)
	{
		const DataFile *file = commit->added.items[i];

		*hash_map_slot(identities, bucket_identity(file->partition, file->bucket)) = identities;
	}
	for (int i = 0; i < live.count; i++)
	{
		if (hash_map_get(identities,
						 bucket_identity(live.items[i]->partition, live.items[i]->bucket)))
			*array_push(written.items, written.count) = live.items[i];
	}
	return written;
}

static void
notice_sorted_runs(const FinishedCommit *commit)
{
	int64_t trigger = properties_get_integer(&commit->version->schema->options,
											 "num-sorted-run.compaction-trigger", 0);
	BucketList buckets = written_buckets(commit);
	int most = 0;

	for (int i = 0; i < buckets.count; i++)
	{
		int runs = buckets.items[i]->bucket < 0 ? 0 : sorted_run_count(buckets.items[i]);

		most = GREATER(most, runs);
	}
	if (most >= MIN_FRAGMENTED_RUNS && most / FRAGMENTED_FACTOR >= trigger)
		notice_with(REMEDY,
					"Paimon table \"%s\" needs compaction: a bucket has %d sorted runs, which "
					"every read must merge",
					version_label(commit->version), most);
}

static void
notice_small_files(const FinishedCommit *commit, const WriteLayout *layout)
{
	int most = 0;

	if (commit->version->snapshot->id % APPEND_CHECK_INTERVAL != 0)
		return;

	BucketList buckets = written_buckets(commit);
	int64_t small_file_size = small_file_size_of(layout);

	for (int i = 0; i < buckets.count; i++)
	{
		int count = small_file_count(buckets.items[i], small_file_size);

		most = GREATER(most, count);
	}
	if (most >= FRAGMENTED_SMALL_FILES)
		notice_with(REMEDY, "Paimon table \"%s\" needs compaction: a bucket has %d small files",
					version_label(commit->version), most);
}

static void
follow_up(FinishedCommit *commit)
{
	const WriteLayout *layout = write_layout_of(commit->version);
	bool is_left_to_user = !commit->is_maintained || layout->is_write_only;

	if (layout->is_keyed && commits_owe_compaction(layout) && !layout->is_write_only)
	{
		commit->is_compacting = true;
		table_compact(&(CompactionRequest){.version = commit->version,
										   .strategy = COMPACT_OWED,
										   .allows_shared_writes = commit->allows_shared_writes});
	}
	else if (layout->is_keyed && layout->rules.hides_level_0)
		notice_with("Run paimon.compact(), unless another job compacts the table.",
					"the changes to Paimon table \"%s\" are hidden until it is compacted, because "
					"it has option \"write-only\"",
					version_label(commit->version));
	else if (is_left_to_user && layout->is_keyed)
		notice_sorted_runs(commit);
	else if (is_left_to_user)
		notice_small_files(commit, layout);
}

static void
warn_of_error(const FinishedCommit *commit, const ErrorData *error)
{
	ereport(
		WARNING,
		errmsg("the changes to Paimon table \"%s\" were committed, but their compaction failed: %s",
			   string_to_server(version_label(commit->version)), error->message),
		errdetail("Readers may not see them until the table is compacted."),
		errhint("The next commit to the table does that, and so does paimon.compact()."));
}

static void
cancel_again(void *arg)
{
	QueryCancelPending = true;
	InterruptPending = true;
}

/* A procedure that commits must still be stopped, once the local commit is safe. */
static void
postpone_cancel(void)
{
	Arena *caller = arena_switch(TopTransactionContext);

	arena_on_release(cancel_again, NULL);
	arena_switch(caller);
}

/* An error or a cancel would abort the local transaction, although its rows are published. */
void
compact_after_commit(const TableVersion *version, DataFileList added, bool allows_shared_writes,
					 bool is_maintained)
{
	if (added.count == 0)
		return;

	Arena *arena = arena_create("paimon commit follow-up");
	Arena *caller = arena_switch(arena);
	FinishedCommit *commit = mem_new(FinishedCommit);
	uint32 holdoff = InterruptHoldoffCount;
	uint32 cancel_holdoff = QueryCancelHoldoffCount;

	*commit = (FinishedCommit){version, added, allows_shared_writes, is_maintained, false};
	PG_TRY();
	{
		follow_up(commit);
	}
	PG_CATCH();
	{
		arena_switch(arena);

		const ErrorData *error = CopyErrorData();

		FlushErrorState();
		InterruptHoldoffCount = holdoff;
		QueryCancelHoldoffCount = cancel_holdoff;
		if (commit->is_compacting)
			warn_of_error(commit, error);
		if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			postpone_cancel();
	}
	PG_END_TRY();
	arena_switch(caller);
	arena_delete(arena);
}
