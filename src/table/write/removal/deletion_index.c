/*
 * deletion_index.c
 *	  Changing a table's deletion vectors, by writing new index files.
 *
 * An index file holds the vectors of several data files, so changing one means
 * copying the others.  Java expects a single index file for each bucket, but a
 * table without buckets may have any number in a partition.
 */
#include "table/write/removal/deletion_index.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/random.h"
#include "spec/deletion_vector.h"
#include "table/live_files.h"

#define INDEX_FILE_VERSION 1
#define DEFAULT_TARGET_SIZE (2 * MIB)
#define MAX_PREFETCHED_SIZE (64 * MIB)

typedef struct VectorChange
{
	const char *data_file;
	const Roaring *added; /* NULL if the vector is retired */
	bool is_written;
} VectorChange;

typedef struct ChangedBucket
{
	Bytes partition;
	int32_t bucket;
	VectorChange **changes;
	int nchanges;
	HashMap *by_data_file;
	IndexFileList stored;
} ChangedBucket;

struct DeletionIndex
{
	const TableVersion *version;
	const IndexManifest *stored; /* may be NULL */
	Arena *arena;
	ChangedBucket **buckets;
	int nbuckets;
	HashMap *by_identity;
};

/* The new index files of one bucket. */
typedef struct IndexWriter
{
	const TableVersion *version;
	const ChangedBucket *bucket;
	ChangeSet *changes;
	Leftovers *leftovers;
	Arena *arena; /* for their records */
	bool is_wide;
	bool is_single; /* the bucket may have only one */
	int64_t target_size;

	IndexFile *record; /* of the one being written, or NULL */
	Arena *file_arena;
	OutputFile *output;
} IndexWriter;

DeletionIndex *
deletion_index_begin(const TableVersion *version)
{
	DeletionIndex *index = mem_new(DeletionIndex);

	*index = (DeletionIndex){version, version_index_manifest(version), arena_current(),
							 .by_identity = hash_map_create()};
	return index;
}

void
deletion_index_add(DeletionIndex *index, const DataFile *file, const Roaring *rows)
{
	Arena *caller = arena_switch(index->arena);
	void **slot = hash_map_slot(index->by_identity, bucket_identity(file->partition, file->bucket));
	ChangedBucket *bucket = *slot;
	VectorChange *change = mem_new(VectorChange);

	if (!bucket)
	{
		*slot = *array_push(index->buckets, index->nbuckets) = bucket = mem_new(ChangedBucket);
		*bucket = (ChangedBucket){file->partition, file->bucket, .by_data_file = hash_map_create()};
	}
	*change = (VectorChange){file->name, rows, false};
	*array_push(bucket->changes, bucket->nchanges) = change;
	*hash_map_slot(bucket->by_data_file, bytes_of_string(file->name)) = change;
	arena_switch(caller);
}

void
deletion_index_forget(DeletionIndex *index, const DataFile *file)
{
	if (index->stored && index_manifest_find(index->stored, file))
		deletion_index_add(index, file, NULL);
}

static void
start_file(IndexWriter *writer)
{
	static const uint8_t header[] = {INDEX_FILE_VERSION};
	Arena *caller = arena_switch(writer->arena);

	writer->record = mem_new(IndexFile);
	*writer->record = (IndexFile){
		.partition = writer->bucket->partition,
		.bucket = writer->bucket->bucket,
		.type = DELETION_VECTOR_INDEX,
		.name = string_format("index-%s-0", random_uuid()),
		.size = sizeof(header),
	};
	arena_switch(writer->file_arena = arena_create("paimon index file"));

	const char *uri = index_file_uri(writer->version, writer->record);

	leftovers_add(writer->leftovers, uri);
	writer->output = file_create(writer->version->table->dir.io, uri, WRITE_UNIQUE);
	file_write(writer->output, bytes_of(header, sizeof(header)));
	arena_switch(caller);
}

static void
finish_file(IndexWriter *writer)
{
	IndexFileList *added = &writer->changes->added_indexes;

	if (!writer->record)
		return;
	if (!file_finish(writer->output))
		fail(FAIL_EXISTS, "index file \"%s\" already exists", writer->record->name);

	Arena *caller = arena_switch(writer->arena);

	writer->record->row_count = writer->record->nranges;
	*array_push(added->items, added->count) = writer->record;
	writer->record = NULL;
	arena_switch(caller);
	arena_delete(writer->file_arena);
}

