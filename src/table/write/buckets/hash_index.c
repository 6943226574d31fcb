/*
 * hash_index.c
 *	  The buckets of key hashes, in a table with dynamic buckets.
 */
#include "table/write/buckets/hash_index.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/random.h"
#include "spec/binary_row.h"
#include "table/write/buckets/bucket_sizes.h"
#include "table/write/buckets/hash_store.h"

#define MAX_RUN_BYTES ((int64_t) MAX_RUN_HASHES * HASH_SIZE)
#define READ_AHEAD_BYTES (8 * MAX_RUN_BYTES)

/* The first and last keys of so many of a bucket's newest files are checked against its index. */
#define SAMPLED_FILES 64

/* Grouping an index costs a few scans of it, and then spares them to a loop of small statements. */
#define FEW_HASHES 32
#define UNGROUPED_LOOKUPS 4

#define COPY_HINT "Copy the rows to a new table, made with paimon.create_table_for."

typedef struct IndexBucket
{
	const char *stored_name; /* NULL if it has no index file */
	struct BucketRun *newest;
} IndexBucket;

typedef struct BucketRun
{
	HashRun hashes;
	struct BucketRun *older; /* in its bucket */

	/* These are set in a run of new hashes. */
	PartitionIndex *partition;
	int bucket;
	int level;
	struct BucketRun *earlier; /* in any bucket */
} BucketRun;

struct PartitionIndex
{
	HashIndex *owner;
	int nstored;
	int64_t small_lookups;
	IndexBucket *buckets; /* by number */
	int nbuckets;
	BucketSizes *sizes;
};

struct HashIndex
{
	const WriteLayout *layout;
	Arena *arena;
	HashStore *store;
	HashMap *partitions;
	BucketRun *last_added; /* levels never rise along the chain from here */
};

HashIndex *
hash_index_create(const WriteLayout *layout)
{
	HashIndex *index = mem_new(HashIndex);

	*index = (HashIndex){layout, arena_current(), hash_store_create(), hash_map_create(), NULL};
	return index;
}

PartitionIndex *
hash_index_find(const HashIndex *index, Bytes partition)
{
	return hash_map_get(index->partitions, partition);
}

static IndexBucket *
bucket_numbered(PartitionIndex *partition, int number)
{
	Arena *caller = arena_switch(partition->owner->arena);

	while (partition->nbuckets <= number)
		array_push(partition->buckets, partition->nbuckets);
	arena_switch(caller);
	return &partition->buckets[number];
}

static BucketRun *
add_run(PartitionIndex *partition, int number, Bytes hashes)
{
	IndexBucket *bucket = bucket_numbered(partition, number);
	Arena *caller = arena_switch(partition->owner->arena);
	BucketRun run = {.hashes = hash_store_add(partition->owner->store, hashes),
					 .older = bucket->newest};

	bucket->newest = mem_copy(&run, sizeof(run));
	arena_switch(caller);
	return bucket->newest;
}

static void
load_file(PartitionIndex *partition, const TableVersion *version, const IndexFile *file)
{
	require_intact(file->bucket >= 0 && file->bucket <= MAX_DYNAMIC_BUCKET && file->size >= 0 &&
					   file->size % HASH_SIZE == 0 &&
					   !bucket_numbered(partition, file->bucket)->stored_name,
				   "hash index \"%s\" has an invalid size or bucket", file->name);

	Arena *caller = arena_switch(partition->owner->arena);

	partition->buckets[file->bucket].stored_name = string_copy(file->name);
	partition->nstored++;
	arena_switch(caller);
	arena_switch(arena_create("paimon hash index file"));

	InputFile *input = file_open(version->table->dir.io, index_file_uri(version, file), file->size);
	uint8_t *window = mem_alloc(LESSER(file->size, MAX_RUN_BYTES));

	for (int64_t done = 0; done < file->size; done += MAX_RUN_BYTES)
	{
		int64_t length = LESSER(file->size - done, MAX_RUN_BYTES);

		check_interrupts();
		if (done % READ_AHEAD_BYTES == 0)
		{
			file_discard(input, done);
			file_prefetch(input, &(ByteRange){done, LESSER(file->size - done, READ_AHEAD_BYTES)},
						  1);
		}
		file_read_into(input, done, length, window);
		add_run(partition, file->bucket, bytes_of(window, length));
	}
	bucket_sizes_add(partition->sizes, file->bucket, file->size / HASH_SIZE);
	arena_delete(arena_switch(caller));
}

