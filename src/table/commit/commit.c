/*
 * commit.c
 *	  Turning a transaction's files into one snapshot.
 */
#include "table/commit/commit.h"

#include "base/error.h"
#include "io/uri.h"
#include "table/commit/conflicts.h"
#include "table/compact/after_commit.h"
#include "table/compact/rehearsal.h"
#include "table/write/buckets/streaming_jobs.h"
#include "table/write/changelog_files.h"
#include "table/write/data_file.h"
#include "table/write/sequences.h"

/* Races that a commit loses before it numbers its records ahead of its rivals'. */
#define RACES_WITHOUT_LEAD 3

/* Orphan files are removed after a day, by default. */
#define AGE_OF_SUSPECT_FILES (INT64_C(3600) * MILLIS_PER_SECOND)

struct TableCommit
{
	const WriteLayout *layout;
	Settlement *settlement;
	int64_t start_millis;
	const ReadSet *reads; /* may be NULL */
	ChangeAmendment amendment;
	bool allows_shared_writes;
	Arena *arena;
	SnapshotCommit *snapshot;

	PendingFileList pending;

	/* The pending files, or the copies that were made in their place. */
	DataFileList files;
	DataFileList changelog;

	Leftovers leftovers;
	Leftovers index_files; /* each attempt writes its own */
};

static FileIO *
io_of(const TableCommit *commit)
{
	return commit->layout->version->table->dir.io;
}

static void
discard_files(const TableCommit *commit, StringList uris)
{
	if (snapshot_commit_has_failed(commit->snapshot))
		remove_unused_files(io_of(commit), uris);
}

/* Until they are committed, our files are orphans to whoever cleans the table. */
static void
require_files_exist(const TableCommit *commit)
{
	StringList uris = {0};
	FileStatus status;

	for (int i = 0; i < commit->pending.count; i++)
		data_file_add_uris(commit->layout, commit->pending.items[i]->file, &uris);
	for (int i = 0; i < uris.count; i++)
	{
		check_interrupts();
		if (!file_stat(io_of(commit), uris.items[i], &status))
			fail_with(
				FAIL_MISSING_FILE,
				string_format("File \"%s\" is gone, perhaps removed as an orphan.", uris.items[i]),
				"Retry the transaction, and give paimon.remove_orphan_files an earlier \"older_than\".",
				"changes of this transaction to Paimon table \"%s\" were lost",
				version_label(commit->layout->version));
	}
}

/* In an object store the check takes a request for each file, so a short transaction is spared. */
static bool
is_worth_checking(const TableCommit *commit)
{
	return file_is_local(commit->layout->version->table->dir.root) ||
		   clock_millis() - commit->start_millis > AGE_OF_SUSPECT_FILES;
}

