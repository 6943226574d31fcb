/*
 * manifest_write.c
 *	  Writing manifests and manifest lists, in Avro.
 */
#include "spec/manifest_write.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "spec/manifest_records.h"
#include "spec/manifest_types.h"
#include "spec/unknown_fields.h"

static Value
stats_value(const StoredStats *stats)
{
	Value *counts = mem_new_array(Value, stats->nnull_counts);

	for (int i = 0; i < stats->nnull_counts; i++)
		counts[i] = stats->null_counts[i] == UNKNOWN_COUNT
						? NULL_VALUE
						: value_of_integer(stats->null_counts[i]);

	const Value fields[] = {
		[STATS_MIN_VALUES] = value_of_bytes(stats->min_values),
		[STATS_MAX_VALUES] = value_of_bytes(stats->max_values),
		[STATS_NULL_COUNTS] = value_of_items(counts, stats->nnull_counts),
	};

	return RECORD_OF(fields);
}

static Value
file_value(const DataFile *file)
{
	const Value fields[] = {
		[FILE_NAME] = value_of_string(file->name),
		[FILE_SIZE] = value_of_integer(file->size),
		[FILE_ROW_COUNT] = value_of_integer(file->row_count),
		[FILE_MIN_KEY] = value_of_bytes(file->min_key),
		[FILE_MAX_KEY] = value_of_bytes(file->max_key),
		[FILE_KEY_STATS] = stats_value(&file->key_stats),
		[FILE_VALUE_STATS] = stats_value(&file->value_stats),
		[FILE_MIN_SEQUENCE] = value_of_integer(file->min_sequence),
		[FILE_MAX_SEQUENCE] = value_of_integer(file->max_sequence),
		[FILE_SCHEMA_ID] = value_of_integer(file->schema_id),
		[FILE_LEVEL] = value_of_integer(file->level),
		[FILE_EXTRA_FILES] = value_of_strings(&file->extra_files),
		[FILE_CREATION_TIME] = file->creation_millis == NOT_RECORDED
								   ? NULL_VALUE
								   : value_of_integer((Int128) file->creation_millis * 1000),
		[FILE_DELETE_ROW_COUNT] = value_of_optional(file->retraction_count),
		[FILE_EMBEDDED_INDEX] =
			file->embedded_index.length > 0 ? value_of_bytes(file->embedded_index) : NULL_VALUE,
		[FILE_SOURCE] = value_of_optional(file->source),
		[FILE_VALUE_STATS_COLUMNS] = value_of_strings(file->value_stats_columns),
		[FILE_EXTERNAL_PATH] = value_of_string(file->external_path),
		[FILE_FIRST_ROW_ID] = value_of_optional(file->first_row_id),
		[FILE_WRITE_COLUMNS] = value_of_strings(file->written_columns),
	};

	return RECORD_OF(fields);
}

static Value
entry_record(const void *files, int index)
{
	const DataFile *file = ((const DataFile *const *) files)[index];
	const Value fields[] = {
		[RECORD_VERSION] = value_of_integer(MANIFEST_VERSION),
		[ENTRY_KIND] = value_of_integer(file->is_deletion),
		[ENTRY_PARTITION] = value_of_bytes(file->partition),
		[ENTRY_BUCKET] = value_of_integer(file->bucket),
		[ENTRY_TOTAL_BUCKETS] = value_of_integer(file->total_buckets),
		[ENTRY_FILE] = file_value(file),
	};

	return RECORD_OF(fields);
}

typedef struct ListRecords
{
	const ManifestMeta *manifests;
	const DataType *known_type;
	const DataType *written_type; /* with every unknown field that a record uses */
} ListRecords;

