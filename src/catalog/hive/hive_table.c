/*
 * hive_table.c
 *	  A Paimon table as a Hive metastore describes it.
 *
 * Paimon's engines take only the location from here.  The columns and
 * parameters are a copy of the schema, for Hive and for other tools.
 */
#include "catalog/hive/hive_table.h"

#include "base/memory.h"

#define INPUT_FORMAT "org.apache.paimon.hive.mapred.PaimonInputFormat"
#define OUTPUT_FORMAT "org.apache.paimon.hive.mapred.PaimonOutputFormat"
#define SERDE "org.apache.paimon.hive.PaimonSerDe"
#define STORAGE_HANDLER "org.apache.paimon.hive.PaimonStorageHandler"

/* A table's options may not set these, since they say where its files are and who removes them. */
#define OWN_PARAMETERS \
	LOCATION_PARAMETER " EXTERNAL TRANSLATED_TO_EXTERNAL external.table.purge storage_handler " \
					   "table_type transactional"

#define MAX_CHAR_LENGTH 255
#define MAX_VARCHAR_LENGTH 65535
#define MAX_COMMENT_BYTES 255

/* The numbers of the fields of Hive's Table, StorageDescriptor and FieldSchema. */
enum
{
	TABLE_NAME = 1,
	TABLE_DATABASE = 2,
	TABLE_OWNER = 3,
	TABLE_CREATE_TIME = 4,
	TABLE_RETENTION = 6,
	TABLE_STORAGE = 7,
	TABLE_PARTITION_KEYS = 8,
	TABLE_PARAMETERS = 9,
	TABLE_TYPE = 12,

	DESCRIPTOR_COLUMNS = 1,
	DESCRIPTOR_LOCATION = 2,
	DESCRIPTOR_INPUT_FORMAT = 3,
	DESCRIPTOR_OUTPUT_FORMAT = 4,
	DESCRIPTOR_SERDE = 7,

	COLUMN_NAME = 1,
};

bool
hive_table_is_paimon(const Thrift *table)
{
	const Thrift *storage = thrift_member(table, TABLE_STORAGE);

	return string_equal(thrift_get_string(storage, DESCRIPTOR_INPUT_FORMAT, NULL), INPUT_FORMAT) &&
		   string_equal(thrift_get_string(storage, DESCRIPTOR_OUTPUT_FORMAT, NULL), OUTPUT_FORMAT);
}

const char *
hive_table_name(const Thrift *table)
{
	const char *name = thrift_get_string(table, TABLE_NAME, NULL);

	require_intact(name, "the Hive metastore sent a table without a name");
	return name;
}

void
hive_table_set_name(Thrift *table, const char *name)
{
	thrift_put(table, TABLE_NAME, thrift_new_string(name));
}

static bool
is_true(const Properties *parameters, const char *key)
{
	return string_equal_any_case(properties_get(parameters, key, ""), "true");
}

TableEntry
hive_table_entry(const Thrift *table)
{
	Properties parameters = thrift_get_properties(table, TABLE_PARAMETERS);
	const char *location = properties_get(
		&parameters, LOCATION_PARAMETER,
		thrift_get_string(thrift_member(table, TABLE_STORAGE), DESCRIPTOR_LOCATION, NULL));

	require_intact(location, "the Hive metastore has no location for table \"%s\"",
				   hive_table_name(table));

	/* Hive 4 turns a managed table into an external one that is purged when it is dropped. */
	return (TableEntry){
		.location = location,
		.keeps_files = !string_equal(thrift_get_string(table, TABLE_TYPE, NULL), "MANAGED_TABLE") &&
					   !is_true(&parameters, "external.table.purge"),
		.audit.owner = thrift_get_string(table, TABLE_OWNER, NULL),
		.audit.created_millis =
			(int32_t) thrift_get_integer(table, TABLE_CREATE_TIME, 0) * MILLIS_PER_SECOND,
	};
}

static const char *hive_type(const DataType *type);

static const char *
struct_type(const DataType *type)
{
	StringList fields = {0};

	for (int i = 0; i < type->nfields; i++)
		string_list_add(
			&fields, string_format("%s:%s", type->fields[i].name, hive_type(type->fields[i].type)));
	return string_format("struct<%s>", string_list_join(fields, ","));
}

static const char *
hive_type(const DataType *type)
{
	switch (type->kind)
	{
		case TYPE_BOOLEAN:
		case TYPE_TINYINT:
		case TYPE_SMALLINT:
		case TYPE_INT:
		case TYPE_BIGINT:
		case TYPE_FLOAT:
		case TYPE_DOUBLE:
		case TYPE_DATE:
			return string_lower(type_name(type));
		case TYPE_DECIMAL:
			return string_format("decimal(%d,%d)", type->precision, type->scale);
		case TYPE_CHAR:
			return type->precision > MAX_CHAR_LENGTH ? "string"
													 : string_format("char(%d)", type->precision);
		case TYPE_VARCHAR:
			return type->precision > MAX_VARCHAR_LENGTH
					   ? "string"
					   : string_format("varchar(%d)", type->precision);
		case TYPE_TIME:
			return "string";
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMP_LTZ:
			return "timestamp";
		case TYPE_BINARY:
		case TYPE_VARBINARY:
		case TYPE_BLOB:
			return "binary";
		case TYPE_ARRAY:
		case TYPE_VECTOR:
			return string_format("array<%s>", hive_type(type->element));
		case TYPE_MAP:
		case TYPE_MULTISET:
			return string_format("map<%s,%s>", hive_type(type->element->fields[0].type),
								 hive_type(type->element->fields[1].type));
		case TYPE_ROW:
		case TYPE_VARIANT:
			return struct_type(type);
		default:
			fail(FAIL_UNSUPPORTED, "a Hive metastore has no type for %s", type_name(type));
	}
}

