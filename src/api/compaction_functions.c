/*
 * compaction_functions.c
 *	  paimon.compact, rescale.
 */
#include "postgres.h"

#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "api/api.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "base/progress.h"
#include "bridge/convert/jsonb_properties.h"
#include "bridge/lake_lock.h"
#include "bridge/owned_table.h"
#include "spec/partition.h"
#include "table/compact/compaction.h"
#include "table/compact/rescale.h"
#include "vector/value_parse.h"

#define PARTITIONS_HINT \
	"Give an object such as {\"day\": \"2026-01-01\"}, or an array of such objects."

PG_FUNCTION_INFO_V1(paimon_compact);
PG_FUNCTION_INFO_V1(paimon_rescale);

/* Another compaction in this cluster would only undo this one's work, so it waits for that. */
static OwnedTable
arg_table(FunctionCallInfo fcinfo)
{
	Oid relid = arg_relation(fcinfo, 0);

	lake_lock(&owned_table_open(relid).source->version->table->dir, LAKE_MAINTENANCE, true);
	progress_begin(relid, NULL);
	return owned_table_open(relid);
}

/* By its name in the foreign table, or else in Paimon. */
static const Field *
find_column(const OwnedTable *table, const char *name)
{
	AttrNumber attnum = get_attnum(table->relid, string_to_server(name));
	int position = source_find_column(table->source,
									  attnum > 0 ? source_column_name(table->relid, attnum) : name);

	if (position < 0)
		fail(FAIL_UNDEFINED_COLUMN, "column \"%s\" of Paimon table \"%s\" does not exist", name,
			 source_label(&table->source->name));
	return &table->source->named_type->fields[position];
}

/* The text is NULL for a JSON null. */
static const Predicate *
partition_condition(const OwnedTable *table, const char *name, const char *text)
{
	const TableVersion *version = table->source->version;
	const TableSchema *schema = version->schema;
	const Field *field = find_column(table, name);
	int column = type_find_field_id(schema->partition_type, field->id);
	Value value = value_of_string(text);

	if (column < 0)
		fail_with(FAIL_BAD_ARGUMENT,
				  schema->partition_keys.count == 0
					  ? "The table is not partitioned."
					  : string_format("It is partitioned by %s.",
									  string_list_join(schema->partition_keys, ", ")),
				  NULL, "column \"%s\" is not a partition column of Paimon table \"%s\"", name,
				  source_label(&table->source->name));
	if (!text || string_equal(text, partition_default_name(schema)))
		return predicate_leaf(PREDICATE_IS_NULL, column, field->type, NULL, 0);
	if (field->type->storage != STORAGE_BYTES &&
		(!value_parse(field->type, bytes_of_string(text), version->context.writer_zone, &value) ||
		 value.is_null))
		fail(FAIL_BAD_ARGUMENT, "invalid value \"%s\" for partition column \"%s\" of type %s", text,
			 name, type_name(field->type));
	return predicate_leaf(PREDICATE_IN, column, field->type, mem_copy(&value, sizeof(value)), 1);
}

static const Predicate *
partitions_of_object(const OwnedTable *table, Jsonb *object)
{
	StringList nulls = {0};
	const Predicate *all = NULL;

	if (!JB_ROOT_IS_OBJECT(object))
		fail_with(FAIL_BAD_ARGUMENT, NULL, PARTITIONS_HINT, "invalid argument \"partitions\"");

	Properties values =
		properties_from_jsonb_with_nulls(JsonbPGetDatum(object), "argument \"partitions\"", &nulls);

	for (int i = 0; i < values.count; i++)
		all = predicate_combine(
			PREDICATE_AND, all,
			partition_condition(table, values.items[i].key, values.items[i].value));
	for (int i = 0; i < nulls.count; i++)
		all =
			predicate_combine(PREDICATE_AND, all, partition_condition(table, nulls.items[i], NULL));
	return all;
}

/* Over the table's partition type; NULL for all. */
static const Predicate *
arg_partitions(FunctionCallInfo fcinfo, int position, const OwnedTable *table)
{
	if (PG_ARGISNULL(position))
		return NULL;

	Jsonb *json = PG_GETARG_JSONB_P(position);

	if (!JB_ROOT_IS_ARRAY(json))
		return partitions_of_object(table, json);

	int count = (int) JB_ROOT_COUNT(json);
	const Predicate **parts = mem_new_array(const Predicate *, count);

	for (int i = 0; i < count; i++)
		parts[i] = partitions_of_object(
			table, JsonbValueToJsonb(getIthJsonbValueFromContainer(&json->root, i)));
	return count == 0 ? predicate_false() : predicate_combine_all(PREDICATE_OR, parts, count);
}

static CompactionStrategy
arg_strategy(FunctionCallInfo fcinfo, int position)
{
	const char *name = arg_string_or_null(fcinfo, position);

	if (!name || string_equal_any_case(string_trim(name), "full"))
		return COMPACT_FULL;
	if (!string_equal_any_case(string_trim(name), "minor"))
		fail_with(FAIL_BAD_ARGUMENT, NULL, "The strategies are 'full' and 'minor'.",
				  "unknown compaction strategy \"%s\"", name);
	return COMPACT_MINOR;
}

static StringList
arg_order_by(FunctionCallInfo fcinfo, int position, const OwnedTable *table)
{
	StringList names = arg_strings(fcinfo, position);

	if (names.count > 0 && schema_has_primary_key(table->source->version->schema))
		fail_with(FAIL_UNSUPPORTED, "Its files are sorted by its primary key.",
				  "Leave out the argument \"order_by\".", "cannot sort Paimon table \"%s\"",
				  source_label(&table->source->name));
	for (int i = 0; i < names.count; i++)
		names.items[i] = find_column(table, names.items[i])->name;
	return names;
}

Datum
paimon_compact(PG_FUNCTION_ARGS)
{
	OwnedTable table = arg_table(fcinfo);
	CompactionRequest request = {
		.version = table.source->version,
		.partitions = arg_partitions(fcinfo, 1, &table),
		.strategy = arg_strategy(fcinfo, 2),
		.order_by = arg_order_by(fcinfo, 3, &table),
		.allows_shared_writes = table.allows_shared_writes,
	};
	CompactionResult result = table_compact(&request);
	ResultRow row = {0};

	if (result.snapshot_id == 0)
		row_add_null(&row);
	else
		row_add(&row, Int64GetDatum(result.snapshot_id));
	row_add(&row, Int32GetDatum((int32) result.files_before));
	row_add(&row, Int32GetDatum((int32) result.files_after));
	row_add_size(&row, result.bytes_before);
	row_add_size(&row, result.bytes_after);
	return row_result(fcinfo, &row);
}

Datum
paimon_rescale(PG_FUNCTION_ARGS)
{
	OwnedTable table = arg_table(fcinfo);

	arg_require(fcinfo, 1);

	RescaleRequest request = {table.source->version, arg_partitions(fcinfo, 2, &table),
							  PG_GETARG_INT32(1), table.allows_shared_writes};
	int64_t option = properties_get_integer(&request.version->schema->options, "bucket", 0);

	if (request.buckets <= 0)
		fail(FAIL_BAD_ARGUMENT, "argument \"buckets\" must be positive");

	int64_t snapshot_id = table_rescale(&request);

	if (request.partitions && option > 0 && option != request.buckets)
		notice_with("Change it with paimon.set_table_options(), or rescale the whole table.",
					"these partitions cannot be written while the option \"bucket\" of Paimon "
					"table \"%s\" is %" PRId64,
					source_label(&table.source->name), option);
	if (snapshot_id == 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(snapshot_id);
}
