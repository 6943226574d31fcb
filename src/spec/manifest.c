/*
 * manifest.c
 *	  Decoding of manifest lists and manifests.
 *
 * The results are cached, so they are packed tightly.
 */
#include "spec/manifest.h"

#include "base/error.h"
#include "base/hash_map.h"
#include "base/slab.h"
#include "format/format.h"
#include "spec/manifest_records.h"
#include "spec/manifest_types.h"
#include "spec/unknown_fields.h"

static StringList
take_strings(Slab *slab, Value array)
{
	StringList strings = {.count = array.is_null ? 0 : array.count};

	strings.items = slab_alloc(slab, strings.count * sizeof(char *));
	for (int i = 0; i < strings.count; i++)
		strings.items[i] = take_string(slab, take_required(array.items[i]));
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
		same = bytes_equal(take_required(array.items[i]).bytes, bytes_of_string(before->items[i]));
	if (same)
		return before;

	StringList names = take_strings(slab, array);

	return slab_copy(slab, &names, sizeof(names));
}

static StoredStats
take_stats(Slab *slab, Value record)
{
	const Value *fields = take_required(record).items;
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
		.file = {take_string(slab, take_required(record[LIST_FILE_NAME])),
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

	manifest_records_read(file, make_list_type, MANIFEST_VERSION, add_manifest_meta, &builder);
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
	const Value *meta = take_required(record[ENTRY_FILE]).items;
	Value created = meta[FILE_CREATION_TIME];
	DataFile file = {
		.is_deletion = take_is_deletion(record[ENTRY_KIND]),
		.bucket = (int32_t) take_integer(record[ENTRY_BUCKET]),
		.total_buckets = (int32_t) take_integer(record[ENTRY_TOTAL_BUCKETS]),
		.name = take_string(slab, take_required(meta[FILE_NAME])),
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
	add_to_partition(builder, take_required(record[ENTRY_PARTITION]).bytes,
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
	manifest_records_read(file, make_entry_type, MANIFEST_VERSION, add_data_file, &builder);

	Manifest *manifest = pack_partitions(&builder);

	arena_delete(builder.arena);
	return manifest;
}
