/*
 * iceberg_manifest.c
 *	  Reading the manifests of Iceberg and DataShard.
 *
 * Decoding needs no schema of the table: values stay in Iceberg's binary form,
 * and the results can be cached across its changes.
 */
#include "iceberg/iceberg_manifest.h"

#include <stdlib.h>

#include "base/sort.h"
#include "format/format.h"
#include "iceberg/datashard_bounds.h"
#include "iceberg/iceberg_values.h"
#include "iceberg/iceberg_records.h"
#include "spec/binary_row.h"

enum EntryField
{
	ENTRY_STATUS,
	ENTRY_SEQUENCE,
	ENTRY_FILE,
};

enum FileField
{
	DATA_CONTENT,
	DATA_PATH,
	DATA_FORMAT,
	DATA_PARTITION,
	DATA_ROW_COUNT,
	DATA_SIZE,
	DATA_NULL_COUNTS,
	DATA_LOWER_BOUNDS,
	DATA_UPPER_BOUNDS,
	DATA_KEY_METADATA,
	DATA_EQUALITY_IDS,
	DATA_REFERENCED_PATH,
	DATA_VECTOR_OFFSET,
	DATA_VECTOR_SIZE,
	DATA_FIRST_ROW_ID,
};

typedef struct ManifestResult
{
	const DataType *partition_type; /* as stored */
	IcebergManifest *manifest;
} ManifestResult;

static const DataType bytes_type = {
	.kind = TYPE_VARBINARY, .storage = STORAGE_BYTES, .precision = UNBOUNDED_LENGTH};

static const DataType *
member_type(const DataType *row, const char *name)
{
	int position = type_find_field(row, name);

	require_intact(position >= 0 && row->fields[position].type->kind == TYPE_ROW,
				   "a manifest has no record \"%s\"", name);
	return row->fields[position].type;
}

/* DataShard's partition values are labels that its own scans ignore. */
static const DataType *
stored_partition_type(Dialect dialect, InputFile *file)
{
	if (dialect == DIALECT_DATASHARD)
		return type_row(NULL, 0);

	const DataType *described =
		member_type(member_type(avro_format.describe(file), "data_file"), "partition");
	Field *fields = mem_copy(described->fields, described->nfields * sizeof(Field));

	for (int i = 0; i < described->nfields; i++)
	{
		require_intact(!type_is_nested(fields[i].type), "a partition has a nested value");
		if (fields[i].type->kind == TYPE_TIME)
			fields[i].type = type_scalar(TYPE_MICRO_TIME);
	}
	return type_row(fields, described->nfields);
}

static const DataType *
entry_type(RecordDecoding *decoding, InputFile *file)
{
	ManifestResult *result = decoding->result;
	const DataType *id =
		type_scalar(decoding->dialect == DIALECT_ICEBERG ? TYPE_INT : TYPE_VARCHAR);

	result->partition_type = stored_partition_type(decoding->dialect, file);

	const Field data_file[] = {
		[DATA_CONTENT] = record_scalar("content", TYPE_INT),
		[DATA_PATH] = record_scalar("file_path", TYPE_VARCHAR),
		[DATA_FORMAT] = record_scalar("file_format", TYPE_VARCHAR),
		[DATA_PARTITION] = record_field("partition", result->partition_type),
		[DATA_ROW_COUNT] = record_scalar("record_count", TYPE_BIGINT),
		[DATA_SIZE] = record_scalar("file_size_in_bytes", TYPE_BIGINT),
		[DATA_NULL_COUNTS] =
			record_field("null_value_counts", type_map(id, type_scalar(TYPE_BIGINT))),
		[DATA_LOWER_BOUNDS] = record_field("lower_bounds", type_map(id, &bytes_type)),
		[DATA_UPPER_BOUNDS] = record_field("upper_bounds", type_map(id, &bytes_type)),
		[DATA_KEY_METADATA] = record_scalar("key_metadata", TYPE_VARBINARY),
		[DATA_EQUALITY_IDS] = record_field("equality_ids", type_array(type_scalar(TYPE_INT))),
		[DATA_REFERENCED_PATH] = record_scalar("referenced_data_file", TYPE_VARCHAR),
		[DATA_VECTOR_OFFSET] = record_scalar("content_offset", TYPE_BIGINT),
		[DATA_FIRST_ROW_ID] = record_scalar("first_row_id", TYPE_BIGINT),
		[DATA_VECTOR_SIZE] = record_scalar("content_size_in_bytes", TYPE_BIGINT),
	};
	const Field fields[] = {
		[ENTRY_STATUS] = record_scalar("status", TYPE_INT),
		[ENTRY_SEQUENCE] = record_scalar("sequence_number", TYPE_BIGINT),
		[ENTRY_FILE] = record_field("data_file", ROW_OF(data_file)),
	};

	return ROW_OF(fields);
}

