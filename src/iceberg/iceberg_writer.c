/*
 * iceberg_writer.c
 *	  Writing the manifests and manifest lists of Paimon's export.
 *
 * They have just the fields that Paimon's Java library writes, and in its order,
 * since it reads them again to go on from them.
 */
#include "iceberg/iceberg_writer.h"

#include "base/error.h"
#include "format/writer.h"
#include "iceberg/exported_schema.h"
#include "iceberg/iceberg_avro.h"
#include "iceberg/iceberg_values.h"
#include "spec/binary_row.h"

/* The last field is only in format 3. */
#define ROW_FOR(context, fields) row_of(fields, COUNT_OF(fields) - ((context)->format_version < 3))

struct IcebergManifestWriter
{
	const IcebergWriteContext *context;
	FileWriter *file;
	Arena *arena;
	IcebergManifestRef ref;
	PartitionRange *ranges;
};

static DataType *
not_null(DataType *type)
{
	type->not_null = true;
	return type;
}

static Field
field(int32_t id, const char *name, const DataType *type)
{
	return (Field){.id = id, .name = name, .type = type};
}

static Field
optional(int32_t id, const char *name, TypeKind kind)
{
	return field(id, name, type_scalar(kind));
}

static Field
required(int32_t id, const char *name, TypeKind kind)
{
	return field(id, name, not_null(type_scalar(kind)));
}

static DataType *
row_of(const Field *fields, int count)
{
	return not_null(type_row(mem_copy(fields, count * sizeof(Field)), count));
}

static Field
metrics_map(int32_t id, const char *name, int32_t key_id, TypeKind value_kind)
{
	const Field pair[] = {required(key_id, "key", TYPE_INT),
						  required(key_id + 1, "value", value_kind)};
	DataType *map = type_array(row_of(pair, COUNT_OF(pair)));

	map->kind = TYPE_MAP;
	return field(id, name, map);
}

static const DataType *
partition_record_type(const DataType *keys)
{
	Field *fields = mem_new_array(Field, keys->nfields);

	for (int i = 0; i < keys->nfields; i++)
	{
		DataType *type = mem_copy(keys->fields[i].type, sizeof(DataType));

		/* Iceberg's are always in microseconds. */
		if (type_is_timestamp(type))
			type->precision = 6;
		fields[i] = field(FIRST_PARTITION_FIELD_ID + i, keys->fields[i].name, type);
	}
	return row_of(fields, keys->nfields);
}

static const DataType *
entry_type(const IcebergWriteContext *context)
{
	const Field data_file[] = {
		required(134, "content", TYPE_INT),
		required(100, "file_path", TYPE_VARCHAR),
		required(101, "file_format", TYPE_VARCHAR),
		field(102, "partition", partition_record_type(context->schema->partition_type)),
		required(103, "record_count", TYPE_BIGINT),
		required(104, "file_size_in_bytes", TYPE_BIGINT),
		metrics_map(110, "null_value_counts", 121, TYPE_BIGINT),
		metrics_map(125, "lower_bounds", 126, TYPE_VARBINARY),
		metrics_map(128, "upper_bounds", 129, TYPE_VARBINARY),
		optional(143, "referenced_data_file", TYPE_VARCHAR),
		optional(144, "content_offset", TYPE_BIGINT),
		optional(145, "content_size_in_bytes", TYPE_BIGINT),
		optional(142, "first_row_id", TYPE_BIGINT),
	};
	const Field fields[] = {
		required(0, "status", TYPE_INT),
		optional(1, "snapshot_id", TYPE_BIGINT),
		optional(3, "sequence_number", TYPE_BIGINT),
		optional(4, "file_sequence_number", TYPE_BIGINT),
		field(2, "data_file", ROW_FOR(context, data_file)),
	};

	return row_of(fields, COUNT_OF(fields));
}

static FileWriter *
open_avro(const IcebergWriteContext *context, const char *uri, const DataType *type,
		  const char *name, Properties header)
{
	properties_set(&header, "avro.schema", json_format(iceberg_avro_schema(type, name)));
	properties_set(&header, "format-version", string_format("%d", context->format_version));
	return avro_writer_open_plain(file_create(context->io, uri, WRITE_UNIQUE), type, &header);
}

