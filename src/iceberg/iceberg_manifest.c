/*
 * iceberg_manifest.c
 *	  Manifest lists and manifests of Iceberg and DataShard.
 *
 * Both are Avro files, read by field name, so a field that a format version or
 * a dialect lacks is NULL.  Decoding needs no schema of the table: values stay
 * in Iceberg's binary form, and the results can be cached across its changes.
 */
#include "iceberg/iceberg_manifest.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/slab.h"
#include "base/sort.h"
#include "format/format.h"
#include "iceberg/datashard_bounds.h"
#include "iceberg/iceberg_values.h"
#include "spec/binary_row.h"

#define ROW_OF(fields) type_row(mem_copy(fields, sizeof(fields)), COUNT_OF(fields))

enum ListField
{
	REF_PATH,
	REF_LENGTH,
	REF_SPEC_ID,
	REF_CONTENT,
	REF_SEQUENCE,
	REF_MIN_SEQUENCE,
	REF_SNAPSHOT_ID,
	REF_FILES, /* these three have a field for each status */
	REF_OLD_FILES = REF_FILES + 3,
	REF_ROWS = REF_OLD_FILES + 3,
	REF_FIRST_ROW_ID = REF_ROWS + 3,
	REF_KEY_METADATA,
	REF_PARTITIONS,
};

enum SummaryField
{
	SUMMARY_HAS_NULL,
	SUMMARY_HAS_NAN,
	SUMMARY_LOWER,
	SUMMARY_UPPER,
};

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

/* Records are taken apart in a scratch arena, and what is kept goes to the result's. */
typedef struct Decoding
{
	Dialect dialect;
	Arena *result_arena;
	Slab slab;
	const DataType *partition_type; /* as stored */
	IcebergManifestList *list;
	IcebergManifest *manifest;
} Decoding;

static const DataType bytes_type = {
	.kind = TYPE_VARBINARY, .storage = STORAGE_BYTES, .precision = UNBOUNDED_LENGTH};

static Field
typed(const char *name, const DataType *type)
{
	return (Field){.id = NO_FIELD_ID, .name = name, .type = type};
}

static Field
scalar(const char *name, TypeKind kind)
{
	return typed(name, type_scalar(kind));
}

