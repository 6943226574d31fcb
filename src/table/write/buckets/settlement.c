/*
 * settlement.c
 *	  Fitting a transaction's files to the buckets that a version of the table has.
 *
 * The assigner keeps all records of a key in one bucket, so they move together
 * and stay in order.
 */
#include "table/write/buckets/settlement.h"

#include "base/error.h"
#include "base/sort.h"
#include "table/commit/commit_checks.h"
#include "table/write/buckets/postponed.h"
#include "table/write/buckets/relocation.h"
#include "table/write/buckets/rival_rows.h"
#include "table/write/data_file.h"

struct Settlement
{
	BucketAssigner *assigner;
	PendingFiles *files;
	HashMap *verdicts; /* for queries, by the file's name */
	bool has_moved_records;
};

/* A file's copies for the last version in which a query needed to know. */
typedef struct Verdict
{
	ReadPoint version;
	Relocation relocation;
	int64_t rollbacks; /* until then */
} Verdict;

typedef struct OwnFile
{
	const DataFile *file;
	bool is_changelog;
	Relocation relocation;
} OwnFile;

typedef struct OwnPartition
{
	Bytes partition;
	OwnFile **files;
	int nfiles;
} OwnPartition;

typedef struct OwnPartitions
{
	OwnPartition **items;
	int count;
	HashMap *by_partition;
	PartitionSet set;
} OwnPartitions;

Settlement *
settlement_create(BucketAssigner *assigner, PendingFiles *files)
{
	return mem_copy(&(Settlement){assigner, files, hash_map_create(), false}, sizeof(Settlement));
}

static void
add_own_file(OwnPartitions *partitions, OwnFile *own)
{
	if (!partitions->by_partition)
		partitions->by_partition = hash_map_create();

	void **slot = hash_map_slot(partitions->by_partition, own->file->partition);

	if (!*slot)
		*slot = *array_push(partitions->items, partitions->count) =
			mem_copy(&(OwnPartition){.partition = own->file->partition}, sizeof(OwnPartition));

	OwnPartition *partition = *slot;

	*array_push(partition->files, partition->nfiles) = own;
	partition_set_add(&partitions->set, own->file->partition);
}

/* Keys that the index lacks stay in their buckets, and are added to it. */
static void
move_by_index(const WriteLayout *layout, PartitionIndex *index, const OwnPartition *own,
			  Leftovers *copies)
{
	for (int first = 0, end; first < own->nfiles; first = end)
	{
		int64_t count = own->files[first]->file->row_count;

		for (end = first + 1;
			 end < own->nfiles && count + own->files[end]->file->row_count <= MAX_PROBED_HASHES;
			 end++)
			count += own->files[end]->file->row_count;

		uint32_t *hashes = mem_new_array(uint32_t, count);
		int32_t *buckets = mem_new_array(int32_t, count);

		for (int i = first, at = 0; i < end; i++)
		{
			const DataFile *file = own->files[i]->file;

			file_key_hashes(layout, file, hashes + at);
			for (int64_t row = 0; row < file->row_count; row++)
				buckets[at++] = file->bucket;
		}
		partition_index_assign(index, 0, hashes, (int) count, buckets);
		for (int i = first, at = 0; i < end; at += (int) own->files[i++]->file->row_count)
			relocate_records(layout, own->files[i]->file, own->files[i]->is_changelog, buckets + at,
							 copies, &own->files[i]->relocation);
		mem_free(hashes);
		mem_free(buckets);
	}
}

static void
move_by_function(const WriteLayout *layout, int total_buckets, const OwnPartition *own,
				 Leftovers *copies)
{
	for (int i = 0; i < own->nfiles; i++)
	{
		OwnFile *moved = own->files[i];
		int32_t *buckets = mem_new_array(int32_t, moved->file->row_count);

		file_key_buckets(layout, moved->file, total_buckets, buckets);
		relocate_records(layout, moved->file, moved->is_changelog, buckets, copies,
						 &moved->relocation);
		mem_free(buckets);
	}
}

