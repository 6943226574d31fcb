/*
 * table_definition.c
 *	  From what is asked of a new table to its first schema.
 *
 * On a filesystem catalog nobody else checks a schema before it is stored, and
 * Java would fail only when it came to use the table.
 */
#include "table/table_definition.h"

#include "base/error.h"
#include "table/merge/engine/engine.h"
#include "table/read_rules.h"
#include "table/table_options.h"

#define require_valid(condition, ...) \
	do \
	{ \
		if (!(condition)) \
			fail(FAIL_BAD_ARGUMENT, __VA_ARGS__); \
	} while (0)

static Json *fields_json(const DataType *row, StringList keys, int *next_id);

static const char *
option(const TableDefinition *table, const char *name)
{
	return properties_get(&table->options, name, NULL);
}

static bool
option_is(const TableDefinition *table, const char *name, const char *value)
{
	return string_equal(option(table, name), value);
}

static bool
contains(StringList list, const char *item)
{
	return string_list_find(list, item) >= 0;
}

/* Flink and Spark let the keys be given as options. */
static void
take_keys_from_option(TableDefinition *table, const char *name, StringList *keys)
{
	if (!option(table, name))
		return;
	require_valid(keys->count == 0, "table option \"%s\" repeats an argument", name);
	*keys = string_split(option(table, name), ',');
	properties_set(&table->options, name, NULL);
}

static void
check_columns(const TableDefinition *table, const char *what, StringList names, bool may_be_nested)
{
	for (int i = 0; i < names.count; i++)
	{
		const char *name = names.items[i];
		int position = type_find_field(table->row_type, name);

		require_valid(position >= 0, "column \"%s\" named in %s does not exist", name, what);
		require_valid(string_list_find(names, name) == i, "column \"%s\" appears twice in %s", name,
					  what);

		const DataType *type = table->row_type->fields[position].type;

		require_valid(may_be_nested || !type_is_nested(type),
					  "column \"%s\" of type %s cannot be in %s", name, type_name(type), what);
	}
}

static StringList
columns_of_option(const TableDefinition *table, const char *name, bool may_be_nested)
{
	StringList names = string_split(option(table, name), ',');

	check_columns(table, string_format("table option \"%s\"", name), names, may_be_nested);
	return names;
}

static bool
contains_variant(const DataType *type)
{
	bool found = type->kind == TYPE_VARIANT || (type->element && contains_variant(type->element));

	for (int i = 0; !found && i < type->nfields; i++)
		found = contains_variant(type->fields[i].type);
	return found;
}

static void
check_fields(const TableDefinition *table)
{
	StringList reserved = string_split("_SEQUENCE_NUMBER _VALUE_KIND _LEVEL rowkind _ROW_ID", ' ');
	bool is_parquet = !option(table, "file.format") || option_is(table, "file.format", "parquet");

	require_valid(table->row_type->nfields > 0, "a Paimon table needs at least one column");
	for (int i = 0; i < table->row_type->nfields; i++)
	{
		const Field *field = &table->row_type->fields[i];

		require_valid(!contains(reserved, field->name) && !string_after(field->name, "_KEY_"),
					  "column name \"%s\" is reserved by Paimon", field->name);
		require_valid(is_parquet || !contains_variant(field->type),
					  "column \"%s\" needs VARIANT, which only Parquet files can hold",
					  field->name);
	}
}

static void
check_keys(const TableDefinition *table, int64_t buckets)
{
	int shared = 0;

	check_columns(table, "the primary key", table->primary_keys, false);
	check_columns(table, "the partition key", table->partition_keys, false);
	if (table->primary_keys.count == 0)
		return;

	for (int i = 0; i < table->partition_keys.count; i++)
		shared += contains(table->primary_keys, table->partition_keys.items[i]);
	require_valid(shared < table->primary_keys.count,
				  "the primary key needs a column that is not a partition column");
	if (shared < table->partition_keys.count)
		require_valid(buckets == BUCKET_UNASSIGNED && !option(table, "sequence.field"),
					  "the primary key must include every partition column");
}

static void
check_buckets(const TableDefinition *table, int64_t buckets)
{
	StringList keys = columns_of_option(table, "bucket-key", false);
	bool is_keyed = table->primary_keys.count > 0;

	require_valid(buckets > 0 || buckets == BUCKET_UNASSIGNED ||
					  (buckets == BUCKET_POSTPONED && is_keyed),
				  "invalid number of buckets: %" PRId64, buckets);
	require_valid(buckets != BUCKET_UNASSIGNED || !option(table, "bucket-key"),
				  "table option \"bucket-key\" needs a number of buckets in option \"bucket\"");
	require_valid(buckets < 0 || is_keyed || keys.count > 0,
				  "table option \"bucket\" needs a primary key or option \"bucket-key\"");
	require_valid(buckets > 0 || is_keyed || !option(table, "full-compaction.delta-commits"),
				  "table option \"full-compaction.delta-commits\" needs a primary key or buckets");
	for (int i = 0; i < keys.count; i++)
	{
		require_valid(!contains(table->partition_keys, keys.items[i]),
					  "partition column \"%s\" cannot be in the bucket key", keys.items[i]);
		require_valid(!is_keyed || contains(table->primary_keys, keys.items[i]),
					  "bucket key column \"%s\" is not in the primary key", keys.items[i]);
	}
}