/* On one line, and short enough for the metastore's column. */
static const char *
column_comment(const char *description)
{
	if (!description)
		return NULL;

	char *comment = string_copy(description);

	comment[utf8_valid_length(bytes_of(comment, LESSER(strlen(comment), MAX_COMMENT_BYTES)))] =
		'\0';
	for (char *c = comment; (c = strpbrk(c, "\r\n")) != NULL;)
		*c = ' ';
	return comment;
}

static bool
has_column(const Thrift *columns, const char *name)
{
	for (int i = 0; i < thrift_length(columns); i++)
	{
		if (string_equal_any_case(thrift_get_string(thrift_item(columns, i), COLUMN_NAME, ""),
								  name))
			return true;
	}
	return false;
}

/* Hive reads names in any letter case. */
static Thrift *
columns_of(const DataType *row_type, const Thrift *except)
{
	Thrift **columns = mem_new_array(Thrift *, row_type->nfields);
	StringList names = {0};

	for (const Field *field = row_type->fields; field < row_type->fields + row_type->nfields;
		 field++)
	{
		const char *name = string_lower(field->name);

		check_interrupts();
		if (string_list_find(names, name) >= 0)
			fail(FAIL_DUPLICATE_COLUMN, "a Hive metastore cannot tell column \"%s\" from another",
				 field->name);
		if (has_column(except, name))
			continue;
		columns[names.count] =
			THRIFT_STRUCT(thrift_new_string(field->name), thrift_new_string(hive_type(field->type)),
						  thrift_new_string(column_comment(field->description)));
		string_list_add(&names, name);
	}
	return thrift_new_list(columns, names.count);
}

static Thrift *
partition_keys_of(const TableSchema *schema)
{
	const char *tag_column = properties_get(&schema->options, "metastore.tag-to-partition", NULL);

	if (properties_get_boolean(&schema->options, "metastore.partitioned-table", false) &&
		schema->partition_keys.count > 0)
		return columns_of(schema->partition_type, NULL);
	if (tag_column)
		return THRIFT_LIST(
			THRIFT_STRUCT(thrift_new_string(tag_column), thrift_new_string("string")));
	return thrift_new_list(NULL, 0);
}

static void
copy_parameters(Properties *parameters, const Properties *properties, bool removes)
{
	StringList own = string_split(OWN_PARAMETERS, ' ');

	for (int i = 0; i < properties->count; i++)
	{
		if (string_list_find(own, properties->items[i].key) < 0)
			properties_set(parameters, properties->items[i].key,
						   removes ? NULL : properties->items[i].value);
	}
}

void
hive_table_update(Thrift *table, const Properties *old, const Properties *properties,
				  const TableSchema *schema)
{
	Properties parameters = thrift_get_properties(table, TABLE_PARAMETERS);

	copy_parameters(&parameters, old, true);
	copy_parameters(&parameters, properties, false);
	if (schema->comment)
		properties_set(&parameters, "comment", schema->comment);
	thrift_put(table, TABLE_PARAMETERS, thrift_new_properties(&parameters));
	thrift_put(thrift_member(table, TABLE_STORAGE), DESCRIPTOR_COLUMNS,
			   columns_of(schema->row_type, thrift_member(table, TABLE_PARTITION_KEYS)));
}

Thrift *
hive_table_create(TableName name, const TableEntry *entry, const Properties *properties,
				  const TableSchema *schema, bool has_location_in_properties)
{
	Properties none = {0};
	Properties parameters = {0};
	Thrift *storage =
		THRIFT_STRUCT(NULL, has_location_in_properties ? NULL : thrift_new_string(entry->location),
					  thrift_new_string(INPUT_FORMAT), thrift_new_string(OUTPUT_FORMAT));
	Thrift *table = THRIFT_STRUCT(
		thrift_new_string(name.table), thrift_new_string(name.database),
		thrift_new_string(entry->audit.owner),
		thrift_new_int32((int32_t) (entry->audit.created_millis / MILLIS_PER_SECOND)));

	properties_set(&parameters, "table_type", "PAIMON");
	properties_set(&parameters, "storage_handler", STORAGE_HANDLER);
	properties_set(&parameters, "EXTERNAL", entry->keeps_files ? "TRUE" : NULL);
	properties_set(&parameters, LOCATION_PARAMETER,
				   has_location_in_properties ? entry->location : NULL);
	thrift_put(storage, DESCRIPTOR_SERDE,
			   THRIFT_STRUCT(NULL, thrift_new_string(SERDE), thrift_new_properties(&none)));
	thrift_put(table, TABLE_RETENTION, thrift_new_int32(INT32_MAX));
	thrift_put(table, TABLE_STORAGE, storage);
	thrift_put(table, TABLE_PARTITION_KEYS, partition_keys_of(schema));
	thrift_put(table, TABLE_PARAMETERS, thrift_new_properties(&parameters));
	thrift_put(table, TABLE_TYPE,
			   thrift_new_string(entry->keeps_files ? "EXTERNAL_TABLE" : "MANAGED_TABLE"));
	hive_table_update(table, &none, properties, schema);
	return table;
}
