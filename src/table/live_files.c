/*
 * live_files.c
 *	  Finding the data files of a table version.
 */
#include "table/live_files.h"

#include "base/buffer.h"
#include "base/error.h"
#include "spec/binary_row.h"
#include "spec/file_bounds.h"
#include "table/metadata_cache.h"

/* A predicate on the partition columns alone, and what it is being tested on. */
typedef struct PartitionTest
{
	const DataType *partition_type;
	const Predicate *predicate;
	const StoredStats *stats;
	Bytes partition;
	HashMap *verdicts; /* a partition recurs in many manifests */
} PartitionTest;

static void *
decode_list(InputFile *file)
{
	return manifest_list_read(file);
}

static void *
decode_manifest(InputFile *file)
{
	return manifest_read(file);
}

static void *
decode_index(InputFile *file)
{
	return index_manifest_read(file);
}

void
require_file_name(const char *name)
{
	require_intact(!strchr(name, '/'), "file name \"%s\" contains a slash", name);
	require_intact(name[strspn(name, ".")] != '\0', "invalid file name \"%s\"", name);
}

const char *
version_manifest_uri(const TableVersion *version, ManifestRef ref)
{
	require_file_name(ref.name);
	return string_format("%s/manifest/%s", version->table->dir.root, ref.name);
}

static const void **
load_all(const TableVersion *version, const ManifestRef *refs, int count, Decoder decode)
{
	CachedFile *files = mem_new_array(CachedFile, count);

	for (int i = 0; i < count; i++)
		files[i] = (CachedFile){version_manifest_uri(version, refs[i]), refs[i].size};
	return metadata_cache_load(version->table->dir.io, version->context.cache_scope, files, count,
							   decode);
}

const ManifestList *
version_manifest_list(const TableVersion *version, ManifestRef list)
{
	return load_all(version, &list, 1, decode_list)[0];
}

const IndexManifest *
version_index_manifest(const TableVersion *version)
{
	if (!version->snapshot || !version->snapshot->index_manifest.name)
		return NULL;
	return load_all(version, &version->snapshot->index_manifest, 1, decode_index)[0];
}

DataFileList
version_manifest_records(const TableVersion *version, ManifestRef manifest)
{
	const Manifest *loaded = load_all(version, &manifest, 1, decode_manifest)[0];
	DataFileList records = {0};

	for (int i = 0; i < loaded->npartitions; i++)
	{
		for (int j = 0; j < loaded->partitions[i].nfiles; j++)
			*array_push(records.items, records.count) = loaded->partitions[i].files[j];
	}
	return records;
}

static ColumnStats
stats_of_manifest(void *arg, int column)
{
	const PartitionTest *test = arg;

	return stored_stats_get(test->stats, column, test->partition_type->fields[column].type,
							UNKNOWN_COUNT);
}

static ColumnStats
stats_of_partition(void *arg, int column)
{
	const PartitionTest *test = arg;
	const DataType *type = test->partition_type->fields[column].type;

	return column_stats_of_constant(binary_row_get(test->partition, column, type), 1);
}

static bool
partition_may_match(PartitionTest *test, Bytes partition)
{
	static bool verdicts[] = {false, true};

	if (!test->predicate)
		return true;

	void **verdict = hash_map_slot(test->verdicts, partition);

	test->partition = partition;
	if (!*verdict)
		*verdict = &verdicts[predicate_may_match(test->predicate, stats_of_partition, test)];
	return *(const bool *) *verdict;
}

static PartitionTest
partition_test(const TableSchema *schema, const DataType *row_type, const Predicate *predicate)
{
	PartitionTest test = {.partition_type = schema->partition_type, .verdicts = hash_map_create()};

	if (predicate)
		test.predicate =
			predicate_relocate(predicate, type_positions(row_type, test.partition_type));
	return test;
}

typedef struct PartitionList
{
	const ManifestPartition **items;
	int count;
} PartitionList;

/* The records of the manifest lists, in order, less those of partitions that fail the test. */
static PartitionList
read_records(const TableVersion *version, const ManifestRef *lists, int nlists, PartitionTest *test)
{
	const void **loaded = load_all(version, lists, nlists, decode_list);
	PartitionList partitions = {0};
	ManifestRef *refs = NULL;
	int nrefs = 0;

	for (int i = 0; i < nlists; i++)
	{
		const ManifestList *list = loaded[i];

		for (int j = 0; j < list->count; j++)
		{
			test->stats = &list->items[j].partition_stats;
			if (predicate_may_match(test->predicate, stats_of_manifest, test))
				*array_push(refs, nrefs) = list->items[j].file;
		}
	}

	loaded = load_all(version, refs, nrefs, decode_manifest);
	for (int i = 0; i < nrefs; i++)
	{
		const Manifest *manifest = loaded[i];

		check_interrupts();
		for (int j = 0; j < manifest->npartitions; j++)
		{
			if (partition_may_match(test, manifest->partitions[j].partition))
				*array_push(partitions.items, partitions.count) = &manifest->partitions[j];
		}
	}
	return partitions;
}

