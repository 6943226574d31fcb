/*
 * manifest.c
 *	  Decoding of manifest lists, manifests and index manifests.
 *
 * All three are Avro or ORC files, read by field name through the ordinary
 * batch readers, so a field that an older writer lacked is NULL.  The results
 * are cached, so they are packed tightly.
 */
#include "spec/manifest.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "base/slab.h"
#include "format/format.h"
#include "spec/manifest_types.h"
#include "spec/unknown_fields.h"

struct IndexManifest
{
	HashMap *deletions; /* of DeletionRef, by deletion_key() */
};

/* Runs in a scratch arena, so that the type is no part of the result. */
typedef const DataType *(*RecordTypeMaker)(void *state);

/* Runs in the result's arena, on a record that it may not keep. */
typedef void (*RecordHandler)(void *state, Slab *slab, const Value *record);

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
take_bytes(Slab *slab, Value value)
{
	/* Most of a file's rows are the empty one, when it has no key or no statistics. */
	static const uint8_t empty_row[12] = {0};
	Bytes bytes = value.is_null ? bytes_of(empty_row, 0) : value.bytes;

	if (bytes_start_with(bytes_of(empty_row, sizeof(empty_row)), bytes))
		return bytes_of(empty_row, bytes.length);
	return bytes_of(slab_copy(slab, bytes.data, bytes.length), bytes.length);
}

static const char *
take_string(Slab *slab, Value value)
{
	if (value.is_null)
		return NULL;

	char *string = string_of_bytes(value.bytes);
	const char *packed = slab_copy(slab, string, value.bytes.length + 1);

	mem_free(string);
	return packed;
}

static StringList
take_strings(Slab *slab, Value array)
{
	StringList strings = {.count = array.is_null ? 0 : array.count};

	strings.items = slab_alloc(slab, strings.count * sizeof(char *));
	for (int i = 0; i < strings.count; i++)
		strings.items[i] = take_string(slab, required(array.items[i]));
	return strings;
}

/* One file's list of columns is usually that of the file before, which may be NULL. */
static const StringList *
take_columns(Slab *slab, Value array, const StringList *before)
{
	if (array.is_null)
		return NULL;

	bool same = before && before->count == array.count;

	for (int i = 0; same && i < array.count; i++)
		same = bytes_equal(required(array.items[i]).bytes, bytes_of_string(before->items[i]));
	if (same)
		return before;

	StringList names = take_strings(slab, array);

	return slab_copy(slab, &names, sizeof(names));
}

