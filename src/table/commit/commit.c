/*
 * commit.c
 *	  Turning a transaction's files into one snapshot.
 */
#include "table/commit/commit.h"

#include "base/error.h"
#include "table/commit/conflicts.h"
#include "table/commit/manifests.h"
#include "table/write/data_file.h"
#include "table/write/sequences.h"

/* Races that a commit loses before it numbers its records ahead of its rivals'. */
#define RACES_WITHOUT_LEAD 3

struct TableCommit
{
	const WriteLayout *layout;
	ReadSet *reads;
	Arena *arena;
	Leftovers leftovers;
	DataFileList files; /* the pending ones, or their renumbered copies */
	SnapshotCommit *snapshot;
};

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
	int lost_races = snapshot_commit_lost_races(commit->snapshot);

	if (!commit->layout->is_keyed || lost_races < RACES_WITHOUT_LEAD)
		return 0;
	return LESSER(lag, file->row_count) * lost_races;
}

/* Of two records of a key, the one that is committed last must have the higher number. */
static void
outrank_committed_records(TableCommit *commit, const TableVersion *latest)
{
	Sequences *sequences = sequences_load(commit->layout, latest);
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

static ChangeSet
plan_changes(void *arg, const TableVersion *latest)
{
	TableCommit *commit = arg;

	require_unchanged_buckets(latest, commit->reads);
	outrank_committed_records(commit, latest);
	return (ChangeSet){.kind = SNAPSHOT_APPEND, .added = commit->files};
}

TableCommit *
table_commit_create(const WriteLayout *layout, PendingFileList files, const ReadSet *locked,
					bool allows_shared_writes)
{
	TableCommit *commit = mem_new(TableCommit);

	*commit = (TableCommit){
		.layout = layout,
		.reads = read_set_create(),
		.arena = arena_current(),
		.leftovers.arena = arena_current(),
		.snapshot = snapshot_commit_create(layout, plan_changes, commit, allows_shared_writes),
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

void
table_commit_prepare(TableCommit *commit)
{
	snapshot_commit_prepare(commit->snapshot);
}

void
table_commit_publish(TableCommit *commit, bool may_time_out)
{
	snapshot_commit_publish(commit->snapshot, may_time_out);
}

CommitState
table_commit_state(const TableCommit *commit)
{
	return snapshot_commit_state(commit->snapshot);
}

StringList
table_commit_leftovers(const TableCommit *commit)
{
	StringList uris = snapshot_commit_leftovers(commit->snapshot);

	for (int i = 0; i < commit->leftovers.uris.count; i++)
		string_list_add(&uris, commit->leftovers.uris.items[i]);
	return uris;
}