static void
append_sized(ByteBuffer *key, Bytes bytes)
{
	buffer_append(key, bytes_of(&bytes.length, sizeof(bytes.length)));
	buffer_append(key, bytes);
}

static Bytes
identify_bucket(ByteBuffer *key, Bytes partition, int32_t bucket)
{
	key->length = 0;
	append_sized(key, partition);
	buffer_append(key, bytes_of(&bucket, sizeof(bucket)));
	return buffer_bytes(key);
}

Bytes
bucket_identity(Bytes partition, int32_t bucket)
{
	ByteBuffer key = buffer_create(sizeof(partition.length) + partition.length + sizeof(bucket));

	return identify_bucket(&key, partition, bucket);
}

Bytes
data_file_id(const DataFile *file)
{
	ByteBuffer key = {0};

	identify_bucket(&key, file->partition, file->bucket);
	buffer_append_string(&key, file->name);
	return buffer_bytes(&key);
}

/* The name is not enough: compaction moves a file to another level by deleting and adding it. */
Bytes
data_file_identity(ByteBuffer *key, const DataFile *file)
{
	identify_bucket(key, file->partition, file->bucket);
	buffer_append(key, bytes_of(&file->level, sizeof(file->level)));
	append_sized(key, bytes_of_string(file->name));
	append_sized(key, file->embedded_index);
	append_sized(key, bytes_of_string(file->external_path ? file->external_path : ""));
	for (int i = 0; i < file->extra_files.count; i++)
		append_sized(key, bytes_of_string(file->extra_files.items[i]));
	return buffer_bytes(key);
}

/* The identities of the files that the records delete, or NULL if there are none. */
static HashMap *
find_deleted(PartitionList partitions)
{
	HashMap *deleted = NULL;
	ByteBuffer key = {0};

	for (int i = 0; i < partitions.count; i++)
	{
		check_interrupts();
		for (int j = 0; j < partitions.items[i]->nfiles; j++)
		{
			DataFile *file = partitions.items[i]->files[j];

			if (!file->is_deletion)
				continue;
			if (!deleted)
				deleted = hash_map_create();
			*hash_map_slot(deleted, data_file_identity(&key, file)) = file;
		}
	}
	return deleted;
}

/*
 * Up to Paimon 0.5, a table without a primary key could be a merge tree that
 * counts the copies of each row.  Only its files tell: that mode was once the
 * default, and later releases ignore the option.
 */
static void
require_no_keys(const DataFile *file)
{
	if (binary_row_stated_arity(file->min_key) > 0)
		fail_with(
			FAIL_UNSUPPORTED,
			string_format("Data file \"%s\" has keys, as Paimon up to 0.5 wrote them.", file->name),
			"Copy its rows to a new table with the release that wrote it.",
			"table option \"write-mode\" = \"change-log\" is not supported without a primary key");
}

/* Groups the files that the records add, but for those in the set, which may be NULL. */
static BucketList
group_additions(const TableSchema *schema, PartitionList partitions, const HashMap *deleted)
{
	HashMap *by_identity = hash_map_create();
	BucketList buckets = {0};
	ByteBuffer key = {0};

	for (int i = 0; i < partitions.count; i++)
	{
		BucketFiles *bucket = NULL; /* of the previous file, and often of the next */

		check_interrupts();
		for (int j = 0; j < partitions.items[i]->nfiles; j++)
		{
			const DataFile *file = partitions.items[i]->files[j];

			if (file->is_deletion ||
				(deleted && hash_map_get(deleted, data_file_identity(&key, file))))
				continue;

			/* A read would pass over such a file, or not merge it. */
			require_intact((file->bucket >= 0 || file->bucket == BUCKET_POSTPONED) &&
							   file->level >= 0,
						   "data file \"%s\" has a negative bucket or level", file->name);
			if (schema_has_primary_key(schema))
				file = data_file_with_usable_keys(file, schema->key_type);
			else
				require_no_keys(file);
			if (!bucket || bucket->bucket != file->bucket)
				bucket =
					hash_map_get(by_identity, identify_bucket(&key, file->partition, file->bucket));
			if (!bucket)
			{
				bucket = mem_new(BucketFiles);
				*hash_map_slot(by_identity, buffer_bytes(&key)) = bucket;
				bucket->partition = file->partition;
				bucket->bucket = file->bucket;
				*array_push(buckets.items, buckets.count) = bucket;
			}
			*array_push(bucket->files, bucket->nfiles) = file;
		}
	}
	return buckets;
}

