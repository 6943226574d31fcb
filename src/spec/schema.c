/*
 * schema.c
 *	  One version of a table's columns, keys and options.
 */
#include "spec/schema.h"

#include "base/error.h"
#include "base/memory.h"
#include "spec/type_parser.h"

#define FIRST_SYSTEM_FIELD_ID (INT32_MAX / 2)

const DataType *
schema_project(const TableSchema *schema, StringList names)
{
	Field *fields = mem_new_array(Field, names.count);

	for (int i = 0; i < names.count; i++)
	{
		int position = type_find_field(schema->row_type, names.items[i]);

		check_interrupts();
		require_intact(position >= 0, "schema %" PRId64 " refers to a column \"%s\" that it lacks",
					   schema->id, names.items[i]);
		fields[i] = schema->row_type->fields[position];
	}
	return type_row(fields, names.count);
}

TableSchema *
schema_from_catalog(const Json *json, int64_t id)
{
	TableSchema *schema = mem_new(TableSchema);
	StringList sort_key = {0};

	schema->id = id;
	schema->row_type = type_parse_fields(json_require(json, "fields"));
	schema->partition_keys = json_get_strings(json, "partitionKeys");
	schema->primary_keys = json_get_strings(json, "primaryKeys");
	schema->options = json_get_properties(json, "options");
	schema->comment = json_get_string(json, "comment", NULL);
	schema->time_millis = json_get_integer(json, "timeMillis", 0);
	schema->json = json;

	for (int i = 0; i < schema->row_type->nfields; i++)
		require_intact(schema->row_type->fields[i].id < FIRST_SYSTEM_FIELD_ID,
					   "field id %d is reserved for a system column",
					   schema->row_type->fields[i].id);

	schema->partition_type = schema_project(schema, schema->partition_keys);
	for (int i = 0; i < schema->primary_keys.count; i++)
	{
		check_interrupts();
		if (string_list_find(schema->partition_keys, schema->primary_keys.items[i]) < 0)
			string_list_add(&sort_key, schema->primary_keys.items[i]);
	}
	schema->key_type = schema_project(schema, sort_key);
	return schema;
}

static void
set_default(TableSchema *schema, const char *key, const char *value)
{
	properties_set(&schema->options, key, properties_get(&schema->options, key, value));
}

TableSchema *
schema_from_file(const Json *json)
{
	int64_t version = json_get_integer(json, "version", 1);

	if (version > NEWEST_SCHEMA_VERSION)
		fail(FAIL_UNSUPPORTED, "schema version %" PRId64 " is not supported", version);

	TableSchema *schema = schema_from_catalog(json, json_require_integer(json, "id"));

	if (version <= 1)
		set_default(schema, "bucket", "1");
	if (version <= 2)
		set_default(schema, "file.format", "orc");
	return schema;
}

static int32_t
highest_field_id(const DataType *type)
{
	int32_t highest = type->element ? highest_field_id(type->element) : NO_FIELD_ID;

	for (int i = 0; i < type->nfields; i++)
	{
		int32_t below = highest_field_id(type->fields[i].type);

		highest = GREATER(highest, GREATER(type->fields[i].id, below));
	}
	return highest;
}

int32_t
schema_highest_field_id(const TableSchema *schema)
{
	int64_t recorded = json_get_integer(schema->json, "highestFieldId", NO_FIELD_ID);
	int32_t in_use = highest_field_id(schema->row_type);

	require_intact(recorded < FIRST_SYSTEM_FIELD_ID && in_use < FIRST_SYSTEM_FIELD_ID,
				   "schema %" PRId64 " has no field ids left", schema->id);
	return (int32_t) GREATER(recorded, in_use);
}