/* Whether all records and all stored hashes are in the same bucket. */
static bool
is_one_bucket(const OwnPartition *own, const PartitionContents *contents)
{
	int bucket = own->files[0]->file->bucket;
	bool is_one = true;

	for (int i = 0; i < own->nfiles; i++)
		is_one &= own->files[i]->file->bucket == bucket;
	for (int i = 0; i < contents->hash_indexes.count; i++)
		is_one &= contents->hash_indexes.items[i]->bucket == bucket;
	return is_one;
}

static void
move_for_query(const BucketAssigner *assigner, const OwnPartition *own,
			   const PartitionContents *contents, Leftovers *copies)
{
	const WriteLayout *layout = assigner->layout;
	Arena *caller = arena_switch(arena_create("paimon settlement"));
	int count = assigner->bucket_counts ? stored_bucket_count(contents) : 0;

	if (count > 0 && count != *(int *) hash_map_get(assigner->bucket_counts, own->partition))
		move_by_function(layout, count, own, copies);
	else if (assigner->index && !is_one_bucket(own, contents) &&
			 !partition_index_is_current(hash_index_find(assigner->index, own->partition),
										 contents))
		move_by_index(layout, hash_index_load(hash_index_create(layout), contents), own, copies);
	else
	{
		for (int i = 0; i < own->nfiles; i++)
			own->files[i]->relocation = (Relocation){0};
	}
	arena_delete(arena_switch(caller));
}

static Verdict *
verdict_on(const Settlement *settlement, const DataFile *file)
{
	Arena *caller = arena_switch(settlement->assigner->arena);
	void **slot = hash_map_slot(settlement->verdicts, bytes_of_string(file->name));

	if (!*slot)
		*slot = mem_copy(&(Verdict){.version = NOTHING_READ}, sizeof(Verdict));
	arena_switch(caller);
	return *slot;
}

static void
keep_verdicts(const Settlement *settlement, const OwnPartition *own, ReadPoint version)
{
	for (int i = 0; i < own->nfiles; i++)
	{
		Verdict *verdict = verdict_on(settlement, own->files[i]->file);
		Relocation relocation = own->files[i]->relocation;
		bool are_new = relocation.copies.items != verdict->relocation.copies.items;

		for (int j = 0; are_new && j < relocation.copies.count; j++)
			pending_files_add_copy(settlement->files, relocation.copies.items[j]);
		*verdict = (Verdict){.version = version, .relocation = relocation};
	}
}

/* The copies rank as their originals do. */
static DataFileList
apply_verdicts(const Settlement *settlement, const TableVersion *version)
{
	DataFileList files = {0};

	for (int i = 0; i < version->pending.count; i++)
	{
		const DataFile *file = version->pending.items[i];
		DataFileList copies = verdict_on(settlement, file)->relocation.copies;

		if (copies.count == 0)
			*array_push(files.items, files.count) = file;
		else if (version->removed && hash_map_get(version->removed, data_file_id(file)))
			report_conflict(version, "Another commit has given other buckets to keys that this "
									 "transaction wrote beside one that it has deleted again.");
		for (int j = 0; j < copies.count; j++)
		{
			DataFile *copy = mem_copy(copies.items[j], sizeof(DataFile));

			copy->is_pending = true;
			copy->min_sequence = copy->max_sequence = file->min_sequence;
			*array_push(files.items, files.count) = copy;
		}
	}
	return files;
}

static bool
shows_all_changes(const Settlement *settlement, const TableVersion *version)
{
	DataFileList all;

	pending_files_visible(settlement->files, UINT32_MAX, &all);
	return !version->removed && version->pending.count == all.count;
}

/*
 * That a file's keys have no rival rows may be the work of a later change of ours.
 * So it is known only until a rollback, and only to queries that see every change.
 */
