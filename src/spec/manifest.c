/*
 * manifest.c
 *	  Decoding of manifest lists, manifests and index manifests.
 *
 * All three are Avro or ORC files, read by field name through the ordinary
 * batch readers, so a field that an older writer lacked is NULL.
 */
#include "spec/manifest.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "format/format.h"
#include "spec/binary_row.h"
#include "spec/manifest_types.h"

struct IndexManifest
{
	HashMap *deletions; /* of DeletionRef, by deletion_key() */
};

/* Runs in the result's arena, on a record that it may not keep. */
typedef void (*RecordHandler)(void *state, const Value *record);

static Value
required(Value value)
{
	require_intact(!value.is_null, "a manifest record lacks a required field");
	return value;
}

static int64_t
take_integer(Value value)
{
	return (int64_t) required(value).integer;
}

static int64_t
take_count(Value value)
{
	int64_t count = take_integer(value);

	require_intact(count >= 0, "a manifest record has a negative size or count");
	return count;
}

static int64_t
take_optional(Value value)
{
	return value.is_null ? NOT_RECORDED : (int64_t) value.integer;
}

static Bytes
take_bytes(Value value)
{
	return value.is_null || value.bytes.length == 0 ? bytes_of("", 0) : bytes_copy(value.bytes);
}

static const char *
take_string(Value value)
{
	return value.is_null ? NULL : string_of_bytes(value.bytes);
}

static StringList
take_strings(Value array)
{
	StringList strings = {0};

	for (int i = 0; !array.is_null && i < array.count; i++)
		string_list_add(&strings, take_string(required(array.items[i])));
	return strings;
}

static const StringList *
take_optional_strings(Value array)
{
	StringList strings = take_strings(array);

	return array.is_null ? NULL : mem_copy(&strings, sizeof(strings));
}

static StoredStats
take_stats(Value record)
{
	const Value *fields = required(record).items;
	Value counts = fields[STATS_NULL_COUNTS];
	StoredStats stats = {
		.min_values = take_bytes(fields[STATS_MIN_VALUES]),
		.max_values = take_bytes(fields[STATS_MAX_VALUES]),
	};

	if (!counts.is_null && counts.count > 0)
	{
		int64_t *null_counts = mem_new_array(int64_t, counts.count);

		for (int i = 0; i < counts.count; i++)
			null_counts[i] = GREATER(take_optional(counts.items[i]), UNKNOWN_COUNT);
		stats.null_counts = null_counts;
		stats.nnull_counts = counts.count;
	}
	return stats;
}

static bool
take_is_deletion(Value kind)
{
	require_intact(take_integer(kind) == 0 || take_integer(kind) == 1,
				   "a manifest record is neither an addition nor a deletion");
	return kind.integer == 1;
}

static void
read_records(InputFile *file, const DataType *(*record_type)(void), int version,
			 RecordHandler handle, void *state)
{
	Arena *scratch = arena_create("paimon manifest decoding");
	Arena *result = arena_switch(scratch);
	ErrorScope scope;

	error_scope_enter(&scope, "Paimon manifest", file->uri);

	ReadRequest request = {.row_type = record_type()};
	BatchReader *reader = format_for_contents(file)->open(file, &request);
	Value *record = mem_new_array(Value, request.row_type->nfields);

	while (batch_next(reader))
	{
		for (int row = 0; row < reader->nrows; row++)
		{
			arena_switch(reader->batch_arena);
			for (int i = 0; i < request.row_type->nfields; i++)
				record[i] = vector_get(batch_column(reader, i), row);
			if (take_integer(record[RECORD_VERSION]) != version)
				fail(FAIL_UNSUPPORTED, "manifest _VERSION %d is not supported",
					 (int) record[RECORD_VERSION].integer);
			arena_switch(result);
			handle(state, record);
		}
	}
	error_scope_leave(&scope);
	arena_switch(result);
	arena_delete(scratch);
}

static void
add_manifest_meta(void *state, const Value *record)
{
	ManifestList *list = state;

	*array_push(list->items, list->count) = (ManifestMeta){
		.file = {take_string(required(record[LIST_FILE_NAME])), take_count(record[LIST_FILE_SIZE])},
		.added_files = take_count(record[LIST_ADDED_FILES]),
		.deleted_files = take_count(record[LIST_DELETED_FILES]),
		.partition_stats = take_stats(record[LIST_PARTITION_STATS]),
		.schema_id = take_integer(record[LIST_SCHEMA_ID]),
		.min_bucket = take_optional(record[LIST_MIN_BUCKET]),
		.max_bucket = take_optional(record[LIST_MAX_BUCKET]),
		.min_level = take_optional(record[LIST_MIN_LEVEL]),
		.max_level = take_optional(record[LIST_MAX_LEVEL]),
		.min_row_id = take_optional(record[LIST_MIN_ROW_ID]),
		.max_row_id = take_optional(record[LIST_MAX_ROW_ID]),
	};
}

ManifestList *
manifest_list_read(InputFile *file)
{
	ManifestList *list = mem_new(ManifestList);

	read_records(file, manifest_list_type, MANIFEST_VERSION, add_manifest_meta, list);
	return list;
}

typedef struct ManifestBuilder
{
	Manifest *manifest;
	HashMap *partitions;
} ManifestBuilder;

static ManifestPartition *
find_partition(const ManifestBuilder *builder, Value partition)
{
	Manifest *manifest = builder->manifest;
	void **slot = hash_map_slot(builder->partitions, required(partition).bytes);

	if (!*slot)
	{
		ManifestPartition *added = mem_new(ManifestPartition);

		added->partition = take_bytes(partition);
		*array_push(manifest->partitions, manifest->npartitions) = added;
		*slot = added;
	}
	return *slot;
}

