/*
 * manifest_types.c
 *	  The row types of manifest records, in the order and with the nullability
 *	  that Java gives them.
 */
#include "spec/manifest_types.h"

#include "base/memory.h"

#define ROW_OF(fields) type_row(mem_copy(fields, sizeof(fields)), COUNT_OF(fields))

static Field
optional(const char *name, const DataType *type)
{
	return (Field){.id = NO_FIELD_ID, .name = name, .type = type};
}

static DataType *
not_null(DataType *type)
{
	type->not_null = true;
	return type;
}

static Field
required(const char *name, TypeKind kind)
{
	return optional(name, not_null(type_scalar(kind)));
}

static DataType *
string_array(void)
{
	return type_array(not_null(type_scalar(TYPE_VARCHAR)));
}

static Field
stats(const char *name)
{
	const Field fields[] = {
		[STATS_MIN_VALUES] = required("_MIN_VALUES", TYPE_VARBINARY),
		[STATS_MAX_VALUES] = required("_MAX_VALUES", TYPE_VARBINARY),
		[STATS_NULL_COUNTS] = optional("_NULL_COUNTS", type_array(type_scalar(TYPE_BIGINT))),
	};

	return optional(name, not_null(ROW_OF(fields)));
}

const DataType *
manifest_list_type(void)
{
	const Field fields[] = {
		[RECORD_VERSION] = required("_VERSION", TYPE_INT),
		[LIST_FILE_NAME] = required("_FILE_NAME", TYPE_VARCHAR),
		[LIST_FILE_SIZE] = required("_FILE_SIZE", TYPE_BIGINT),
		[LIST_ADDED_FILES] = required("_NUM_ADDED_FILES", TYPE_BIGINT),
		[LIST_DELETED_FILES] = required("_NUM_DELETED_FILES", TYPE_BIGINT),
		[LIST_PARTITION_STATS] = stats("_PARTITION_STATS"),
		[LIST_SCHEMA_ID] = required("_SCHEMA_ID", TYPE_BIGINT),
		[LIST_MIN_BUCKET] = optional("_MIN_BUCKET", type_scalar(TYPE_INT)),
		[LIST_MAX_BUCKET] = optional("_MAX_BUCKET", type_scalar(TYPE_INT)),
		[LIST_MIN_LEVEL] = optional("_MIN_LEVEL", type_scalar(TYPE_INT)),
		[LIST_MAX_LEVEL] = optional("_MAX_LEVEL", type_scalar(TYPE_INT)),
		[LIST_MIN_ROW_ID] = optional("_MIN_ROW_ID", type_scalar(TYPE_BIGINT)),
		[LIST_MAX_ROW_ID] = optional("_MAX_ROW_ID", type_scalar(TYPE_BIGINT)),
	};

	return ROW_OF(fields);
}

static DataType *
data_file_type(void)
{
	const Field fields[] = {
		[FILE_NAME] = required("_FILE_NAME", TYPE_VARCHAR),
		[FILE_SIZE] = required("_FILE_SIZE", TYPE_BIGINT),
		[FILE_ROW_COUNT] = required("_ROW_COUNT", TYPE_BIGINT),
		[FILE_MIN_KEY] = required("_MIN_KEY", TYPE_VARBINARY),
		[FILE_MAX_KEY] = required("_MAX_KEY", TYPE_VARBINARY),
		[FILE_KEY_STATS] = stats("_KEY_STATS"),
		[FILE_VALUE_STATS] = stats("_VALUE_STATS"),
		[FILE_MIN_SEQUENCE] = required("_MIN_SEQUENCE_NUMBER", TYPE_BIGINT),
		[FILE_MAX_SEQUENCE] = required("_MAX_SEQUENCE_NUMBER", TYPE_BIGINT),
		[FILE_SCHEMA_ID] = required("_SCHEMA_ID", TYPE_BIGINT),
		[FILE_LEVEL] = required("_LEVEL", TYPE_INT),
		[FILE_EXTRA_FILES] = optional("_EXTRA_FILES", not_null(string_array())),
		[FILE_CREATION_TIME] = optional("_CREATION_TIME", type_sized(TYPE_TIMESTAMP, 3)),
		[FILE_DELETE_ROW_COUNT] = optional("_DELETE_ROW_COUNT", type_scalar(TYPE_BIGINT)),
		[FILE_EMBEDDED_INDEX] = optional("_EMBEDDED_FILE_INDEX", type_scalar(TYPE_VARBINARY)),
		[FILE_SOURCE] = optional("_FILE_SOURCE", type_scalar(TYPE_TINYINT)),
		[FILE_VALUE_STATS_COLUMNS] = optional("_VALUE_STATS_COLS", string_array()),
		[FILE_EXTERNAL_PATH] = optional("_EXTERNAL_PATH", type_scalar(TYPE_VARCHAR)),
		[FILE_FIRST_ROW_ID] = optional("_FIRST_ROW_ID", type_scalar(TYPE_BIGINT)),
		[FILE_WRITE_COLUMNS] = optional("_WRITE_COLS", string_array()),
	};

	return ROW_OF(fields);
}

const DataType *
manifest_entry_type(void)
{
	const Field fields[] = {
		[RECORD_VERSION] = required("_VERSION", TYPE_INT),
		[ENTRY_KIND] = required("_KIND", TYPE_TINYINT),
		[ENTRY_PARTITION] = required("_PARTITION", TYPE_VARBINARY),
		[ENTRY_BUCKET] = required("_BUCKET", TYPE_INT),
		[ENTRY_TOTAL_BUCKETS] = required("_TOTAL_BUCKETS", TYPE_INT),
		[ENTRY_FILE] = optional("_FILE", not_null(data_file_type())),
	};

	return ROW_OF(fields);
}

const DataType *
index_entry_type(void)
{
	const Field range[] = {
		[RANGE_DATA_FILE] = required("f0", TYPE_VARCHAR),
		[RANGE_OFFSET] = required("f1", TYPE_INT),
		[RANGE_LENGTH] = required("f2", TYPE_INT),
		[RANGE_CARDINALITY] = optional("_CARDINALITY", type_scalar(TYPE_BIGINT)),
	};
	const Field fields[] = {
		[RECORD_VERSION] = required("_VERSION", TYPE_INT),
		[INDEX_KIND] = required("_KIND", TYPE_TINYINT),
		[INDEX_PARTITION] = required("_PARTITION", TYPE_VARBINARY),
		[INDEX_BUCKET] = required("_BUCKET", TYPE_INT),
		[INDEX_TYPE] = required("_INDEX_TYPE", TYPE_VARCHAR),
		[INDEX_FILE_NAME] = required("_FILE_NAME", TYPE_VARCHAR),
		[INDEX_FILE_SIZE] = required("_FILE_SIZE", TYPE_BIGINT),
		[INDEX_ROW_COUNT] = required("_ROW_COUNT", TYPE_BIGINT),
		[INDEX_DELETION_RANGES] = optional("_DELETIONS_VECTORS_RANGES", type_array(ROW_OF(range))),
		[INDEX_EXTERNAL_PATH] = optional("_EXTERNAL_PATH", type_scalar(TYPE_VARCHAR)),
	};

	return ROW_OF(fields);
}