static DataFileList
hide_rival_rows(const Settlement *settlement, const TableVersion *version)
{
	const BucketAssigner *assigner = settlement->assigner;
	bool uses_verdicts = shows_all_changes(settlement, version);
	Verdict clear = {read_point_of(version), .rollbacks = assigner->rollbacks};
	RivalDeletions deletions = {.leftovers = &(Leftovers){.arena = assigner->arena}};
	DataFileList unchecked = {0};

	for (int i = 0; i < version->pending.count; i++)
	{
		const Verdict *verdict = verdict_on(settlement, version->pending.items[i]);

		if (!uses_verdicts || verdict->rollbacks != clear.rollbacks ||
			!read_points_equal(verdict->version, clear.version))
			*array_push(unchecked.items, unchecked.count) = version->pending.items[i];
	}
	delete_rival_rows(assigner->layout, unchecked, version, &deletions);
	for (int i = 0; i < deletions.files.count; i++)
		pending_files_add_copy(settlement->files, deletions.files.items[i]);
	for (int i = 0; uses_verdicts && deletions.files.count == 0 && i < unchecked.count; i++)
		*verdict_on(settlement, unchecked.items[i]) = clear;
	return pending_records_with(version->pending, deletions.files);
}

DataFileList
settle_for_query(Settlement *settlement, const TableVersion *version)
{
	const BucketAssigner *assigner = settlement->assigner;
	OwnPartitions partitions = {0};
	TableContents table = {.version = version, .wanted = &partitions.set};

	if (assigner_agrees_with(assigner, version))
		return version->pending;
	if (assigner->layout->bucket_mode == BUCKETS_CROSS_PARTITION)
		return hide_rival_rows(settlement, version);
	for (int i = 0; i < version->pending.count; i++)
	{
		const DataFile *file = version->pending.items[i];
		const Verdict *verdict = verdict_on(settlement, file);

		if (!read_points_equal(verdict->version, read_point_of(version)))
			add_own_file(&partitions,
						 mem_copy(&(OwnFile){file, false, verdict->relocation}, sizeof(OwnFile)));
	}
	for (int i = 0; i < partitions.count; i++)
	{
		const OwnPartition *own = partitions.items[i];

		move_for_query(assigner, own, partition_contents(&table, own->partition),
					   &(Leftovers){.arena = assigner->arena});
		keep_verdicts(settlement, own, read_point_of(version));
	}
	return apply_verdicts(settlement, version);
}

static void
commit_to_index(const Settlement *settlement, const OwnPartition *own,
				const PartitionContents *contents, ChangeSet *changes, SettledFiles *written)
{
	const WriteLayout *layout = settlement->assigner->layout;
	PartitionIndex *index = hash_index_find(settlement->assigner->index, own->partition);
	Arena *scratch = arena_create("paimon settlement");

	if (settlement->has_moved_records || !partition_index_is_current(index, contents))
	{
		Arena *caller = arena_switch(scratch);

		index = hash_index_load(hash_index_create(layout), contents);
		move_by_index(layout, index, own, written->copies);
		arena_switch(caller);
	}
	partition_index_write(index, contents, changes, written->indexes);
	arena_delete(scratch);
}

/* Only now is it known how much a new partition gets. */
static void
commit_to_bucket_count(const BucketAssigner *assigner, const OwnPartition *own,
					   const PartitionContents *contents, SettledFiles *written)
{
	int *used = hash_map_get(assigner->bucket_counts, own->partition);
	int count = stored_bucket_count(contents);
	int64_t rows = 0;
	int64_t bytes = 0;

	for (int i = 0; i < own->nfiles && !own->files[i]->is_changelog; i++)
	{
		rows += own->files[i]->file->row_count;
		bytes += own->files[i]->file->size;
	}
	if (count == 0)
		count = postponed_bucket_count(contents->version->schema, rows, bytes);
	if (count != *used)
		move_by_function(assigner->layout, count, own, written->copies);
	*used = count;
}

/* A job replays one writer's postponed files in the order of their creation times. */
static void
date_postponed_files(const OwnPartition *own, const PartitionContents *contents)
{
	int64_t last = last_postponed_millis(contents);

	for (int i = 0; i < own->nfiles; i++)
	{
		DataFile *file = (DataFile *) own->files[i]->file;

		if (file->creation_millis <= last && last < INT64_MAX)
			file->creation_millis = last + 1;
		last = file->creation_millis;
	}
}

