/*
 * after_commit.c
 *	  The compaction that follows a transaction's snapshot.
 *
 * It takes in whatever the table is owed, not only the transaction's files, and so
 * also completes the commit of a writer that died between its two snapshots.
 */
#include "table/compact/after_commit.h"

#include "base/error.h"
#include "table/commit/commit_checks.h"
#include "table/compact/run_picking.h"

/* A bucket is badly fragmented with so many times the runs that call for a compaction. */
#define FRAGMENTED_FACTOR 5
#define MIN_FRAGMENTED_RUNS 25
#define FRAGMENTED_SMALL_FILES 100

/* Nothing else makes an INSERT into an append table read the manifests, so few commits look. */
#define APPEND_CHECK_INTERVAL 25

#define REMEDY \
	"Run paimon.compact(), or set the option \"auto_maintenance\" to 'true' on the foreign " \
	"table or its server."

typedef struct FinishedCommit
{
	const TableVersion *base;
	DataFileList added;
	bool allows_shared_writes;
	bool is_compacting;
} FinishedCommit;

/* Those that the commit has added to, as it left them. */
static BucketList
written_buckets(const FinishedCommit *commit)
{
	BucketList live = version_committed_files(commit->base);
	HashMap *by_identity = hash_map_create();
	BucketList written = {0};

	for (int i = 0; i < commit->added.count; i++)
	{
		const DataFile *file = commit->added.items[i];
		void **slot = hash_map_slot(by_identity, bucket_identity(file->partition, file->bucket));
		BucketFiles *bucket = *slot;

		if (!bucket)
			*slot = *array_push(written.items, written.count) = bucket = mem_new(BucketFiles);
		*array_push(bucket->files, bucket->nfiles) = file;
	}
	for (int i = 0; i < live.count; i++)
	{
		const BucketFiles *stored = live.items[i];
		BucketFiles *bucket =
			hash_map_get(by_identity, bucket_identity(stored->partition, stored->bucket));

		for (int j = 0; bucket && j < stored->nfiles; j++)
			*array_push(bucket->files, bucket->nfiles) = stored->files[j];
	}
	return written;
}

static void
notice_sorted_runs(const FinishedCommit *commit)
{
	int64_t trigger = properties_get_integer(&commit->base->schema->options,
											 "num-sorted-run.compaction-trigger", 0);
	BucketList buckets = written_buckets(commit);
	int most = 0;

	for (int i = 0; i < buckets.count; i++)
	{
		int runs = sorted_run_count(buckets.items[i]);

		most = GREATER(most, runs);
	}
	if (most >= MIN_FRAGMENTED_RUNS && most / FRAGMENTED_FACTOR >= trigger)
		notice_with(REMEDY,
					"Paimon table \"%s\" needs compaction: a bucket has %d sorted runs, which "
					"every read must merge",
					version_label(commit->base), most);
}

static void
notice_small_files(const FinishedCommit *commit, const WriteLayout *layout)
{
	const TableSnapshot *previous = commit->base->snapshot;
	int most = 0;

	if (!previous || (previous->id + 1) % APPEND_CHECK_INTERVAL != 0)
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
					version_label(commit->base), most);
}

static void
follow_up(void *arg)
{
	FinishedCommit *commit = arg;
	const WriteLayout *layout = write_layout_of(commit->base);

	if (!layout->is_keyed)
		notice_small_files(commit, layout);
	else if (commits_owe_compaction(layout) && !layout->is_write_only)
	{
		commit->is_compacting = true;
		table_compact(&(CompactionRequest){.version = version_reload(commit->base),
										   .strategy = COMPACT_OWED,
										   .allows_shared_writes = commit->allows_shared_writes});
	}
	else if (layout->rules.hides_level_0)
		notice_with("Run paimon.compact(), unless another job compacts the table.",
					"the changes to Paimon table \"%s\" are hidden until it is compacted, because "
					"it has option \"write-only\"",
					version_label(commit->base));
	else
		notice_sorted_runs(commit);
}

void
compact_after_commit(const TableVersion *base, DataFileList added, bool allows_shared_writes)
{
	FinishedCommit commit = {base, added, allows_shared_writes, false};
	Failure failure;

	if (added.count == 0)
		return;

	Arena *caller = arena_switch(arena_create("paimon commit follow-up"));

	if (!failure_catch(follow_up, &commit, &failure) && commit.is_compacting)
		warn_with("Readers may not see them until the next commit to the table, or "
				  "paimon.compact(), has compacted it.",
				  "the changes to Paimon table \"%s\" were committed, but their compaction "
				  "failed: %s",
				  version_label(base), failure.message);
	arena_delete(arena_switch(caller));
}