/* A binary row of the values' encodings. */
static Bytes
keep_partition(RecordDecoding *decoding, Value partition)
{
	const DataType *stored = ((ManifestResult *) decoding->result)->partition_type;
	Field *fields = mem_new_array(Field, stored->nfields);
	Value *values = mem_new_array(Value, stored->nfields);

	for (int i = 0; i < stored->nfields; i++)
	{
		Value value = record_required(partition).items[i];

		fields[i].type = &bytes_type;
		values[i] = value.is_null
						? value
						: value_of_bytes(iceberg_value_encode_wide(stored->fields[i].type, value));
	}
	return record_keep_bytes(
		decoding, value_of_bytes(binary_row_encode(type_row(fields, stored->nfields), values)));
}

Bytes
iceberg_partition_value(Bytes partition, int field)
{
	Value value = binary_row_get(partition, field, &bytes_type);

	return value.is_null ? (Bytes){0} : value.bytes;
}

static int
compare_ids(const void *a, const void *b)
{
	return THREE_WAY(((const ColumnMetrics *) a)->field_id, ((const ColumnMetrics *) b)->field_id);
}

static int
order_by_id(const void *a, const void *b, void *arg)
{
	return compare_ids(a, b);
}

/* One pair of one of the maps, as metrics that have nothing else. */
static ColumnMetrics
take_metric(RecordDecoding *decoding, enum FileField map, const Value *pair)
{
	ColumnMetrics metric = {.null_count = UNKNOWN_COUNT};
	int64_t id = NO_FIELD_ID;

	if (decoding->dialect == DIALECT_ICEBERG)
		id = (int64_t) record_required(pair[0]).integer;
	else if (!text_parse_integer(string_of_bytes(record_required(pair[0]).bytes), &id) ||
			 id != (int32_t) id)
		id = NO_FIELD_ID;
	metric.field_id = (int32_t) id;
	if (map == DATA_NULL_COUNTS)
		metric.null_count = record_optional(pair[1], UNKNOWN_COUNT);
	else if (!pair[1].is_null)
		*(map == DATA_LOWER_BOUNDS ? &metric.lower : &metric.upper) = record_keep_bytes(
			decoding,
			decoding->dialect == DIALECT_ICEBERG ? pair[1] : datashard_bound(pair[1].bytes));
	return metric;
}

static void
keep_metrics(RecordDecoding *decoding, const Value *file, IcebergEntry *entry)
{
	ColumnMetrics *parts = NULL;
	int nparts = 0;
	int count = 0;

	for (enum FileField map = DATA_NULL_COUNTS; map <= DATA_UPPER_BOUNDS; map++)
	{
		for (int i = 0; i < record_length(file[map]); i++)
			*array_push(parts, nparts) =
				take_metric(decoding, map, record_required(file[map].items[i]).items);
	}
	sort_stably(parts, nparts, sizeof(ColumnMetrics), order_by_id, NULL);
	for (int i = 0; i < nparts; i++)
	{
		ColumnMetrics part = parts[i];

		if (count == 0 || parts[count - 1].field_id != part.field_id)
			parts[count++] = part;
		else if (part.lower.data)
			parts[count - 1].lower = part.lower;
		else if (part.upper.data)
			parts[count - 1].upper = part.upper;
	}
	entry->metrics = record_keep(decoding, parts, count * sizeof(ColumnMetrics));
	entry->nmetrics = count;
}

