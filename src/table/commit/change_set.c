/*
 * change_set.c
 *	  What one snapshot changes in a table, and whether it still fits that table.
 */
#include "table/commit/change_set.h"

#include "base/buffer.h"
#include "base/error.h"
#include "spec/bucket.h"
#include "table/commit/commit_checks.h"
#include "table/partition_set.h"

const char *
snapshot_kind_name(SnapshotKind kind)
{
	static const char *const names[] = {
		[SNAPSHOT_APPEND] = "APPEND",
		[SNAPSHOT_COMPACT] = "COMPACT",
		[SNAPSHOT_OVERWRITE] = "OVERWRITE",
	};

	return names[kind];
}

bool
change_set_is_empty(const ChangeSet *changes)
{
	return changes->added.count == 0 && changes->removed.count == 0 &&
		   changes->changelog.count == 0 && changes->added_indexes.count == 0 &&
		   changes->removed_indexes.count == 0 && !changes->rewrites_manifests;
}

DataFileList
change_set_records(const ChangeSet *changes)
{
	DataFileList records = {0};

	for (int i = 0; i < changes->removed.count; i++)
	{
		DataFile *deletion = mem_copy(changes->removed.items[i], sizeof(DataFile));

		deletion->is_deletion = true;
		*array_push(records.items, records.count) = deletion;
	}
	for (int i = 0; i < changes->added.count; i++)
		*array_push(records.items, records.count) = changes->added.items[i];
	return records;
}

/* A key for something that has that name within its bucket. */
static Bytes
key_in_bucket(Bytes partition, int32_t bucket, const char *name)
{
	ByteBuffer key = {0};

	buffer_append(&key, bucket_identity(partition, bucket));
	buffer_append_string(&key, name);
	return buffer_bytes(&key);
}

static Bytes
index_file_key(const IndexFile *file)
{
	return key_in_bucket(file->partition, file->bucket, file->name);
}

static HashMap *
index_files_by_key(IndexFileList files)
{
	HashMap *by_key = hash_map_create();

	for (int i = 0; i < files.count; i++)
		*hash_map_slot(by_key, index_file_key(files.items[i])) = (void *) files.items[i];
	return by_key;
}

IndexFileList
change_set_apply_to_indexes(const ChangeSet *changes, IndexFileList current)
{
	const HashMap *removed = index_files_by_key(changes->removed_indexes);
	IndexFileList result = {0};

	for (int i = 0; i < current.count; i++)
	{
		if (!hash_map_get(removed, index_file_key(current.items[i])))
			*array_push(result.items, result.count) = current.items[i];
	}
	for (int i = 0; i < changes->added_indexes.count; i++)
		*array_push(result.items, result.count) = changes->added_indexes.items[i];
	return result;
}

static NORETURN void
report_changed_file(const TableVersion *latest, const char *name)
{
	report_conflict(latest, string_format("Another commit has changed data file \"%s\".", name));
}

static NORETURN void
report_changed_index(const TableVersion *latest)
{
	report_conflict(latest, "Another commit has changed the index of a bucket.");
}

/* By data_file_id(), for the partitions in which files are removed or get deletion vectors. */
static HashMap *
live_files_by_id(const ChangeSet *changes, const TableVersion *latest)
{
	PartitionSet partitions = {0};

	partition_set_add_files(&partitions, changes->removed);
	for (int i = 0; i < changes->added_indexes.count; i++)
		partition_set_add(&partitions, changes->added_indexes.items[i]->partition);

	BucketList buckets = partition_set_committed_files(&partitions, latest);
	HashMap *live = hash_map_create();

	for (int i = 0; i < buckets.count; i++)
	{
		check_interrupts();
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];

			*hash_map_slot(live, data_file_id(file)) = (void *) file;
		}
	}
	return live;
}

/* Returns those of them that will be live, with the added ones. */
static HashMap *
check_removed_files(const ChangeSet *changes, const TableVersion *latest)
{
	HashMap *live = live_files_by_id(changes, latest);

	for (int i = 0; i < changes->removed.count; i++)
	{
		const DataFile *file = changes->removed.items[i];
		Bytes key = data_file_id(file);
		const DataFile *current = hash_map_get(live, key);

		if (!current || current->level != file->level)
			report_changed_file(latest, file->name);
		hash_map_remove(live, key);
	}
	for (int i = 0; i < changes->added.count; i++)
		*hash_map_slot(live, data_file_id(changes->added.items[i])) =
			(void *) changes->added.items[i];
	return live;
}

/* Java keeps one file of each of these types for a bucket, and would drop a second. */
static void
check_bucket_indexes(const ChangeSet *changes, const TableVersion *latest, IndexFileList result)
{
	const TableSchema *schema = latest->schema;
	bool has_buckets = schema_has_primary_key(schema) ||
					   properties_get_integer(&schema->options, "bucket", BUCKET_UNASSIGNED) > 0;
	HashMap *seen = hash_map_create();

	for (int i = 0; has_buckets && i < result.count; i++)
	{
		const IndexFile *file = result.items[i];
		void **slot = hash_map_slot(seen, key_in_bucket(file->partition, file->bucket, file->type));

		if (*slot && i >= result.count - changes->added_indexes.count)
			report_changed_index(latest);
		*slot = (void *) file;
	}
}

/* A vector without its file means that a compaction and a deletion have missed each other. */
static void
check_deletion_vectors(const ChangeSet *changes, const TableVersion *latest, IndexFileList result,
					   const HashMap *live)
{
	const IndexManifest *stored = version_index_manifest(latest);
	HashMap *vectors = hash_map_create();

	for (int i = 0; i < result.count; i++)
	{
		const IndexFile *index = result.items[i];

		check_interrupts();
		for (int j = 0; j < index->nranges; j++)
		{
			DataFile file = {.partition = index->partition,
							 .bucket = index->bucket,
							 .name = index->ranges[j].data_file};
			Bytes key = data_file_id(&file);
			bool is_new = !stored || !index_manifest_find(stored, &file);

			if (hash_map_get(vectors, key) || (is_new && !hash_map_get(live, key)))
				report_changed_file(latest, file.name);
			*hash_map_slot(vectors, key) = (void *) index;
		}
	}
	for (int i = 0; i < changes->removed.count; i++)
	{
		Bytes key = data_file_id(changes->removed.items[i]);

		if (hash_map_get(vectors, key) && !hash_map_get(live, key))
			report_changed_file(latest, changes->removed.items[i]->name);
	}
}

static bool
adds_deletion_vectors(const ChangeSet *changes)
{
	for (int i = 0; i < changes->added_indexes.count; i++)
	{
		if (changes->added_indexes.items[i]->nranges > 0)
			return true;
	}
	return false;
}

void
change_set_check(const ChangeSet *changes, const TableVersion *latest)
{
	if (changes->removed.count + changes->added_indexes.count + changes->removed_indexes.count == 0)
		return;

	Arena *caller = arena_switch(arena_create("paimon change check"));
	IndexFileList current = index_manifest_files(version_index_manifest(latest));
	IndexFileList result = change_set_apply_to_indexes(changes, current);
	const HashMap *current_by_key = index_files_by_key(current);

	for (int i = 0; i < changes->removed_indexes.count; i++)
	{
		if (!hash_map_get(current_by_key, index_file_key(changes->removed_indexes.items[i])))
			report_changed_index(latest);
	}
	check_bucket_indexes(changes, latest, result);
	if (changes->removed.count > 0 || adds_deletion_vectors(changes))
		check_deletion_vectors(changes, latest, result, check_removed_files(changes, latest));
	arena_delete(arena_switch(caller));
}
