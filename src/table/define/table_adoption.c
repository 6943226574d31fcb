/*
 * table_adoption.c
 *	  Registering a table whose files exist already.
 *
 * Files make sense only under the schema that they were written with, so that is
 * the one that is registered.  The caller's serves to catch a mistaken path.
 */
#include "table/define/table_adoption.h"

#include "base/error.h"
#include "io/uri.h"

static void
require_agreement(const char *path, const char *what, const char *given, const char *stored)
{
	if (string_equal(given, stored))
		return;
	fail_with(FAIL_BAD_ARGUMENT,
			  string_format("The table has (%s), and the call has (%s).", stored, given),
			  "Describe the table as it is; its keys and options may be left out.",
			  "the existing table at \"%s\" differs in %s", uri_redact(path), what);
}

/* Types are not compared: a model cannot spell them all, and only the stored ones are used. */
static const char *
column_names(const DataType *row_type)
{
	StringList names = {0};

	for (int i = 0; i < row_type->nfields; i++)
		string_list_add(&names, row_type->fields[i].name);
	string_list_sort(names);
	return string_list_join(names, ", ");
}

static void
require_same_key(const char *path, const char *what, StringList given, StringList stored)
{
	if (given.count > 0)
		require_agreement(path, what, string_list_join(given, ", "),
						  string_list_join(stored, ", "));
}

const TableSchema *
table_adoption_schema(const TableDefinition *definition, const TableSchema *stored)
{
	const char *path = properties_get(&definition->options, "path", NULL);
	Properties options = properties_copy(&stored->options);
	Json *json = json_new_object();

	properties_set(&options, "path", path);
	require_agreement(path, "its columns", column_names(definition->row_type),
					  column_names(stored->row_type));
	require_same_key(path, "its primary key", definition->primary_keys, stored->primary_keys);
	require_same_key(path, "its partition key", definition->partition_keys, stored->partition_keys);
	for (int i = 0; i < definition->options.count; i++)
	{
		const Property *given = &definition->options.items[i];

		require_agreement(path, string_format("option \"%s\"", given->key), given->value,
						  properties_get(&options, given->key, ""));
	}

	json_put(json, "fields", json_require(stored->json, "fields"));
	json_put(json, "partitionKeys", json_new_strings(stored->partition_keys));
	json_put(json, "primaryKeys", json_new_strings(stored->primary_keys));
	json_put(json, "options", json_new_properties(&options));
	if (stored->comment)
		json_put(json, "comment", json_new_string(stored->comment));
	return schema_from_catalog(json, stored->id);
}