static const DataType *
list_type(Decoding *decoding, InputFile *file)
{
	const Field summary[] = {
		[SUMMARY_HAS_NULL] = scalar("contains_null", TYPE_BOOLEAN),
		[SUMMARY_HAS_NAN] = scalar("contains_nan", TYPE_BOOLEAN),
		[SUMMARY_LOWER] = scalar("lower_bound", TYPE_VARBINARY),
		[SUMMARY_UPPER] = scalar("upper_bound", TYPE_VARBINARY),
	};
	Field fields[] = {
		[REF_PATH] = scalar("manifest_path", TYPE_VARCHAR),
		[REF_LENGTH] = scalar("manifest_length", TYPE_BIGINT),
		[REF_SPEC_ID] = scalar("partition_spec_id", TYPE_INT),
		[REF_CONTENT] = scalar("content", TYPE_INT),
		[REF_SEQUENCE] = scalar("sequence_number", TYPE_BIGINT),
		[REF_MIN_SEQUENCE] = scalar("min_sequence_number", TYPE_BIGINT),
		[REF_SNAPSHOT_ID] = scalar("added_snapshot_id", TYPE_BIGINT),
		[REF_FIRST_ROW_ID] = scalar("first_row_id", TYPE_BIGINT),
		[REF_KEY_METADATA] = scalar("key_metadata", TYPE_VARBINARY),

		/* DataShard's field of that name has another type, and is always empty. */
		[REF_PARTITIONS] = typed(decoding->dialect == DIALECT_ICEBERG ? "partitions" : "",
								 type_array(ROW_OF(summary))),
	};

	for (EntryStatus status = ENTRY_EXISTING; status <= ENTRY_DELETED; status++)
	{
		const char *word = entry_status_name(status);

		fields[REF_FILES + status] = scalar(string_format("%s_files_count", word), TYPE_INT);
		fields[REF_OLD_FILES + status] =
			scalar(string_format("%s_data_files_count", word), TYPE_INT);
		fields[REF_ROWS + status] = scalar(string_format("%s_rows_count", word), TYPE_BIGINT);
	}
	return ROW_OF(fields);
}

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
entry_type(Decoding *decoding, InputFile *file)
{
	const DataType *id =
		type_scalar(decoding->dialect == DIALECT_ICEBERG ? TYPE_INT : TYPE_VARCHAR);

	decoding->partition_type = stored_partition_type(decoding->dialect, file);

	const Field data_file[] = {
		[DATA_CONTENT] = scalar("content", TYPE_INT),
		[DATA_PATH] = scalar("file_path", TYPE_VARCHAR),
		[DATA_FORMAT] = scalar("file_format", TYPE_VARCHAR),
		[DATA_PARTITION] = typed("partition", decoding->partition_type),
		[DATA_ROW_COUNT] = scalar("record_count", TYPE_BIGINT),
		[DATA_SIZE] = scalar("file_size_in_bytes", TYPE_BIGINT),
		[DATA_NULL_COUNTS] = typed("null_value_counts", type_map(id, type_scalar(TYPE_BIGINT))),
		[DATA_LOWER_BOUNDS] = typed("lower_bounds", type_map(id, &bytes_type)),
		[DATA_UPPER_BOUNDS] = typed("upper_bounds", type_map(id, &bytes_type)),
		[DATA_KEY_METADATA] = scalar("key_metadata", TYPE_VARBINARY),
		[DATA_EQUALITY_IDS] = typed("equality_ids", type_array(type_scalar(TYPE_INT))),
		[DATA_REFERENCED_PATH] = scalar("referenced_data_file", TYPE_VARCHAR),
		[DATA_VECTOR_OFFSET] = scalar("content_offset", TYPE_BIGINT),
		[DATA_FIRST_ROW_ID] = scalar("first_row_id", TYPE_BIGINT),
		[DATA_VECTOR_SIZE] = scalar("content_size_in_bytes", TYPE_BIGINT),
	};
	const Field fields[] = {
		[ENTRY_STATUS] = scalar("status", TYPE_INT),
		[ENTRY_SEQUENCE] = scalar("sequence_number", TYPE_BIGINT),
		[ENTRY_FILE] = typed("data_file", ROW_OF(data_file)),
	};

	return ROW_OF(fields);
}

static Value
required(Value value)
{
	require_intact(!value.is_null, "a manifest record lacks a required field");
	return value;
}

static int64_t
take_count(Value value)
{
	require_intact(required(value).integer >= 0, "a manifest record has a negative size or count");
	return (int64_t) value.integer;
}

static int64_t
take_optional(Value value, int64_t fallback)
{
	return value.is_null || value.integer < 0 ? fallback : (int64_t) value.integer;
}

static int
count_of(Value list)
{
	return list.is_null ? 0 : list.count;
}

static void *
keep(Decoding *decoding, const void *data, size_t size)
{
	Arena *scratch = arena_switch(decoding->result_arena);
	void *copy = slab_copy(&decoding->slab, data, size);

	arena_switch(scratch);
	return copy;
}

static Bytes
keep_bytes(Decoding *decoding, Value value)
{
	return value.is_null
			   ? (Bytes){0}
			   : bytes_of(keep(decoding, value.bytes.data, value.bytes.length), value.bytes.length);
}

static const char *
keep_string(Decoding *decoding, Value value)
{
	return value.is_null ? NULL
						 : keep(decoding, string_of_bytes(value.bytes), value.bytes.length + 1);
}

static void
refuse_encryption(Value key_metadata)
{
	if (!key_metadata.is_null && key_metadata.bytes.length > 0)
		fail(FAIL_UNSUPPORTED, "encrypted Iceberg files are not supported");
}