const ColumnMetrics *
iceberg_entry_metrics(const IcebergEntry *entry, int32_t field_id)
{
	if (field_id == NO_FIELD_ID)
		return NULL;
	return bsearch(&(ColumnMetrics){.field_id = field_id}, entry->metrics, entry->nmetrics,
				   sizeof(ColumnMetrics), compare_ids);
}

static void
keep_equality_ids(RecordDecoding *decoding, Value list, IcebergEntry *entry)
{
	int32_t *ids = mem_new_array(int32_t, record_length(list));

	entry->nequality_ids = record_length(list);
	require_intact(entry->nequality_ids > 0, "an equality delete file names no column");
	for (int i = 0; i < entry->nequality_ids; i++)
		ids[i] = (int32_t) record_count(list.items[i]);
	entry->equality_ids = record_keep(decoding, ids, entry->nequality_ids * sizeof(int32_t));
}

static void
add_entry(RecordDecoding *decoding, const Value *record)
{
	IcebergManifest *manifest = ((ManifestResult *) decoding->result)->manifest;
	int64_t status = record_count(record[ENTRY_STATUS]);
	const Value *file = record_required(record[ENTRY_FILE]).items;
	int64_t content = file[DATA_CONTENT].is_null ? CONTENT_DATA : record_count(file[DATA_CONTENT]);

	require_intact(status <= ENTRY_DELETED && content <= CONTENT_EQUALITY_DELETES,
				   "a manifest entry has an unknown status or content");
	if (status == ENTRY_DELETED)
		return;
	record_refuse_encryption(file[DATA_KEY_METADATA]);

	const char *format = string_lower(string_of_bytes(record_required(file[DATA_FORMAT]).bytes));
	IcebergEntry entry = {
		.content = (FileContent) content,
		.path = record_keep_string(decoding, record_required(file[DATA_PATH])),
		.format = record_keep_string(decoding, value_of_string(format)),
		.partition = keep_partition(decoding, file[DATA_PARTITION]),
		.row_count = record_count(file[DATA_ROW_COUNT]),
		.size = record_optional(file[DATA_SIZE], UNKNOWN_SIZE),
		.sequence = record_optional(record[ENTRY_SEQUENCE], SEQUENCE_INHERITED),
		.first_row_id = record_optional(file[DATA_FIRST_ROW_ID], NO_ROW_ID),
		.referenced_path = record_keep_string(decoding, file[DATA_REFERENCED_PATH]),
		.vector = {record_optional(file[DATA_VECTOR_OFFSET], -1),
				   record_optional(file[DATA_VECTOR_SIZE], -1)},
	};

	/* Paimon's export may leave out the size of a file of deletion vectors. */
	require_intact(entry.size >= 0 || content != CONTENT_DATA, "a data file has no size");
	keep_metrics(decoding, file, &entry);
	if (content == CONTENT_EQUALITY_DELETES)
		keep_equality_ids(decoding, file[DATA_EQUALITY_IDS], &entry);
	arena_switch(decoding->result_arena);
	*array_push(manifest->entries, manifest->count) = entry;
}

IcebergManifest *
iceberg_manifest_read(InputFile *file, Dialect dialect)
{
	ManifestResult result = {.manifest = mem_new(IcebergManifest)};
	RecordDecoding decoding = {.dialect = dialect, .result = &result};

	records_read(&decoding, file, entry_type, add_entry);
	return result.manifest;
}