static void
add_data_file(void *state, const Value *record)
{
	ManifestPartition *partition = find_partition(state, record[ENTRY_PARTITION]);
	const Value *meta = required(record[ENTRY_FILE]).items;
	Value created = meta[FILE_CREATION_TIME];
	DataFile file = {
		.is_deletion = take_is_deletion(record[ENTRY_KIND]),
		.partition = partition->partition,
		.bucket = (int32_t) take_integer(record[ENTRY_BUCKET]),
		.total_buckets = (int32_t) take_integer(record[ENTRY_TOTAL_BUCKETS]),
		.name = take_string(required(meta[FILE_NAME])),
		.size = take_count(meta[FILE_SIZE]),
		.row_count = take_count(meta[FILE_ROW_COUNT]),
		.min_key = take_bytes(meta[FILE_MIN_KEY]),
		.max_key = take_bytes(meta[FILE_MAX_KEY]),
		.key_stats = take_stats(meta[FILE_KEY_STATS]),
		.value_stats = take_stats(meta[FILE_VALUE_STATS]),
		.min_sequence = take_integer(meta[FILE_MIN_SEQUENCE]),
		.max_sequence = take_integer(meta[FILE_MAX_SEQUENCE]),
		.schema_id = take_integer(meta[FILE_SCHEMA_ID]),
		.level = (int32_t) take_integer(meta[FILE_LEVEL]),
		.extra_files = take_strings(meta[FILE_EXTRA_FILES]),
		.creation_millis = created.is_null ? NOT_RECORDED : floor_div(take_integer(created), 1000),
		.retraction_count = take_optional(meta[FILE_DELETE_ROW_COUNT]),
		.embedded_index = take_bytes(meta[FILE_EMBEDDED_INDEX]),
		.source = take_optional(meta[FILE_SOURCE]),
		.value_stats_columns = take_optional_strings(meta[FILE_VALUE_STATS_COLUMNS]),
		.external_path = take_string(meta[FILE_EXTERNAL_PATH]),
		.first_row_id = take_optional(meta[FILE_FIRST_ROW_ID]),
		.written_columns = take_optional_strings(meta[FILE_WRITE_COLUMNS]),
	};

	*array_push(partition->files, partition->nfiles) = mem_copy(&file, sizeof(file));
}

Manifest *
manifest_read(InputFile *file)
{
	ManifestBuilder builder = {mem_new(Manifest), hash_map_create()};

	read_records(file, manifest_entry_type, MANIFEST_VERSION, add_data_file, &builder);
	return builder.manifest;
}

static ByteBuffer
deletion_key(Bytes partition, int32_t bucket, Bytes file_name)
{
	ByteBuffer key = buffer_create(sizeof(bucket) + file_name.length + partition.length);

	buffer_append(&key, bytes_of(&bucket, sizeof(bucket)));
	buffer_append(&key, file_name);
	buffer_append(&key, partition);
	return key;
}

static void
add_index_file(void *state, const Value *record)
{
	IndexManifest *index = state;
	Value ranges = record[INDEX_DELETION_RANGES];

	if (take_is_deletion(record[INDEX_KIND]) || ranges.is_null ||
		!bytes_equal(required(record[INDEX_TYPE]).bytes, bytes_of_string("DELETION_VECTORS")))
		return;

	DeletionRef ref = {
		.index_name = take_string(required(record[INDEX_FILE_NAME])),
		.external_path = take_string(record[INDEX_EXTERNAL_PATH]),
		.index_size = take_count(record[INDEX_FILE_SIZE]),
	};

	for (int i = 0; i < ranges.count; i++)
	{
		const Value *range = required(ranges.items[i]).items;
		ByteBuffer key = deletion_key(required(record[INDEX_PARTITION]).bytes,
									  (int32_t) take_integer(record[INDEX_BUCKET]),
									  required(range[RANGE_DATA_FILE]).bytes);
		void **slot = hash_map_slot(index->deletions, buffer_bytes(&key));

		require_intact(!*slot, "data file \"%s\" has two deletion vectors",
					   take_string(range[RANGE_DATA_FILE]));
		ref.range = (ByteRange){take_count(range[RANGE_OFFSET]), take_count(range[RANGE_LENGTH])};
		ref.cardinality = take_optional(range[RANGE_CARDINALITY]);
		*slot = mem_copy(&ref, sizeof(ref));
		mem_free(key.data);
	}
}

IndexManifest *
index_manifest_read(InputFile *file)
{
	IndexManifest *index = mem_new(IndexManifest);

	index->deletions = hash_map_create();
	read_records(file, index_entry_type, INDEX_MANIFEST_VERSION, add_index_file, index);
	return index;
}

const DeletionRef *
index_manifest_find(const IndexManifest *index, const DataFile *file)
{
	ByteBuffer key = deletion_key(file->partition, file->bucket, bytes_of_string(file->name));
	const DeletionRef *ref = hash_map_get(index->deletions, buffer_bytes(&key));

	mem_free(key.data);
	return ref;
}

static Value
bound_at(Bytes row, int position, const DataType *type)
{
	if (type_is_nested(type) || row.length == 0 || position >= binary_row_arity(row))
		return NULL_VALUE;
	return binary_row_get(row, position, type);
}

ColumnStats
stored_stats_get(const StoredStats *stats, int position, const DataType *type, int64_t row_count)
{
	return (ColumnStats){
		.min = bound_at(stats->min_values, position, type),
		.max = bound_at(stats->max_values, position, type),
		.null_count = position < stats->nnull_counts ? stats->null_counts[position] : UNKNOWN_COUNT,
		.row_count = row_count,
	};
}