static void
add_ref(Decoding *decoding, const Value *record)
{
	int nranges = count_of(record[REF_PARTITIONS]);
	PartitionRange *ranges = mem_new_array(PartitionRange, nranges);

	refuse_encryption(record[REF_KEY_METADATA]);
	for (int i = 0; i < nranges; i++)
	{
		const Value *summary = required(record[REF_PARTITIONS].items[i]).items;

		ranges[i] = (PartitionRange){
			.lower = keep_bytes(decoding, summary[SUMMARY_LOWER]),
			.upper = keep_bytes(decoding, summary[SUMMARY_UPPER]),
			.has_null = take_optional(summary[SUMMARY_HAS_NULL], true),
			.may_have_nan = take_optional(summary[SUMMARY_HAS_NAN], true),
		};
	}

	IcebergManifestRef ref = {
		.path = keep_string(decoding, required(record[REF_PATH])),
		.size = take_count(record[REF_LENGTH]),
		.spec_id = (int32_t) take_count(record[REF_SPEC_ID]),
		.holds_deletes = take_optional(record[REF_CONTENT], CONTENT_DATA) != CONTENT_DATA,
		.sequence = take_optional(record[REF_SEQUENCE], 0),
		.min_sequence = take_optional(record[REF_MIN_SEQUENCE], 0),
		.snapshot_id = take_optional(record[REF_SNAPSHOT_ID], 0),
		.first_row_id = take_optional(record[REF_FIRST_ROW_ID], NO_ROW_ID),
		.ranges = keep(decoding, ranges, nranges * sizeof(PartitionRange)),
		.nranges = nranges,
	};

	for (EntryStatus status = ENTRY_EXISTING; status <= ENTRY_DELETED; status++)
	{
		ref.files[status] = take_optional(record[REF_FILES + status],
										  take_optional(record[REF_OLD_FILES + status], 0));
		ref.rows[status] = take_optional(record[REF_ROWS + status], 0);
	}
	arena_switch(decoding->result_arena);
	*array_push(decoding->list->items, decoding->list->count) = ref;
}