static const DataFile *
renumber(TableCommit *commit, const DataFile *file, int64_t sequence)
{
	const WriteLayout *layout = commit->layout;
	Arena *caller = arena_switch(commit->arena);
	DataFile *copy = data_file_renumbered(file, sequence);

	arena_switch(caller);

	/* An append table's numbers are only in the manifest. */
	if (!layout->is_keyed)
		copy->name = file->name;
	else
	{
		leftovers_add(&commit->leftovers, data_file_uri(layout, copy));
		data_file_write_renumbered(layout, file, copy);
		if (snapshot_commit_has_failed(commit->snapshot))
			file_delete(io_of(commit), data_file_uri(layout, file));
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
	int lost_races = snapshot_commit_lost_races(commit->snapshot);

	if (!commit->layout->is_keyed || lost_races < RACES_WITHOUT_LEAD)
		return 0;
	return LESSER(lag, file->row_count) * lost_races;
}

/*
 * Of two records of a key, the one that is committed last must have the higher number.
 * Changelog files are read in the order of their manifest, so among ours any numbers do.
 */
static void
outrank_committed_records(TableCommit *commit, Sequences *sequences, DataFileList files,
						  bool is_changelog)
{
	DataFileList earlier = {files.items, 0};

	for (int i = 0; i < files.count; i++, earlier.count++)
	{
		const DataFile *file = files.items[i];

		check_interrupts();
		if (is_changelog || file->bucket != earlier.items[0]->bucket ||
			!bytes_equal(file->partition, earlier.items[0]->partition))
			earlier = (DataFileList){&files.items[i], 0};
		if (file->bucket == BUCKET_POSTPONED || sequences_allow(sequences, file, earlier))
			continue;

		int64_t next = sequences_next(sequences, file, earlier);

		files.items[i] =
			renumber(commit, file, next + lead_for(commit, file, next - file->min_sequence));
	}
}

static void
number_files(TableCommit *commit, const TableVersion *latest)
{
	PartitionSet partitions = {0};

	partition_set_add_files(&partitions, commit->files);
	partition_set_add_files(&partitions, commit->changelog);

	Sequences *sequences = sequences_load(commit->layout, latest, &partitions);

	outrank_committed_records(commit, sequences, commit->files, false);
	outrank_committed_records(commit, sequences, commit->changelog, true);
}

static void
settle_buckets(TableCommit *commit, const TableVersion *latest, ChangeSet *changes)
{
	SettledFiles written = {.copies = &commit->leftovers, .indexes = &commit->index_files};

	settle_for_commit(commit->settlement, latest, changes, &written);
	commit->files = changes->added;
	commit->changelog = changes->changelog;
	discard_files(commit, written.replaced);
	if (changes->added_indexes.count > 0 || commit->layout->bucket_mode == BUCKETS_CROSS_PARTITION)
		require_no_streaming_job(commit->layout->version, latest, commit->allows_shared_writes,
								 snapshot_commit_lost_races(commit->snapshot) == 0);
}

static ChangeSet
plan_changes(void *arg, const TableVersion *latest)
{
	TableCommit *commit = arg;
	ChangeSet changes = {SNAPSHOT_APPEND, .added = commit->files, .changelog = commit->changelog};

	discard_files(commit, commit->index_files.uris);
	commit->index_files.uris = (StringList){0};
	if (commit->reads)
		require_unchanged_reads(latest, commit->reads);
	if (commit->files.count > 0)
	{
		settle_buckets(commit, latest, &changes);
		number_files(commit, latest);

		/* It takes time, in which a stream of small commits could win every race. */
		if (snapshot_commit_lost_races(commit->snapshot) < RACES_WITHOUT_LEAD)
			rehearse_compaction(latest, commit->files);
	}

	/* What the amendment adds is for this attempt only. */
	changes.added = changes.changelog = (DataFileList){0};
	data_file_list_add_all(&changes.added, commit->files);
	data_file_list_add_all(&changes.changelog, commit->changelog);
	if (commit->amendment.apply)
		commit->amendment.apply(commit->amendment.arg, latest, &changes, &commit->leftovers,
								&commit->index_files);
	return changes;
}

TableCommit *
table_commit_create(const TableWriter *writer, PendingFileList files, const ReadSet *reads,
					const ChangeAmendment *amendment, bool allows_shared_writes)
{
	const WriteLayout *layout = table_writer_layout(writer);
	TableCommit *commit = mem_new(TableCommit);

	*commit = (TableCommit){
		.layout = layout,
		.pending = files,
		.settlement = table_writer_settlement(writer),
		.start_millis = table_writer_start_millis(writer),
		.reads = reads,
		.amendment = amendment ? *amendment : (ChangeAmendment){0},
		.allows_shared_writes = allows_shared_writes,
		.arena = arena_current(),
		.snapshot = snapshot_commit_create(layout, plan_changes, commit, allows_shared_writes),
		.leftovers.arena = arena_current(),
		.index_files.arena = arena_current(),
	};
	for (int i = 0; i < files.count; i++)
	{
		if (!files.items[i]->is_changelog)
			*array_push(commit->files.items, commit->files.count) = files.items[i]->file;
	}
	return commit;
}

void
table_commit_prepare(TableCommit *commit)
{
	Arena *caller = arena_switch(commit->arena);
	StringList replaced = {0};

	if (is_worth_checking(commit))
		require_files_exist(commit);
	commit->changelog =
		join_changelog_files(commit->layout, commit->pending, &commit->leftovers, &replaced);
	discard_files(commit, replaced);
	arena_switch(caller);
	snapshot_commit_prepare(commit->snapshot);
}

bool
table_commit_publish(TableCommit *commit, bool may_time_out)
{
	return snapshot_commit_publish(commit->snapshot, may_time_out);
}

void
table_commit_follow_up(const TableCommit *commit, bool is_maintained)
{
	compact_after_commit(snapshot_commit_result(commit->snapshot), commit->files,
						 commit->allows_shared_writes, is_maintained);
}

CommitState
table_commit_state(const TableCommit *commit)
{
	return snapshot_commit_state(commit->snapshot);
}

bool
table_commit_has_failed(const TableCommit *commit)
{
	return snapshot_commit_has_failed(commit->snapshot);
}

StringList
table_commit_leftovers(const TableCommit *commit)
{
	StringList uris = snapshot_commit_leftovers(commit->snapshot);

	leftovers_collect(&commit->leftovers, &uris);
	leftovers_collect(&commit->index_files, &uris);
	return uris;
}
