/*
 * iceberg_list.c
 *	  Reading the manifest lists of Iceberg and DataShard.
 */
#include "iceberg/iceberg_manifest.h"
#include "iceberg/iceberg_records.h"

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

static const DataType *
list_type(RecordDecoding *decoding, InputFile *file)
{
	const Field summary[] = {
		[SUMMARY_HAS_NULL] = record_scalar("contains_null", TYPE_BOOLEAN),
		[SUMMARY_HAS_NAN] = record_scalar("contains_nan", TYPE_BOOLEAN),
		[SUMMARY_LOWER] = record_scalar("lower_bound", TYPE_VARBINARY),
		[SUMMARY_UPPER] = record_scalar("upper_bound", TYPE_VARBINARY),
	};
	Field fields[] = {
		[REF_PATH] = record_scalar("manifest_path", TYPE_VARCHAR),
		[REF_LENGTH] = record_scalar("manifest_length", TYPE_BIGINT),
		[REF_SPEC_ID] = record_scalar("partition_spec_id", TYPE_INT),
		[REF_CONTENT] = record_scalar("content", TYPE_INT),
		[REF_SEQUENCE] = record_scalar("sequence_number", TYPE_BIGINT),
		[REF_MIN_SEQUENCE] = record_scalar("min_sequence_number", TYPE_BIGINT),
		[REF_SNAPSHOT_ID] = record_scalar("added_snapshot_id", TYPE_BIGINT),
		[REF_FIRST_ROW_ID] = record_scalar("first_row_id", TYPE_BIGINT),
		[REF_KEY_METADATA] = record_scalar("key_metadata", TYPE_VARBINARY),

		/* DataShard's field of that name has another type, and is always empty. */
		[REF_PARTITIONS] = record_field(decoding->dialect == DIALECT_ICEBERG ? "partitions" : "",
										type_array(ROW_OF(summary))),
	};

	for (EntryStatus status = ENTRY_EXISTING; status <= ENTRY_DELETED; status++)
	{
		const char *word = entry_status_name(status);

		fields[REF_FILES + status] = record_scalar(string_format("%s_files_count", word), TYPE_INT);
		fields[REF_OLD_FILES + status] =
			record_scalar(string_format("%s_data_files_count", word), TYPE_INT);
		fields[REF_ROWS + status] =
			record_scalar(string_format("%s_rows_count", word), TYPE_BIGINT);
	}
	return ROW_OF(fields);
}

static void
add_ref(RecordDecoding *decoding, const Value *record)
{
	IcebergManifestList *list = decoding->result;
	int nranges = record_length(record[REF_PARTITIONS]);
	PartitionRange *ranges = mem_new_array(PartitionRange, nranges);

	record_refuse_encryption(record[REF_KEY_METADATA]);
	for (int i = 0; i < nranges; i++)
	{
		const Value *summary = record_required(record[REF_PARTITIONS].items[i]).items;

		ranges[i] = (PartitionRange){
			.lower = record_keep_bytes(decoding, summary[SUMMARY_LOWER]),
			.upper = record_keep_bytes(decoding, summary[SUMMARY_UPPER]),
			.has_null = record_optional(summary[SUMMARY_HAS_NULL], true),
			.may_have_nan = record_optional(summary[SUMMARY_HAS_NAN], true),
		};
	}

	IcebergManifestRef ref = {
		.path = record_keep_string(decoding, record_required(record[REF_PATH])),
		.size = record_count(record[REF_LENGTH]),
		.spec_id = (int32_t) record_count(record[REF_SPEC_ID]),
		.holds_deletes = record_optional(record[REF_CONTENT], CONTENT_DATA) != CONTENT_DATA,
		.sequence = record_optional(record[REF_SEQUENCE], 0),
		.min_sequence = record_optional(record[REF_MIN_SEQUENCE], 0),
		.snapshot_id = record_optional(record[REF_SNAPSHOT_ID], 0),
		.first_row_id = record_optional(record[REF_FIRST_ROW_ID], NO_ROW_ID),
		.ranges = record_keep(decoding, ranges, nranges * sizeof(PartitionRange)),
		.nranges = nranges,
	};

	for (EntryStatus status = ENTRY_EXISTING; status <= ENTRY_DELETED; status++)
	{
		ref.files[status] = record_optional(record[REF_FILES + status],
											record_optional(record[REF_OLD_FILES + status], 0));
		ref.rows[status] = record_optional(record[REF_ROWS + status], 0);
	}
	arena_switch(decoding->result_arena);
	*array_push(list->items, list->count) = ref;
}

IcebergManifestList *
iceberg_list_read(InputFile *file, Dialect dialect)
{
	RecordDecoding decoding = {.dialect = dialect, .result = mem_new(IcebergManifestList)};

	records_read(&decoding, file, list_type, add_ref);
	return decoding.result;
}