IcebergManifestWriter *
iceberg_manifest_open(const IcebergWriteContext *context, const char *uri, bool holds_deletes)
{
	const TableSchema *schema = context->schema;
	IcebergManifestWriter *writer = mem_new(IcebergManifestWriter);
	Properties header = {0};

	properties_set(&header, "schema", json_format(exported_schema(schema->row_type, schema->id)));
	properties_set(&header, "partition-spec",
				   json_format(exported_spec_fields(schema->partition_type)));
	properties_set(&header, "partition-spec-id", "0");
	properties_set(&header, "content", holds_deletes ? "deletes" : "data");
	writer->context = context;
	writer->file = open_avro(context, uri, entry_type(context), "manifest_entry", header);
	writer->arena = arena_current();
	writer->ranges = mem_new_array(PartitionRange, schema->partition_type->nfields);
	writer->ref = (IcebergManifestRef){
		.path = uri,
		.holds_deletes = holds_deletes,
		.sequence = context->snapshot_id,
		.min_sequence = context->snapshot_id,
		.snapshot_id = context->snapshot_id,
		.first_row_id = NO_ROW_ID,
		.ranges = writer->ranges,
		.nranges = schema->partition_type->nfields,
	};
	return writer;
}

static void
widen_range(PartitionRange *range, const DataType *type, Value value)
{
	bool is_nan = !value.is_null && type_is_floating(type) && isnan(value.real);

	range->has_null |= value.is_null;
	range->may_have_nan |= is_nan;
	if (value.is_null || is_nan)
		return;
	if (!range->lower.data ||
		value_compare(type, value, iceberg_value_decode(type, range->lower)) < 0)
		range->lower = bytes_copy(iceberg_value_encode(type, value));
	if (!range->upper.data ||
		value_compare(type, value, iceberg_value_decode(type, range->upper)) > 0)
		range->upper = bytes_copy(iceberg_value_encode(type, value));
}

static Value
optional_count(int64_t count)
{
	return count < 0 ? NULL_VALUE : value_of_integer(count);
}

static Value
optional_bytes(Bytes bytes)
{
	return bytes.data ? value_of_bytes(bytes) : NULL_VALUE;
}

static void
add_pair(Value *map, int32_t id, Value value)
{
	Value pair[] = {value_of_integer(id), value};

	if (!value.is_null)
		*array_push(map->items, map->count) =
			value_of_items(mem_copy(pair, sizeof(pair)), COUNT_OF(pair));
}

void
iceberg_manifest_add(IcebergManifestWriter *writer, const IcebergEntry *entry)
{
	const DataType *keys = writer->context->schema->partition_type;
	EntryStatus status = entry->sequence == writer->ref.sequence ? ENTRY_ADDED : ENTRY_EXISTING;
	Value partition = binary_row_decode(entry->partition, keys);
	Value sequence = value_of_integer(entry->sequence);
	Value maps[3] = {0};

	for (int i = 0; i < entry->nmetrics; i++)
	{
		const ColumnMetrics *metrics = &entry->metrics[i];

		add_pair(&maps[0], metrics->field_id, optional_count(metrics->null_count));
		add_pair(&maps[1], metrics->field_id, optional_bytes(metrics->lower));
		add_pair(&maps[2], metrics->field_id, optional_bytes(metrics->upper));
	}

	Value file[] = {
		value_of_integer(entry->content),
		value_of_string(entry->path),
		value_of_string(entry->format),
		partition,
		value_of_integer(entry->row_count),
		value_of_integer(entry->size),
		maps[0],
		maps[1],
		maps[2],
		value_of_string(entry->referenced_path),
		entry->referenced_path ? value_of_integer(entry->vector.offset) : NULL_VALUE,
		entry->referenced_path ? value_of_integer(entry->vector.length) : NULL_VALUE,
		optional_count(entry->first_row_id),
	};

	writer_append_row(
		writer->file,
		(Value[]){value_of_integer(status), sequence, sequence, sequence,
				  value_of_items(file, COUNT_OF(file) - (writer->context->format_version < 3))});
	writer->ref.files[status]++;
	require_intact(!__builtin_add_overflow(writer->ref.rows[status], entry->row_count,
										   &writer->ref.rows[status]),
				   "the row counts of data files overflow");
	writer->ref.min_sequence = LESSER(writer->ref.min_sequence, entry->sequence);

	Arena *caller = arena_switch(writer->arena);

	for (int i = 0; i < keys->nfields; i++)
		widen_range(&writer->ranges[i], keys->fields[i].type, partition.items[i]);
	arena_switch(caller);
}