/* A binary row of the values' encodings. */
static Bytes
keep_partition(Decoding *decoding, Value partition)
{
	const DataType *stored = decoding->partition_type;
	Field *fields = mem_new_array(Field, stored->nfields);
	Value *values = mem_new_array(Value, stored->nfields);

	for (int i = 0; i < stored->nfields; i++)
	{
		Value value = required(partition).items[i];

		fields[i].type = &bytes_type;
		values[i] = value.is_null
						? value
						: value_of_bytes(iceberg_value_encode_wide(stored->fields[i].type, value));
	}
	return keep_bytes(decoding,
					  value_of_bytes(binary_row_encode(type_row(fields, stored->nfields), values)));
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
take_metric(Decoding *decoding, enum FileField map, const Value *pair)
{
	ColumnMetrics metric = {.null_count = UNKNOWN_COUNT};
	int64_t id = NO_FIELD_ID;

	if (decoding->dialect == DIALECT_ICEBERG)
		id = (int64_t) required(pair[0]).integer;
	else if (!text_parse_integer(string_of_bytes(required(pair[0]).bytes), &id) ||
			 id != (int32_t) id)
		id = NO_FIELD_ID;
	metric.field_id = (int32_t) id;
	if (map == DATA_NULL_COUNTS)
		metric.null_count = take_optional(pair[1], UNKNOWN_COUNT);
	else if (!pair[1].is_null)
		*(map == DATA_LOWER_BOUNDS ? &metric.lower : &metric.upper) = keep_bytes(
			decoding,
			decoding->dialect == DIALECT_ICEBERG ? pair[1] : datashard_bound(pair[1].bytes));
	return metric;
}

static void
keep_metrics(Decoding *decoding, const Value *file, IcebergEntry *entry)
{
	ColumnMetrics *parts = NULL;
	int nparts = 0;
	int count = 0;

	for (enum FileField map = DATA_NULL_COUNTS; map <= DATA_UPPER_BOUNDS; map++)
	{
		for (int i = 0; i < count_of(file[map]); i++)
			*array_push(parts, nparts) =
				take_metric(decoding, map, required(file[map].items[i]).items);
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
	entry->metrics = keep(decoding, parts, count * sizeof(ColumnMetrics));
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
keep_equality_ids(Decoding *decoding, Value list, IcebergEntry *entry)
{
	int32_t *ids = mem_new_array(int32_t, count_of(list));

	entry->nequality_ids = count_of(list);
	require_intact(entry->nequality_ids > 0, "an equality delete file names no column");
	for (int i = 0; i < entry->nequality_ids; i++)
		ids[i] = (int32_t) take_count(list.items[i]);
	entry->equality_ids = keep(decoding, ids, entry->nequality_ids * sizeof(int32_t));
}

static void
add_entry(Decoding *decoding, const Value *record)
{
	int64_t status = take_count(record[ENTRY_STATUS]);
	const Value *file = required(record[ENTRY_FILE]).items;
	int64_t content = file[DATA_CONTENT].is_null ? CONTENT_DATA : take_count(file[DATA_CONTENT]);

	require_intact(status <= ENTRY_DELETED && content <= CONTENT_EQUALITY_DELETES,
				   "a manifest entry has an unknown status or content");
	if (status == ENTRY_DELETED)
		return;
	refuse_encryption(file[DATA_KEY_METADATA]);

	const char *format = string_lower(string_of_bytes(required(file[DATA_FORMAT]).bytes));
	IcebergEntry entry = {
		.content = (FileContent) content,
		.path = keep_string(decoding, required(file[DATA_PATH])),
		.format = keep_string(decoding, value_of_string(format)),
		.partition = keep_partition(decoding, file[DATA_PARTITION]),
		.row_count = take_count(file[DATA_ROW_COUNT]),
		.size = take_optional(file[DATA_SIZE], UNKNOWN_SIZE),
		.sequence = take_optional(record[ENTRY_SEQUENCE], SEQUENCE_INHERITED),
		.first_row_id = take_optional(file[DATA_FIRST_ROW_ID], NO_ROW_ID),
		.referenced_path = keep_string(decoding, file[DATA_REFERENCED_PATH]),
		.vector = {take_optional(file[DATA_VECTOR_OFFSET], -1),
				   take_optional(file[DATA_VECTOR_SIZE], -1)},
	};

	/* Paimon's export may leave out the size of a file of deletion vectors. */
	require_intact(entry.size >= 0 || content != CONTENT_DATA, "a data file has no size");
	keep_metrics(decoding, file, &entry);
	if (content == CONTENT_EQUALITY_DELETES)
		keep_equality_ids(decoding, file[DATA_EQUALITY_IDS], &entry);
	arena_switch(decoding->result_arena);
	*array_push(decoding->manifest->entries, decoding->manifest->count) = entry;
}

static void
read_records(Decoding *decoding, InputFile *stored,
			 const DataType *(*record_type)(Decoding *, InputFile *),
			 void (*handle)(Decoding *, const Value *))
{
	Arena *scratch = arena_create("paimon manifest decoding");
	ErrorScope scope;

	decoding->result_arena = arena_switch(scratch);
	arena_set_bounded(decoding->result_arena);
	error_scope_enter(&scope, "Iceberg manifest", stored->uri);

	/* Its header is read twice, and must not be fetched twice. */
	check_metadata_size(stored->size, "an Iceberg manifest");

	InputFile *file = file_of_bytes(stored->uri, file_read(stored, 0, stored->size));
	ReadRequest request = {.row_type = record_type(decoding, file)};
	BatchReader *reader = avro_format.open(file, &request);
	Value *record = mem_new_array(Value, request.row_type->nfields);
	Arena *record_arena = arena_create("paimon manifest record");

	while (batch_next(reader))
	{
		for (int row = 0; row < reader->nrows; row++)
		{
			check_interrupts();
			arena_switch(record_arena);
			for (int i = 0; i < request.row_type->nfields; i++)
				record[i] = vector_get(batch_column(reader, i), row);
			handle(decoding, record);
			arena_switch(scratch);
			arena_reset(record_arena);
		}
	}
	error_scope_leave(&scope);
	arena_switch(decoding->result_arena);
	arena_delete(scratch);
}

IcebergManifestList *
iceberg_list_read(InputFile *file, Dialect dialect)
{
	Decoding decoding = {.dialect = dialect, .list = mem_new(IcebergManifestList)};

	read_records(&decoding, file, list_type, add_ref);
	return decoding.list;
}

IcebergManifest *
iceberg_manifest_read(InputFile *file, Dialect dialect)
{
	Decoding decoding = {.dialect = dialect, .manifest = mem_new(IcebergManifest)};

	read_records(&decoding, file, entry_type, add_entry);
	return decoding.manifest;
}
