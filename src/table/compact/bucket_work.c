/*
 * bucket_work.c
 *	  Committing the compaction of several buckets, less any that a rival has changed.
 *
 * Nothing is locked.  Each attempt to commit compares the buckets with what the
 * work was based on, and leaves out the work that no longer fits.
 */
#include "postgres.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/commit/commit_checks.h"
#include "table/compact/bucket_work.h"
#include "table/partition_set.h"
#include "table/write/data_file.h"

#define BATCH_INPUT_BYTES (32 * MIB)
#define BATCH_MICROS 3000000
#define BATCH_BUCKETS 1000

/* A version's files and deletion vectors, by the scope that they fall in. */
typedef struct ScopeContents
{
	DataFileList files;
	StringList index_names;
} ScopeContents;

static bool
spans_partition(WorkScope scope)
{
	return scope >= SCOPE_PLACEMENT;
}

BucketWork *
work_batch_add(WorkBatch *batch, WorkScope scope, const BucketFiles *bucket, BucketList live)
{
	BucketWork *work = mem_new(BucketWork);
	BucketList *buckets = &work->buckets;

	work->scope = scope;
	work->leftovers.arena = arena_current();
	*array_push(buckets->items, buckets->count) = (BucketFiles *) bucket;
	for (int i = 0; spans_partition(scope) && i < live.count; i++)
	{
		if (live.items[i] != bucket && bytes_equal(live.items[i]->partition, bucket->partition))
			*array_push(buckets->items, buckets->count) = live.items[i];
	}
	*array_push(batch->items, batch->count) = work;
	return work;
}

bool
work_batch_is_full(const WorkBatch *batch)
{
	double bytes = 0;

	for (int i = 0; i < batch->count; i++)
	{
		DataFileList inputs = batch->items[i]->changes.removed;

		for (int j = 0; j < inputs.count; j++)
			bytes += (double) inputs.items[j]->size;
	}
	return bytes >= (double) BATCH_INPUT_BYTES || batch->count >= BATCH_BUCKETS ||
		   (batch->count > 0 && monotonic_micros() - batch->start_micros >= BATCH_MICROS);
}

/* No bucket has this number, so it can stand for them all. */
#define ANY_BUCKET INT32_MIN

static Bytes
key_of_work(const BucketWork *work)
{
	const BucketFiles *bucket = work->buckets.items[0];

	return bucket_identity(bucket->partition,
						   spans_partition(work->scope) ? ANY_BUCKET : bucket->bucket);
}

/* Those of the bucket's scope and of its partition's.  Each is NULL if no work has it. */
static void
find_scopes(const HashMap *scopes, Bytes partition, int bucket, ScopeContents *found[2])
{
	found[0] = hash_map_get(scopes, bucket_identity(partition, bucket));
	found[1] = hash_map_get(scopes, bucket_identity(partition, ANY_BUCKET));
}

static HashMap *
create_scopes(const WorkBatch *batch, const TableVersion *version)
{
	IndexFileList indexes = index_manifest_files(version_index_manifest(version));
	HashMap *scopes = hash_map_create();
	ScopeContents *found[2];

	for (int i = 0; i < batch->count; i++)
		*hash_map_slot(scopes, key_of_work(batch->items[i])) = mem_new(ScopeContents);
	for (int i = 0; i < indexes.count; i++)
	{
		const IndexFile *index = indexes.items[i];

		find_scopes(scopes, index->partition, index->bucket, found);
		for (int j = 0; j < COUNT_OF(found); j++)
		{
			if (found[j] && string_equal(index->type, DELETION_VECTOR_INDEX))
				string_list_add(&found[j]->index_names, index->name);
		}
	}
	return scopes;
}

static void
add_live_files(const HashMap *scopes, BucketList live)
{
	ScopeContents *found[2];

	for (int i = 0; i < live.count; i++)
	{
		const BucketFiles *bucket = live.items[i];

		find_scopes(scopes, bucket->partition, bucket->bucket, found);
		for (int j = 0; j < COUNT_OF(found); j++)
		{
			if (found[j])
				data_file_list_add_all(&found[j]->files,
									   (DataFileList){bucket->files, bucket->nfiles});
		}
	}
}

static bool
same_names(StringList a, StringList b)
{
	string_list_sort(a);
	string_list_sort(b);
	return string_equal(string_list_join(a, "/"), string_list_join(b, "/"));
}

/* The level counts, so that a rival's upgrade of a file is noticed. */
static Bytes
file_identity(const DataFile *file)
{
	return bytes_of_string(string_format("%d %d %s", file->bucket, file->level, file->name));
}

static HashMap *
set_of_files(DataFileList files)
{
	HashMap *set = hash_map_create();

	for (int i = 0; i < files.count; i++)
		*hash_map_slot(set, file_identity(files.items[i])) = set;
	return set;
}

static bool
contains_all(const HashMap *set, DataFileList files)
{
	for (int i = 0; i < files.count; i++)
	{
		if (!hash_map_get(set, file_identity(files.items[i])))
			return false;
	}
	return true;
}

/* A running Java writer can commit records that are numbered below those being compacted. */
static bool
is_newer_than_all(const DataType *key_type, const DataFile *file, DataFileList inputs)
{
	for (int i = 0; i < inputs.count; i++)
	{
		if (inputs.items[i]->max_sequence >= file->min_sequence &&
			data_files_overlap(key_type, file, inputs.items[i]))
			return false;
	}
	return true;
}

static bool
tolerates(const BucketWork *work, const DataType *key_type, const DataFile *added)
{
	if (work->scope == SCOPE_LEVELS)
		return added->level == 0 && is_newer_than_all(key_type, added, work->changes.removed);
	return work->scope == SCOPE_PLACEMENT && added->bucket == BUCKET_POSTPONED;
}