static void
check_column_options(const TableDefinition *table)
{
	StringList sequence = columns_of_option(table, "sequence.field", true);

	columns_of_option(table, "rowkind.field", false);
	columns_of_option(table, "record-level.time-field", false);
	for (int i = 0; i < sequence.count; i++)
		require_valid(
			!option(table, string_format("fields.%s.aggregate-function", sequence.items[i])),
			"sequence field \"%s\" cannot have an aggregate function", sequence.items[i]);

	for (int i = 0; i < table->options.count; i++)
	{
		const char *name = table->options.items[i].key;
		const char *rest = string_after(name, "fields.");

		if (!rest || string_equal(rest, "default-aggregate-function"))
			continue;
		check_columns(table, string_format("table option \"%s\"", name),
					  string_split(string_of_bytes(bytes_of(rest, strcspn(rest, "."))), ','), true);
		if (string_ends_with(name, ".sequence-group"))
			columns_of_option(table, name, true);
	}
}

/* A setting is "name" for any value, or "name=value". */
static bool
has_setting(const TableDefinition *table, const char *setting)
{
	StringList parts = string_split(setting, '=');

	return parts.count == 1 ? option(table, setting) != NULL
							: option_is(table, parts.items[0], parts.items[1]);
}

static void
check_combinations(const TableDefinition *table, int64_t buckets)
{
	static const char *const need_key[] = {
		"changelog-producer=input",
		"changelog-producer=full-compaction",
		"changelog-producer=lookup",
		"streaming-read-overwrite=true",
	};
	static const char *const conflicts[][2] = {
		{"merge-engine=first-row", "sequence.field"},
		{"merge-engine=first-row", "deletion-vectors.enabled=true"},
		{"merge-engine=first-row", "changelog-producer=input"},
		{"merge-engine=first-row", "changelog-producer=full-compaction"},
		{"changelog-producer=full-compaction", "deletion-vectors.enabled=true"},
		{"changelog-producer=full-compaction", "streaming-read-overwrite=true"},
		{"changelog-producer=lookup", "streaming-read-overwrite=true"},
		{"changelog-producer=lookup", "full-compaction.delta-commits"},
		{"ignore-delete=true", "partial-update.remove-record-on-delete=true"},
	};
	bool is_keyed = table->primary_keys.count > 0;
	bool tracks_rows = has_setting(table, "row-tracking.enabled=true");

	for (int i = 0; i < COUNT_OF(need_key); i++)
		require_valid(is_keyed || !has_setting(table, need_key[i]),
					  "table option \"%s\" needs a primary key", need_key[i]);
	for (int i = 0; i < COUNT_OF(conflicts); i++)
		require_valid(!has_setting(table, conflicts[i][0]) || !has_setting(table, conflicts[i][1]),
					  "table options \"%s\" and \"%s\" cannot be combined", conflicts[i][0],
					  conflicts[i][1]);
	require_valid(!tracks_rows || (!is_keyed && buckets == BUCKET_UNASSIGNED),
				  "table option \"row-tracking.enabled\" allows no primary key and no buckets");
	require_valid(tracks_rows || !has_setting(table, "data-evolution.enabled=true"),
				  "table option \"data-evolution.enabled\" needs \"row-tracking.enabled\"");
}

static void
check_retention(const Properties *options)
{
	int64_t least = 10;
	int64_t most = INT32_MAX;

	/* The limits for changelogs default to those for snapshots. */
	for (int i = 0; i < 2; i++)
	{
		const char *prefix = i == 0 ? "snapshot.num-retained" : "changelog.num-retained";

		least = properties_get_integer(options, string_format("%s.min", prefix), least);
		most = properties_get_integer(options, string_format("%s.max", prefix), most);
		require_valid(least <= most,
					  "table option \"%s.max\" must not be less than \"%s.min\", which is %" PRId64,
					  prefix, prefix, least);
	}
}

/* The readers know which options, and which aggregate functions on which types, make sense. */
static void
check_readable(void *arg)
{
	const TableSchema *schema = arg;
	ReadRules rules = read_rules_of(schema);

	if (rules.engine == ENGINE_AGGREGATION)
		aggregation_engine_create(schema, schema->row_type);
	else if (rules.engine == ENGINE_PARTIAL_UPDATE)
		partial_update_engine_create(schema, schema->row_type, rules.ignore_delete);
}

static Json *
type_json(const DataType *type, bool not_null, int *next_id)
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
		json_put(json, "element", type_json(type->element, type->element->not_null, next_id));
	return json;
}

static Json *
fields_json(const DataType *row, StringList keys, int *next_id)
{
	Json *fields = json_new_array();

	for (int i = 0; i < row->nfields; i++)
	{
		const Field *field = &row->fields[i];
		bool not_null = field->type->not_null || contains(keys, field->name);
		Json *json = json_new_object();

		json_put(json, "id", json_new_integer((*next_id)++));
		json_put(json, "name", json_new_string(field->name));
		json_put(json, "type", type_json(field->type, not_null, next_id));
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

const TableSchema *
table_definition_schema(TableDefinition definition)
{
	TableDefinition *table = &definition;
	Failure failure;

	/* Paimon's default, dynamic buckets, needs an index that we do not maintain. */
	if (table->primary_keys.count > 0 && !option(table, "bucket"))
		properties_set(&table->options, "bucket", "1");

	int64_t buckets = properties_get_integer(&table->options, "bucket", BUCKET_UNASSIGNED);

	check_fields(table);
	check_keys(table, buckets);
	check_buckets(table, buckets);
	check_column_options(table);
	check_combinations(table, buckets);
	check_retention(&table->options);

	TableSchema *schema = schema_of(table);

	if (!failure_catch(check_readable, schema, &failure))
	{
		if (failure.kind != FAIL_UNSUPPORTED)
			failure.kind = FAIL_BAD_ARGUMENT;
		failure_raise(&failure);
	}
	return schema;
}