static void
add_pending_records(const TableVersion *version, PartitionTest *test, PartitionList *partitions)
{
	for (int i = 0; i < version->pending.count; i++)
	{
		ManifestPartition record = {version->pending.items[i]->partition,
									(DataFile **) &version->pending.items[i], 1};

		test->partition = record.partition;
		if (predicate_may_match(test->predicate, stats_of_partition, test))
			*array_push(partitions->items, partitions->count) = mem_copy(&record, sizeof(record));
	}
}

DataFileList
version_remaining_files(const TableVersion *version, DataFileList files)
{
	DataFileList left = {0};

	if (!version->removed)
		return files;
	for (int i = 0; i < files.count; i++)
	{
		const RemovedRows *removed = hash_map_get(version->removed, data_file_id(files.items[i]));

		check_interrupts_at(i);
		if (!removed || !removed->is_whole)
			*array_push(left.items, left.count) = files.items[i];
	}
	return left;
}

static BucketList
without_removed_files(const TableVersion *version, BucketList buckets)
{
	BucketList left = {0};

	for (int i = 0; i < buckets.count; i++)
	{
		BucketFiles *bucket = buckets.items[i];
		DataFileList files =
			version_remaining_files(version, (DataFileList){bucket->files, bucket->nfiles});

		bucket->files = files.items;
		bucket->nfiles = files.count;
		if (files.count > 0)
			*array_push(left.items, left.count) = bucket;
	}
	return left;
}

BucketList
version_live_files(const TableVersion *version, const DataType *row_type,
				   const Predicate *predicate)
{
	PartitionTest test = partition_test(version->schema, row_type, predicate);
	PartitionList partitions = {0};

	if (version->snapshot)
	{
		ManifestRef lists[] = {version->snapshot->base_list, version->snapshot->delta_list};

		partitions = read_records(version, lists, COUNT_OF(lists), &test);
	}
	add_pending_records(version, &test, &partitions);

	BucketList live = group_additions(version->schema, partitions, find_deleted(partitions));

	return version->removed ? without_removed_files(version, live) : live;
}

const DeletionRef *
deletions_with_pending(const DeletionRef *stored, const RemovedRows *removed)
{
	DeletionRef both = stored ? *stored : (DeletionRef){0};

	both.pending = removed->vector;
	if (both.cardinality < 0 ||
		__builtin_add_overflow(both.cardinality, removed->count, &both.cardinality))
		both.cardinality = NOT_RECORDED;
	return mem_copy(&both, sizeof(both));
}

const DeletionRef *
version_deletions(const TableVersion *version, const IndexManifest *index, const DataFile *file)
{
	const DeletionRef *stored = index ? index_manifest_find(index, file) : NULL;
	const RemovedRows *removed =
		version->removed ? hash_map_get(version->removed, data_file_id(file)) : NULL;

	return removed ? deletions_with_pending(stored, removed) : stored;
}

BucketList
version_added_files(const TableVersion *version, const ManifestRef *lists, int nlists)
{
	PartitionList partitions = read_records(version, lists, nlists, &(PartitionTest){0});

	return group_additions(version->schema, partitions, find_deleted(partitions));
}

BucketList
version_committed_files(const TableVersion *version)
{
	if (!version->snapshot)
		return (BucketList){0};

	ManifestRef lists[] = {version->snapshot->base_list, version->snapshot->delta_list};

	return version_added_files(version, lists, COUNT_OF(lists));
}

BucketList
version_deleted_files(const TableVersion *version, ManifestRef list)
{
	PartitionList partitions = read_records(version, &list, 1, &(PartitionTest){0});

	/* Each deletion is turned into the addition that it undoes. */
	for (int i = 0; i < partitions.count; i++)
	{
		const ManifestPartition *records = partitions.items[i];
		ManifestPartition *undone = mem_new(ManifestPartition);

		undone->partition = records->partition;
		for (int j = 0; j < records->nfiles; j++)
		{
			if (!records->files[j]->is_deletion)
				continue;

			DataFile *file = mem_copy(records->files[j], sizeof(DataFile));

			file->is_deletion = false;
			*array_push(undone->files, undone->nfiles) = file;
		}
		partitions.items[i] = undone;
	}
	return group_additions(version->schema, partitions, NULL);
}