static bool
still_fits(const BucketWork *work, const DataType *key_type, const ScopeContents *before,
		   const ScopeContents *now)
{
	const HashMap *live = set_of_files(now->files);
	DataFileList found = {0};

	if (!same_names(before->index_names, now->index_names))
		return false;
	if (work->scope == SCOPE_INPUTS)
		return contains_all(live, work->changes.removed);
	for (int i = 0; i < work->buckets.count; i++)
		data_file_list_add_all(
			&found, (DataFileList){work->buckets.items[i]->files, work->buckets.items[i]->nfiles});

	const HashMap *known = set_of_files(found);

	for (int i = 0; i < now->files.count; i++)
	{
		const DataFile *file = now->files.items[i];

		check_interrupts();
		if (!hash_map_get(known, file_identity(file)) && !tolerates(work, key_type, file))
			return false;
	}
	return contains_all(live, found);
}

/* Marks the work that no longer fits that version, and returns whether there is any. */
static bool
mark_stale_work(const WorkBatch *batch, const TableVersion *latest)
{
	const TableVersion *base = batch->layout->version;
	Arena *caller = arena_switch(arena_create("paimon compaction check"));
	const HashMap *before = create_scopes(batch, base);
	const HashMap *now = create_scopes(batch, latest);
	PartitionSet partitions = {0};
	bool has_stale = false;

	for (int i = 0; i < batch->count; i++)
		partition_set_add(&partitions, batch->items[i]->buckets.items[0]->partition);
	add_live_files(now, partition_set_committed_files(&partitions, latest));
	for (int i = 0; i < batch->count; i++)
	{
		BucketWork *work = batch->items[i];
		Bytes key = key_of_work(work);

		/* New options could call for a changelog, or for other results. */
		work->is_stale |= latest->schema->id != base->schema->id ||
						  !still_fits(work, base->schema->key_type, hash_map_get(before, key),
									  hash_map_get(now, key));
		has_stale |= work->is_stale;
	}
	for (int i = 0; batch->is_indivisible && i < batch->count; i++)
		batch->items[i]->is_stale = has_stale;
	arena_delete(arena_switch(caller));
	return has_stale;
}

static void
add_indexes(IndexFileList *list, IndexFileList more)
{
	for (int i = 0; i < more.count; i++)
		*array_push(list->items, list->count) = more.items[i];
}

static ChangeSet
plan_changes(void *arg, const TableVersion *latest)
{
	const WorkBatch *batch = arg;
	ChangeSet all = {.kind = batch->kind};

	mark_stale_work(batch, latest);
	for (int i = 0; i < batch->count; i++)
	{
		const ChangeSet *changes = &batch->items[i]->changes;

		if (batch->items[i]->is_stale)
			continue;
		data_file_list_add_all(&all.added, changes->added);
		data_file_list_add_all(&all.removed, changes->removed);
		data_file_list_add_all(&all.changelog, changes->changelog);
		add_indexes(&all.added_indexes, changes->added_indexes);
		add_indexes(&all.removed_indexes, changes->removed_indexes);
	}
	return all;
}

static void
remove_unpublished_files(const WorkBatch *batch, bool only_stale)
{
	FileIO *io = batch->layout->version->table->dir.io;
	StringList uris = {0};

	if (batch->commit && !only_stale)
		uris = snapshot_commit_leftovers(batch->commit);
	for (int i = 0; i < batch->count; i++)
	{
		const BucketWork *work = batch->items[i];

		if (only_stale && !work->is_stale)
			continue;

		PendingFileList written =
			work->writer ? table_writer_roll_back(work->writer, 0) : (PendingFileList){0};

		for (int j = 0; j < work->leftovers.uris.count; j++)
			string_list_add(&uris, work->leftovers.uris.items[j]);
		for (int j = 0; j < written.count; j++)
			data_file_add_uris(batch->layout, written.items[j]->file, &uris);
	}
	remove_unused_files(io, uris);
}

static void
fill_and_commit(WorkBatch *batch, void (*fill)(WorkBatch *, void *), void *arg)
{
	batch->start_micros = monotonic_micros();
	fill(batch, arg);
	if (batch->count == 0)
		return;
	batch->commit =
		snapshot_commit_create(batch->layout, plan_changes, batch, batch->allows_shared_writes);
	snapshot_commit_prepare(batch->commit);
	snapshot_commit_publish(batch->commit, false);
}

/* A rival can compact the files that are being read, and expire them at once. */
static bool
was_overtaken(WorkBatch *batch, const ErrorData *error)
{
	if (error->sqlerrcode != ERRCODE_UNDEFINED_FILE || batch->commit)
		return false;
	batch->is_indivisible = true;
	return mark_stale_work(batch, version_reload(batch->layout->version));
}

int64_t
work_batch_run(WorkBatch *batch, void (*fill)(WorkBatch *, void *), void *arg)
{
	Arena *arena = arena_current();

	PG_TRY();
	{
		fill_and_commit(batch, fill, arg);
	}
	PG_CATCH();
	{
		arena_switch(arena);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		if (!batch->commit || snapshot_commit_has_failed(batch->commit))
			remove_unpublished_files(batch, false);
		if (!was_overtaken(batch, error))
			ReThrowError(error);
	}
	PG_END_TRY();

	if (!batch->commit)
		return 0;
	remove_unpublished_files(batch, true);
	for (int i = 0; i < batch->count; i++)
	{
		if (!batch->items[i]->is_stale && !change_set_is_empty(&batch->items[i]->changes))
			return snapshot_commit_result(batch->commit)->snapshot->id;
	}
	return 0;
}