static int
compare_buckets(const void *a, const void *b, void *arg)
{
	return compare_file_buckets(*(const DataFile *const *) a, *(const DataFile *const *) b);
}

static DataFileList
replace_moved(Settlement *settlement, const OwnFile *own, int count, SettledFiles *written)
{
	const BucketAssigner *assigner = settlement->assigner;
	Arena *caller = arena_switch(written->copies->arena);
	DataFileList files = {0};

	for (int i = 0; i < count; i++)
	{
		if (own[i].relocation.copies.count == 0)
			*array_push(files.items, files.count) = own[i].file;
		else
		{
			settlement->has_moved_records = true;
			data_file_add_uris(assigner->layout, own[i].file, &written->replaced);
		}
		data_file_list_add_all(&files, own[i].relocation.copies);
	}
	arena_switch(caller);
	for (int i = 0; assigner->bucket_counts && i < files.count; i++)
		((DataFile *) files.items[i])->total_buckets =
			*(int *) hash_map_get(assigner->bucket_counts, files.items[i]->partition);
	sort_stably(files.items, files.count, sizeof(DataFile *), compare_buckets, NULL);
	return files;
}

static DataFileList
joined_by_bucket(DataFileList older, DataFileList newer, Arena *arena)
{
	Arena *caller = arena_switch(arena);

	data_file_list_add_all(&older, newer);
	arena_switch(caller);
	sort_stably(older.items, older.count, sizeof(DataFile *), compare_buckets, NULL);
	return older;
}

static void
commit_over_rivals(const BucketAssigner *assigner, const TableVersion *latest, ChangeSet *changes,
				   const SettledFiles *written)
{
	const WriteLayout *layout = assigner->layout;
	DataFileList pending = pending_records_with(changes->added, (DataFileList){0});
	RivalDeletions deletions = {written->copies,
								.needs_changelog = layout->changelog_producer == PRODUCER_INPUT};

	/* The rows are read with the columns that our files have. */
	delete_rival_rows(
		layout, changes->added,
		assigner_view(assigner, version_at(layout->version, latest->snapshot), pending),
		&deletions);
	changes->added = joined_by_bucket(changes->added, deletions.files, written->copies->arena);
	changes->changelog =
		joined_by_bucket(changes->changelog, deletions.changelog, written->copies->arena);
}

void
settle_for_commit(Settlement *settlement, const TableVersion *latest, ChangeSet *changes,
				  SettledFiles *written)
{
	const BucketAssigner *assigner = settlement->assigner;
	BucketMode mode = assigner->layout->bucket_mode;

	if (mode == BUCKETS_CROSS_PARTITION && !assigner_agrees_with(assigner, latest))
		commit_over_rivals(assigner, latest, changes, written);
	if (mode != BUCKETS_DYNAMIC && mode != BUCKETS_POSTPONED)
		return;

	int nadded = changes->added.count;
	int count = nadded + changes->changelog.count;
	OwnFile *files = mem_new_array(OwnFile, count);
	OwnPartitions partitions = {0};
	TableContents table = {.version = latest, .wanted = &partitions.set};

	for (int i = 0; i < count; i++)
	{
		files[i] =
			(OwnFile){i < nadded ? changes->added.items[i] : changes->changelog.items[i - nadded],
					  .is_changelog = i >= nadded};
		add_own_file(&partitions, &files[i]);
	}
	for (int i = 0; i < partitions.count; i++)
	{
		const OwnPartition *own = partitions.items[i];
		const PartitionContents *contents = partition_contents(&table, own->partition);

		if (assigner->index)
			commit_to_index(settlement, own, contents, changes, written);
		else if (assigner->bucket_counts)
			commit_to_bucket_count(assigner, own, contents, written);
		else
			date_postponed_files(own, contents);
	}
	changes->added = replace_moved(settlement, files, nadded, written);
	changes->changelog = replace_moved(settlement, files + nadded, count - nadded, written);
}
