/*
 * table_definition.c
 *	  From what is asked of a new table to its first schema.
 */
#include "table/define/table_definition.h"

#include "table/define/definition_rules.h"
#include "table/define/table_options.h"

static Json *fields_json(const DataType *row, StringList keys, int *next_id);

/* Flink and Spark let the keys be given as options. */
static void
take_keys_from_option(TableDefinition *table, const char *name, StringList *keys)
{
	const char *value = properties_get(&table->options, name, NULL);

	if (!value)
		return;
	require_valid(keys->count == 0, "table option \"%s\" repeats an argument", name);
	*keys = string_split(value, ',');
	properties_set(&table->options, name, NULL);
}

Json *
definition_type_json(const DataType *type, bool not_null, int *next_id)
{
	const char *suffix = not_null ? " NOT NULL" : "";
	bool is_row = type->kind == TYPE_ROW;

	if (!is_row && type->kind != TYPE_ARRAY)
		return json_new_string(string_format("%s%s", type_name(type), suffix));

	Json *json = json_new_object();

	json_put(json, "type",
			 json_new_string(string_format("%s%s", is_row ? "ROW" : "ARRAY", suffix)));
	if (is_row)
		json_put(json, "fields", fields_json(type, (StringList){0}, next_id));
	else
		json_put(json, "element",
				 definition_type_json(type->element, type->element->not_null, next_id));
	return json;
}

static Json *
fields_json(const DataType *row, StringList keys, int *next_id)
{
	Json *fields = json_new_array();

	for (int i = 0; i < row->nfields; i++)
	{
		const Field *field = &row->fields[i];
		bool not_null = field->type->not_null || string_list_find(keys, field->name) >= 0;
		Json *json = json_new_object();

		json_put(json, "id", json_new_integer((*next_id)++));
		json_put(json, "name", json_new_string(field->name));
		json_put(json, "type", definition_type_json(field->type, not_null, next_id));
		if (field->description)
			json_put(json, "description", json_new_string(field->description));
		json_append(fields, json);
	}
	return fields;
}

static TableSchema *
schema_of(const TableDefinition *table)
{
	Json *json = json_new_object();
	int next_id = 0;

	json_put(json, "fields", fields_json(table->row_type, table->primary_keys, &next_id));
	json_put(json, "partitionKeys", json_new_strings(table->partition_keys));
	json_put(json, "primaryKeys", json_new_strings(table->primary_keys));
	json_put(json, "options", json_new_properties(&table->options));
	if (table->comment)
		json_put(json, "comment", json_new_string(table->comment));
	return schema_from_catalog(json, 0);
}

void
table_definition_normalize(TableDefinition *table)
{
	table->options = table_options_normalize(&table->options);
	take_keys_from_option(table, "primary-key", &table->primary_keys);
	take_keys_from_option(table, "partition", &table->partition_keys);
}

void
table_definition_add_defaults(TableDefinition *table, const Properties *defaults)
{
	for (int i = 0; i < defaults->count; i++)
	{
		const Property *option = &defaults->items[i];

		if (!properties_get(&table->options, option->key, NULL))
			properties_set(&table->options, option->key, option->value);
	}
}

/* Only dynamic buckets have the index that finds a key in another partition. */
static void
require_unique_keys(const TableDefinition *table)
{
	if (table->primary_keys.count == 0 ||
		properties_get_integer(&table->options, "bucket", BUCKET_UNASSIGNED) == BUCKET_UNASSIGNED)
		return;
	for (int i = 0; i < table->partition_keys.count; i++)
		require_valid(string_list_find(table->primary_keys, table->partition_keys.items[i]) >= 0,
					  "the primary key must include every partition column");
}

const TableSchema *
table_definition_schema(const TableDefinition *table)
{
	definition_check(table);
	require_unique_keys(table);

	const TableSchema *schema = schema_of(table);

	definition_check_readable(schema);
	return schema;
}