static void
match_hashes(const PartitionIndex *partition, HashProbe *probe, Bytes stored, int bucket)
{
	int other = hash_probe_match(probe, stored, bucket);

	check_interrupts();
	if (other != NO_BUCKET)
		fail_with(FAIL_UNSUPPORTED,
				  string_format("The indexes of buckets %d and %d both have its hash, as happens "
								"when two jobs assign buckets at once.",
								other, bucket),
				  COPY_HINT, "cannot change Paimon table \"%s\", which has a key in two buckets",
				  version_label(partition->owner->layout->version));
}

static HashProbe *
look_up(PartitionIndex *partition, const uint32_t *hashes, int count)
{
	HashStore *store = partition->owner->store;
	HashProbe *probe = hash_probe_create(hashes, count);
	bool reads_groups = count <= FEW_HASHES && ++partition->small_lookups > UNGROUPED_LOOKUPS;

	for (int number = 0; number < partition->nbuckets; number++)
	{
		for (BucketRun *run = partition->buckets[number].newest; run; run = run->older)
		{
			if (!reads_groups)
				match_hashes(partition, probe, hash_store_read(store, run->hashes), number);
			for (int i = 0; reads_groups && i < count; i++)
				match_hashes(partition, probe,
							 hash_store_read_group(store, &run->hashes, hashes[i] >> 24), number);
		}
	}
	return probe;
}

void
fail_incomplete_index(const TableVersion *version, const char *detail)
{
	fail_with(FAIL_UNSUPPORTED,
			  string_format("%s A writer kept no index, or two jobs assigned buckets at once, so a "
							"change might not replace its row.",
							detail),
			  COPY_HINT, "cannot change Paimon table \"%s\", whose hash index is incomplete",
			  version_label(version));
}

/* A writer that kept no index, or overwrote another's, leaves whole files out of it. */
static void
require_keys_indexed(PartitionIndex *partition, const PartitionContents *contents)
{
	const DataType *key_type = contents->version->schema->key_type;
	DataFileList sample = {0};

	for (int i = 0; i < contents->buckets.count; i++)
	{
		const BucketFiles *bucket = contents->buckets.items[i];

		for (int j = GREATER(bucket->nfiles - SAMPLED_FILES, 0); j < bucket->nfiles; j++)
			*array_push(sample.items, sample.count) = bucket->files[j];
	}

	uint32_t *hashes = mem_new_array(uint32_t, 2 * (size_t) sample.count);

	for (int i = 0; i < 2 * sample.count; i++)
	{
		const DataFile *file = sample.items[i / 2];

		hashes[i] = hash_of_key(
			key_type, binary_row_decode(i % 2 ? file->max_key : file->min_key, key_type).items);
	}

	const HashProbe *probe = look_up(partition, hashes, 2 * sample.count);

	for (int i = 0; i < 2 * sample.count; i++)
	{
		const DataFile *file = sample.items[i / 2];

		if (*hash_probe_bucket(probe, i) != file->bucket)
			fail_incomplete_index(
				contents->version,
				string_format("The index of bucket %d lacks a key of file \"%s\".", file->bucket,
							  file->name));
	}
}

PartitionIndex *
hash_index_load(HashIndex *index, const PartitionContents *contents)
{
	Arena *caller = arena_switch(index->arena);
	PartitionIndex *partition = mem_new(PartitionIndex);

	partition->owner = index;
	partition->sizes = bucket_sizes_create(index->layout->version->schema);
	arena_switch(caller);
	for (int i = 0; i < contents->hash_indexes.count; i++)
		load_file(partition, contents->version, contents->hash_indexes.items[i]);

	arena_switch(arena_create("paimon index check"));
	require_keys_indexed(partition, contents);
	arena_delete(arena_switch(caller));
	*hash_map_slot(index->partitions, contents->partition) = partition;
	return partition;
}

bool
partition_index_is_current(const PartitionIndex *partition, const PartitionContents *contents)
{
	for (int i = 0; i < contents->hash_indexes.count; i++)
	{
		const IndexFile *file = contents->hash_indexes.items[i];

		if (file->bucket < 0 || file->bucket >= partition->nbuckets ||
			!string_equal(partition->buckets[file->bucket].stored_name, file->name))
			return false;
	}
	return contents->hash_indexes.count == partition->nstored;
}