int64_t
iceberg_manifest_size(const IcebergManifestWriter *writer)
{
	return writer_size(writer->file);
}

IcebergManifestRef
iceberg_manifest_finish(IcebergManifestWriter *writer)
{
	writer->ref.size = writer_finish(writer->file).size;
	return writer->ref;
}

static const DataType *
list_type(const IcebergWriteContext *context)
{
	const char *files = context->uses_old_names ? "data_files" : "files";
	const Field summary[] = {
		required(509, "contains_null", TYPE_BOOLEAN),
		optional(518, "contains_nan", TYPE_BOOLEAN),
		optional(510, "lower_bound", TYPE_VARBINARY),
		optional(511, "upper_bound", TYPE_VARBINARY),
	};
	const Field fields[] = {
		required(500, "manifest_path", TYPE_VARCHAR),
		required(501, "manifest_length", TYPE_BIGINT),
		required(502, "partition_spec_id", TYPE_INT),
		required(517, "content", TYPE_INT),
		required(515, "sequence_number", TYPE_BIGINT),
		required(516, "min_sequence_number", TYPE_BIGINT),
		required(503, "added_snapshot_id", TYPE_BIGINT),
		required(504, string_format("added_%s_count", files), TYPE_INT),
		required(505, string_format("existing_%s_count", files), TYPE_INT),
		required(506, string_format("deleted_%s_count", files), TYPE_INT),
		required(512, "added_rows_count", TYPE_BIGINT),
		required(513, "existing_rows_count", TYPE_BIGINT),
		required(514, "deleted_rows_count", TYPE_BIGINT),
		field(507, "partitions", type_array(row_of(summary, COUNT_OF(summary)))),
		optional(520, "first_row_id", TYPE_BIGINT),
	};

	return ROW_FOR(context, fields);
}

static Value
summaries_of(const IcebergManifestRef *ref)
{
	Value *summaries = mem_new_array(Value, ref->nranges);

	for (int i = 0; i < ref->nranges; i++)
	{
		const PartitionRange *range = &ref->ranges[i];
		Value fields[] = {value_of_integer(range->has_null), value_of_integer(range->may_have_nan),
						  optional_bytes(range->lower), optional_bytes(range->upper)};

		summaries[i] = value_of_items(mem_copy(fields, sizeof(fields)), COUNT_OF(fields));
	}
	return value_of_items(summaries, ref->nranges);
}

void
iceberg_list_write(const IcebergWriteContext *context, const char *uri, IcebergManifestList list)
{
	FileWriter *file =
		open_avro(context, uri, list_type(context), "manifest_file", (Properties){0});

	for (const IcebergManifestRef *ref = list.items; ref < list.items + list.count; ref++)
	{
		Value record[] = {
			value_of_string(ref->path),
			value_of_integer(ref->size),
			value_of_integer(ref->spec_id),
			value_of_integer(ref->holds_deletes),
			value_of_integer(ref->sequence),
			value_of_integer(ref->min_sequence),
			value_of_integer(ref->snapshot_id),
			value_of_integer(ref->files[ENTRY_ADDED]),
			value_of_integer(ref->files[ENTRY_EXISTING]),
			value_of_integer(ref->files[ENTRY_DELETED]),
			value_of_integer(ref->rows[ENTRY_ADDED]),
			value_of_integer(ref->rows[ENTRY_EXISTING]),
			value_of_integer(ref->rows[ENTRY_DELETED]),
			summaries_of(ref),
			optional_count(ref->first_row_id),
		};

		check_interrupts();
		writer_append_row(file, record);
	}
	writer_finish(file);
}