/* The union of the two, in its smallest form.  Either may be NULL. */
static void
write_vector(IndexWriter *writer, const char *data_file, const Roaring *stored,
			 const Roaring *added)
{
	Roaring rows = added ? roaring_union(stored ? stored : &(Roaring){0}, added) : *stored;
	ByteBuffer bytes = {0};
	ByteRange range = deletion_vector_write(&bytes, &rows, writer->is_wide);

	if (rows.count == 0)
		return;
	if (!writer->record)
		start_file(writer);
	range.offset = writer->record->size;
	writer->record->size += (int64_t) bytes.length;
	if (writer->record->size > INT32_MAX)
		fail(FAIL_LIMIT, "the deletion vectors of a bucket do not fit in one index file");
	file_write(writer->output, buffer_bytes(&bytes));

	Arena *caller = arena_switch(writer->arena);

	*array_push(writer->record->ranges, writer->record->nranges) =
		(DeletionRange){data_file, range, roaring_cardinality(&rows)};
	arena_switch(caller);
	if (!writer->is_single && writer->record->size > writer->target_size)
		finish_file(writer);
}

static VectorChange *
change_of(const ChangedBucket *bucket, const DeletionRange *vector)
{
	return hash_map_get(bucket->by_data_file, bytes_of_string(vector->data_file));
}

static bool
is_touched(const ChangedBucket *bucket, const IndexFile *file)
{
	for (int i = 0; i < file->nranges; i++)
	{
		if (change_of(bucket, &file->ranges[i]))
			return true;
	}
	return false;
}

static void
carry_vectors_forward(IndexWriter *writer, const IndexFile *file)
{
	Arena *caller = arena_switch(arena_create("paimon stored vectors"));
	InputFile *input = NULL; /* nothing is read if every vector is retired */

	for (int i = 0; i < file->nranges; i++)
	{
		VectorChange *change = change_of(writer->bucket, &file->ranges[i]);

		check_interrupts();
		if (change && !change->added)
			continue;
		if (!input)
		{
			input = file_open(writer->version->table->dir.io, index_file_uri(writer->version, file),
							  file->size);
			if (input->size <= MAX_PREFETCHED_SIZE)
				file_prefetch(input, &(ByteRange){0, input->size}, 1);
		}

		Arena *outer = arena_switch(arena_create("paimon deletion vector"));

		write_vector(writer, file->ranges[i].data_file,
					 deletion_vector_positions(deletion_vector_read(input, file->ranges[i].range)),
					 change ? change->added : NULL);
		if (change)
			change->is_written = true;
		arena_delete(arena_switch(outer));
	}
	arena_delete(arena_switch(caller));
}

static void
write_bucket(IndexWriter *writer)
{
	const ChangedBucket *bucket = writer->bucket;
	IndexFileList *removed = &writer->changes->removed_indexes;

	for (int i = 0; i < bucket->stored.count; i++)
	{
		if (!writer->is_single && !is_touched(bucket, bucket->stored.items[i]))
			continue;
		carry_vectors_forward(writer, bucket->stored.items[i]);
		*array_push(removed->items, removed->count) = bucket->stored.items[i];
	}
	for (int i = 0; i < bucket->nchanges; i++)
	{
		const VectorChange *change = bucket->changes[i];

		check_interrupts();
		if (!change->added || change->is_written)
			continue;

		Arena *caller = arena_switch(arena_create("paimon deletion vector"));

		write_vector(writer, change->data_file, NULL, change->added);
		arena_delete(arena_switch(caller));
	}
	finish_file(writer);
}

void
deletion_index_write(DeletionIndex *index, ChangeSet *changes, Leftovers *leftovers)
{
	const TableSchema *schema = index->version->schema;
	IndexFileList stored = index_manifest_files(index->stored);
	IndexWriter writer = {
		.version = index->version,
		.changes = changes,
		.leftovers = leftovers,
		.arena = arena_current(),
		.is_wide = properties_get_boolean(&schema->options, "deletion-vectors.bitmap64", false),
		.is_single = schema_has_primary_key(schema) ||
					 properties_get_integer(&schema->options, "bucket", BUCKET_UNASSIGNED) > 0,
		.target_size = properties_get_size(
			&schema->options, "deletion-vector.index-file.target-size", DEFAULT_TARGET_SIZE),
	};

	for (int i = 0; i < stored.count && index->nbuckets > 0; i++)
	{
		const IndexFile *file = stored.items[i];
		ChangedBucket *bucket =
			hash_map_get(index->by_identity, bucket_identity(file->partition, file->bucket));

		check_interrupts_at(i);
		if (bucket && string_equal(file->type, DELETION_VECTOR_INDEX))
			*array_push(bucket->stored.items, bucket->stored.count) = file;
	}
	for (int i = 0; i < index->nbuckets; i++)
	{
		writer.bucket = index->buckets[i];
		write_bucket(&writer);
	}
}