static StoredStats
take_stats(Slab *slab, Value record)
{
	const Value *fields = required(record).items;
	Value counts = fields[STATS_NULL_COUNTS];
	StoredStats stats = {
		.min_values = take_bytes(slab, fields[STATS_MIN_VALUES]),
		.max_values = take_bytes(slab, fields[STATS_MAX_VALUES]),
	};

	if (!counts.is_null && counts.count > 0)
	{
		int64_t *null_counts = slab_alloc(slab, counts.count * sizeof(int64_t));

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
read_records(InputFile *file, RecordTypeMaker record_type, int version, RecordHandler handle,
			 void *state)
{
	Arena *scratch = arena_create("paimon manifest decoding");
	Arena *result = arena_switch(scratch);
	ErrorScope scope;

	/* A few compressed blocks can stand for any number of records. */
	arena_set_bounded(result);
	error_scope_enter(&scope, "Paimon manifest", file->uri);

	ReadRequest request = {.row_type = record_type(state)};
	BatchReader *reader = format_for_contents(file)->open(file, &request);
	Value *record = mem_new_array(Value, request.row_type->nfields);
	Arena *record_arena = arena_create("paimon manifest record");
	Slab slab = {0};

	while (batch_next(reader))
	{
		for (int row = 0; row < reader->nrows; row++)
		{
			check_interrupts();
			arena_reset(record_arena);
			arena_switch(record_arena);
			for (int i = 0; i < request.row_type->nfields; i++)
				record[i] = vector_get(batch_column(reader, i), row);
			if (take_integer(record[RECORD_VERSION]) != version)
				fail(FAIL_UNSUPPORTED, "manifest _VERSION %d is not supported",
					 (int) record[RECORD_VERSION].integer);
			arena_switch(result);
			handle(state, &slab, record);
		}
	}
	error_scope_leave(&scope);
	arena_switch(result);
	arena_delete(scratch);
}

typedef struct ListBuilder
{
	InputFile *file;
	ManifestList *list;
	const DataType *known_type;
	const DataType *whole_type; /* NULL unless unknown fields are to be kept */
} ListBuilder;

static const DataType *
make_list_type(void *state)
{
	ListBuilder *builder = state;

	builder->known_type = manifest_list_type();
	builder->list->has_unknown_fields = file_has_unknown_fields(builder->file, builder->known_type);
	return builder->whole_type ? builder->whole_type : builder->known_type;
}

static void
add_manifest_meta(void *state, Slab *slab, const Value *record)
{
	const ListBuilder *builder = state;
	const DataType *whole_type = builder->whole_type;
	ManifestMeta *meta = array_push(builder->list->items, builder->list->count);

	*meta = (ManifestMeta){
		.file = {take_string(slab, required(record[LIST_FILE_NAME])),
				 take_count(record[LIST_FILE_SIZE])},
		.added_files = take_count(record[LIST_ADDED_FILES]),
		.deleted_files = take_count(record[LIST_DELETED_FILES]),
		.partition_stats = take_stats(slab, record[LIST_PARTITION_STATS]),
		.schema_id = take_integer(record[LIST_SCHEMA_ID]),
		.min_bucket = take_optional(record[LIST_MIN_BUCKET]),
		.max_bucket = take_optional(record[LIST_MAX_BUCKET]),
		.min_level = take_optional(record[LIST_MIN_LEVEL]),
		.max_level = take_optional(record[LIST_MAX_LEVEL]),
		.min_row_id = take_optional(record[LIST_MIN_ROW_ID]),
		.max_row_id = take_optional(record[LIST_MAX_ROW_ID]),
	};
	if (!whole_type)
		return;

	Value whole = value_of_items((Value *) record, whole_type->nfields);

	if (record_uses_unknown_fields(whole, whole_type, builder->known_type))
	{
		meta->whole_type = whole_type;
		meta->whole_record = value_copy(whole_type, whole).items;
	}
}

static ManifestList *
read_list(InputFile *file, const DataType *whole_type)
{
	ListBuilder builder = {.file = file, .list = mem_new(ManifestList), .whole_type = whole_type};

	read_records(file, make_list_type, MANIFEST_VERSION, add_manifest_meta, &builder);
	return builder.list;
}

ManifestList *
manifest_list_read(InputFile *file)
{
	return read_list(file, NULL);
}

ManifestList *
manifest_list_read_whole(InputFile *file)
{
	return read_list(
		file, row_type_widen(manifest_list_type(), format_for_contents(file)->describe(file)));
}

typedef struct ManifestBuilder
{
	Arena *arena; /* for what follows, which is not part of the result */
	HashMap *by_partition;
	ManifestPartition **partitions;
	int npartitions;
	DataFile previous;
} ManifestBuilder;

static void
add_to_partition(ManifestBuilder *builder, Bytes key, DataFile *file)
{
	Arena *caller = arena_switch(builder->arena);
	void **slot = hash_map_slot(builder->by_partition, key);
	ManifestPartition *partition = *slot;

	if (!partition)
	{
		*slot = partition = mem_new(ManifestPartition);
		partition->partition = bytes_copy(key);
		*array_push(builder->partitions, builder->npartitions) = partition;
	}
	*array_push(partition->files, partition->nfiles) = file;
	arena_switch(caller);
}

static void
add_data_file(void *state, Slab *slab, const Value *record)
{
	ManifestBuilder *builder = state;
	const Value *meta = required(record[ENTRY_FILE]).items;
	Value created = meta[FILE_CREATION_TIME];
	DataFile file = {
		.is_deletion = take_is_deletion(record[ENTRY_KIND]),
		.bucket = (int32_t) take_integer(record[ENTRY_BUCKET]),
		.total_buckets = (int32_t) take_integer(record[ENTRY_TOTAL_BUCKETS]),
		.name = take_string(slab, required(meta[FILE_NAME])),
		.size = take_count(meta[FILE_SIZE]),
		.row_count = take_count(meta[FILE_ROW_COUNT]),
		.min_key = take_bytes(slab, meta[FILE_MIN_KEY]),
		.max_key = take_bytes(slab, meta[FILE_MAX_KEY]),
		.key_stats = take_stats(slab, meta[FILE_KEY_STATS]),
		.value_stats = take_stats(slab, meta[FILE_VALUE_STATS]),
		.min_sequence = take_integer(meta[FILE_MIN_SEQUENCE]),
		.max_sequence = take_integer(meta[FILE_MAX_SEQUENCE]),
		.schema_id = take_integer(meta[FILE_SCHEMA_ID]),
		.level = (int32_t) take_integer(meta[FILE_LEVEL]),
		.extra_files = take_strings(slab, meta[FILE_EXTRA_FILES]),
		.creation_millis = created.is_null ? NOT_RECORDED : floor_div(take_integer(created), 1000),
		.retraction_count = take_optional(meta[FILE_DELETE_ROW_COUNT]),
		.embedded_index = take_bytes(slab, meta[FILE_EMBEDDED_INDEX]),
		.source = take_optional(meta[FILE_SOURCE]),
		.value_stats_columns = take_columns(slab, meta[FILE_VALUE_STATS_COLUMNS],
											builder->previous.value_stats_columns),
		.external_path = take_string(slab, meta[FILE_EXTERNAL_PATH]),
		.first_row_id = take_optional(meta[FILE_FIRST_ROW_ID]),
		.written_columns =
			take_columns(slab, meta[FILE_WRITE_COLUMNS], builder->previous.written_columns),
	};

	builder->previous = file;
	add_to_partition(builder, required(record[ENTRY_PARTITION]).bytes,
					 slab_copy(slab, &file, sizeof(file)));
}

/* Puts the partitions side by side, since every scan goes through all of them. */
static Manifest *
pack_partitions(const ManifestBuilder *builder)
{
	Manifest *manifest = mem_new(Manifest);
	Slab keys = {0};
	Slab lists = {0};

	manifest->npartitions = builder->npartitions;
	manifest->partitions = mem_new_array(ManifestPartition, builder->npartitions);
	for (int i = 0; i < builder->npartitions; i++)
	{
		ManifestPartition *partition = &manifest->partitions[i];

		*partition = *builder->partitions[i];
		partition->partition = take_bytes(&keys, value_of_bytes(partition->partition));
		partition->files =
			slab_copy(&lists, partition->files, partition->nfiles * sizeof(DataFile *));
		for (int j = 0; j < partition->nfiles; j++)
			partition->files[j]->partition = partition->partition;
	}
	return manifest;
}

static const DataType *
make_entry_type(void *state)
{
	return manifest_entry_type();
}

Manifest *
manifest_read(InputFile *file)
{
	ManifestBuilder builder = {.arena = arena_create("paimon manifest grouping")};
	Arena *result = arena_switch(builder.arena);

	builder.by_partition = hash_map_create();
	arena_switch(result);
	read_records(file, make_entry_type, MANIFEST_VERSION, add_data_file, &builder);

	Manifest *manifest = pack_partitions(&builder);

	arena_delete(builder.arena);
	return manifest;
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
add_index_file(void *state, Slab *slab, const Value *record)
{
	IndexManifest *index = state;
	Value ranges = record[INDEX_DELETION_RANGES];

	if (take_is_deletion(record[INDEX_KIND]) || ranges.is_null ||
		!bytes_equal(required(record[INDEX_TYPE]).bytes, bytes_of_string("DELETION_VECTORS")))
		return;

	DeletionRef ref = {
		.index_name = take_string(slab, required(record[INDEX_FILE_NAME])),
		.external_path = take_string(slab, record[INDEX_EXTERNAL_PATH]),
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
					   take_string(slab, range[RANGE_DATA_FILE]));
		ref.range = (ByteRange){take_count(range[RANGE_OFFSET]), take_count(range[RANGE_LENGTH])};
		ref.cardinality = take_optional(range[RANGE_CARDINALITY]);
		*slot = mem_copy(&ref, sizeof(ref));
		mem_free(key.data);
	}
}

static const DataType *
make_index_type(void *state)
{
	return index_entry_type();
}

IndexManifest *
index_manifest_read(InputFile *file)
{
	IndexManifest *index = mem_new(IndexManifest);

	index->deletions = hash_map_create();
	read_records(file, make_index_type, INDEX_MANIFEST_VERSION, add_index_file, index);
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
