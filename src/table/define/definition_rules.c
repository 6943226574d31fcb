/*
 * definition_rules.c
 *	  What Java demands of a table's columns, keys and options.
 *
 * On a filesystem catalog nobody else checks a schema before it is stored, and
 * Java would fail only when it came to use the table.
 */
#include "table/define/definition_rules.h"

#include "spec/file_index_write.h"
#include "table/merge/engine/engine.h"
#include "table/read_rules.h"

static const char *
option(const TableDefinition *table, const char *name)
{
	return properties_get(&table->options, name, NULL);
}

static bool
option_is(const TableDefinition *table, const char *name, const char *value)
{
	return option(table, name) && string_equal_any_case(option(table, name), value);
}

static bool
contains(StringList list, const char *item)
{
	return string_list_find(list, item) >= 0;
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
check_keys(const TableDefinition *table)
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
	require_valid(shared == table->partition_keys.count || !option(table, "sequence.field"),
				  "with \"sequence.field\", the primary key must include every partition column");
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
check_time_field(const TableDefinition *table)
{
	StringList names = columns_of_option(table, "record-level.time-field", false);

	for (int i = 0; i < names.count; i++)
	{
		const DataType *type =
			table->row_type->fields[type_find_field(table->row_type, names.items[i])].type;

		require_valid(type->kind == TYPE_INT || type->kind == TYPE_BIGINT ||
						  type_is_timestamp(type),
					  "column \"%s\" of type %s cannot be the \"record-level.time-field\"",
					  names.items[i], type_name(type));
	}
}

static void
check_column_options(const TableDefinition *table)
{
	StringList sequence = columns_of_option(table, "sequence.field", true);

	columns_of_option(table, "rowkind.field", false);
	columns_of_option(table, "vector-field", true);
	check_time_field(table);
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
create_reader(void *arg)
{
	const TableSchema *schema = arg;
	ReadRules rules = read_rules_of(schema);

	if (rules.engine == ENGINE_AGGREGATION)
		aggregation_engine_create(schema, schema->row_type);
	else if (rules.engine == ENGINE_PARTIAL_UPDATE)
		partial_update_engine_create(schema, schema->row_type, rules.ignore_delete);
}

void
definition_check(const TableDefinition *table)
{
	int64_t buckets = properties_get_integer(&table->options, "bucket", BUCKET_UNASSIGNED);

	check_fields(table);
	check_keys(table);
	check_buckets(table, buckets);
	check_column_options(table);
	check_combinations(table, buckets);
	check_retention(&table->options);
	file_index_check_options(&table->options, table->row_type);
}

void
definition_check_readable(const TableSchema *schema)
{
	Failure failure;

	if (failure_catch(create_reader, (void *) schema, &failure))
		return;
	if (failure.kind != FAIL_UNSUPPORTED)
		failure.kind = FAIL_BAD_ARGUMENT;
	failure_raise(&failure);
}