static void
keep_new_hashes(PartitionIndex *partition, int number, int level, Bytes hashes)
{
	HashIndex *index = partition->owner;

	for (size_t done = 0; done < hashes.length; done += MAX_RUN_BYTES)
	{
		BucketRun *run = add_run(
			partition, number,
			bytes_of(hashes.data + done, LESSER(hashes.length - done, (size_t) MAX_RUN_BYTES)));

		run->partition = partition;
		run->bucket = number;
		run->level = level;
		run->earlier = index->last_added;
		index->last_added = run;
	}
}

void
partition_index_assign(PartitionIndex *partition, int level, const uint32_t *hashes, int count,
					   int32_t *buckets)
{
	Arena *caller = arena_switch(arena_create("paimon hash lookup"));
	const HashProbe *probe = look_up(partition, hashes, count);
	ByteBuffer *added = NULL; /* by bucket */
	int nadded = 0;

	for (int i = 0; i < count; i++)
	{
		int32_t *bucket = hash_probe_bucket(probe, i);

		check_interrupts_at(i);
		if (i + PROBE_LOOKAHEAD < count)
			__builtin_prefetch(hash_probe_bucket(probe, i + PROBE_LOOKAHEAD));
		if (*bucket == NO_BUCKET && buckets[i] == KNOWN_BUCKET)
			continue;
		if (*bucket == NO_BUCKET)
		{
			*bucket = buckets[i] != NO_BUCKET ? buckets[i]
											  : bucket_sizes_choose(partition->sizes, hashes[i]);
			bucket_sizes_add(partition->sizes, *bucket, 1);
			while (nadded <= *bucket)
				array_push(added, nadded);
			store_be32(buffer_extend(&added[*bucket], HASH_SIZE), hashes[i]);
		}
		buckets[i] = *bucket;
	}
	for (int number = 0; number < nadded; number++)
		keep_new_hashes(partition, number, level, buffer_bytes(&added[number]));
	arena_delete(arena_switch(caller));
}

static const IndexFile *
write_file(const PartitionIndex *partition, const PartitionContents *contents, int number,
		   Leftovers *leftovers)
{
	const TableVersion *version = contents->version;
	IndexFile file = {
		.partition = contents->partition,
		.bucket = number,
		.type = HASH_INDEX,
		.name = string_format("index-%s-0", random_uuid()),
	};
	Arena *caller = arena_switch(arena_create("paimon hash index file"));
	const char *uri = index_file_uri(version, &file);

	leftovers_add(leftovers, uri);

	OutputFile *output = file_create(version->table->dir.io, uri, WRITE_UNIQUE);

	for (const BucketRun *run = partition->buckets[number].newest; run; run = run->older)
	{
		check_interrupts();
		file_write(output, hash_store_read(partition->owner->store, run->hashes));
		file.row_count += run->hashes.count;
	}
	file_finish(output);
	file.size = file.row_count * HASH_SIZE;
	arena_delete(arena_switch(caller));
	return mem_copy(&file, sizeof(file));
}

static bool
has_new_hashes(const IndexBucket *bucket)
{
	return bucket->newest && bucket->newest->partition;
}

void
partition_index_write(const PartitionIndex *partition, const PartitionContents *contents,
					  ChangeSet *changes, Leftovers *leftovers)
{
	for (int i = 0; i < contents->hash_indexes.count; i++)
	{
		const IndexFile *file = contents->hash_indexes.items[i];

		if (has_new_hashes(&partition->buckets[file->bucket]))
			*array_push(changes->removed_indexes.items, changes->removed_indexes.count) = file;
	}
	for (int number = 0; number < partition->nbuckets; number++)
	{
		if (!has_new_hashes(&partition->buckets[number]))
			continue;

		const IndexFile *file = write_file(partition, contents, number, leftovers);

		*array_push(changes->added_indexes.items, changes->added_indexes.count) = file;
	}
}

void
hash_index_end_level(HashIndex *index, int level, bool committed)
{
	for (BucketRun *run = index->last_added; run && run->level >= level; run = run->earlier)
	{
		if (committed)
			run->level = level - 1;
		else
		{
			run->partition->buckets[run->bucket].newest = run->older;
			bucket_sizes_add(run->partition->sizes, run->bucket, -run->hashes.count);
			index->last_added = run->earlier;
		}
	}
}