static Value
known_list_record(const ManifestMeta *meta)
{
	const Value fields[] = {
		[RECORD_VERSION] = value_of_integer(MANIFEST_VERSION),
		[LIST_FILE_NAME] = value_of_string(meta->file.name),
		[LIST_FILE_SIZE] = value_of_integer(meta->file.size),
		[LIST_ADDED_FILES] = value_of_integer(meta->added_files),
		[LIST_DELETED_FILES] = value_of_integer(meta->deleted_files),
		[LIST_PARTITION_STATS] = stats_value(&meta->partition_stats),
		[LIST_SCHEMA_ID] = value_of_integer(meta->schema_id),
		[LIST_MIN_BUCKET] = value_of_optional(meta->min_bucket),
		[LIST_MAX_BUCKET] = value_of_optional(meta->max_bucket),
		[LIST_MIN_LEVEL] = value_of_optional(meta->min_level),
		[LIST_MAX_LEVEL] = value_of_optional(meta->max_level),
		[LIST_MIN_ROW_ID] = value_of_optional(meta->min_row_id),
		[LIST_MAX_ROW_ID] = value_of_optional(meta->max_row_id),
	};

	return RECORD_OF(fields);
}

static Value
list_record(const void *arg, int index)
{
	const ListRecords *records = arg;
	const ManifestMeta *meta = &records->manifests[index];

	if (!meta->whole_type)
		return record_widen(known_list_record(meta), records->known_type, records->written_type);
	return record_widen(value_of_items(meta->whole_record, meta->whole_type->nfields),
						meta->whole_type, records->written_type);
}

StoredStats
stored_stats_encode(const DataType *row_type, const ColumnStats *columns)
{
	int count = row_type->nfields;
	Value *least = mem_new_array(Value, count);
	Value *greatest = mem_new_array(Value, count);
	int64_t *null_counts = mem_new_array(int64_t, count);

	for (int i = 0; i < count; i++)
	{
		least[i] = columns[i].min;
		greatest[i] = columns[i].max;
		null_counts[i] = columns[i].null_count;
	}

	StoredStats stats = {binary_row_encode(row_type, least), binary_row_encode(row_type, greatest),
						 null_counts, count};

	mem_free(least);
	mem_free(greatest);
	return stats;
}

static ColumnStats
partition_column_stats(const DataType *type, int column, DataFileList files)
{
	ColumnStats stats = {NULL_VALUE, NULL_VALUE, 0, files.count};

	for (int i = 0; i < files.count; i++)
	{
		Value value = binary_row_get(files.items[i]->partition, column, type);

		if (value.is_null)
		{
			stats.null_count++;
			continue;
		}
		if (stats.min.is_null || value_compare(type, value, stats.min) < 0)
			stats.min = value;
		if (stats.max.is_null || value_compare(type, value, stats.max) > 0)
			stats.max = value;
	}
	return stats;
}

ManifestMeta
manifest_write(FileIO *io, const char *uri, const TableSchema *schema, DataFileList files)
{
	const DataType *partition_type = schema->partition_type;
	ColumnStats *columns = mem_new_array(ColumnStats, partition_type->nfields);

	for (int i = 0; i < partition_type->nfields; i++)
		columns[i] = partition_column_stats(partition_type->fields[i].type, i, files);

	ManifestMeta meta = {
		.file = manifest_records_write(io, uri, manifest_entry_type(), entry_record, files.items,
									   files.count),
		.partition_stats = stored_stats_encode(partition_type, columns),
		.schema_id = schema->id,
		.min_bucket = INT32_MAX,
		.max_bucket = INT32_MIN,
		.min_level = INT32_MAX,
		.max_level = INT32_MIN,
		.min_row_id = NOT_RECORDED,
		.max_row_id = NOT_RECORDED,
	};

	for (int i = 0; i < files.count; i++)
	{
		const DataFile *file = files.items[i];

		meta.added_files += !file->is_deletion;
		meta.deleted_files += file->is_deletion;
		meta.min_bucket = LESSER(meta.min_bucket, file->bucket);
		meta.max_bucket = GREATER(meta.max_bucket, file->bucket);
		meta.min_level = LESSER(meta.min_level, file->level);
		meta.max_level = GREATER(meta.max_level, file->level);
	}
	return meta;
}

ManifestRef
manifest_list_write(FileIO *io, const char *uri, ManifestList list)
{
	ListRecords records = {.manifests = list.items, .known_type = manifest_list_type()};

	records.written_type = records.known_type;
	for (int i = 0; i < list.count; i++)
	{
		if (list.items[i].whole_type)
			records.written_type = row_type_widen(records.written_type, list.items[i].whole_type);
	}
	return manifest_records_write(io, uri, records.written_type, list_record, &records, list.count);
}
