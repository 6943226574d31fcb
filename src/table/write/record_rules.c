/*
 * record_rules.c
 *	  What a table's merge engine and ordering mean for the records that we write.
 */
#include "table/write/record_rules.h"

#include "vector/decimal.h"

static ColumnFold
fold_of_function(const char *name)
{
	static const struct
	{
		const char *name;
		ColumnFold fold;
	} folds[] = {
		{"primary-key", FOLD_LAST},
		{"last_value", FOLD_LAST},
		{"last_non_null_value", FOLD_LAST_NON_NULL},
		{"min", FOLD_IDEMPOTENT},
		{"max", FOLD_IDEMPOTENT},
		{"bool_and", FOLD_IDEMPOTENT},
		{"bool_or", FOLD_IDEMPOTENT},
		{"sum", FOLD_COMMUTATIVE},
		{"product", FOLD_COMMUTATIVE},
		{"rbm32", FOLD_COMMUTATIVE},
		{"rbm64", FOLD_COMMUTATIVE},
		{"merge_map_with_keytime", FOLD_ONE_BY_ONE},
	};

	for (int i = 0; i < COUNT_OF(folds); i++)
	{
		if (string_equal(folds[i].name, name))
			return folds[i].fold;
	}
	return FOLD_ORDERED;
}

/* NULL if the column has none, as one in a sequence group need not. */
static const char *
function_of_column(const RecordRules *rules, int column)
{
	const TableSchema *schema = rules->version->schema;

	if (!rules->engine)
		return NULL;
	if (!rules->has_groups)
		return rules->engine->column_functions[column]->function->name;
	if (rules->columns[column].is_ordering)
		return NULL;
	return field_function_name(schema, schema->row_type->fields[column].name);
}

static void
describe_columns(RecordRules *rules, StringList group_ordering)
{
	const TableSchema *schema = rules->version->schema;

	rules->columns = mem_new_array(RecordColumn, rules->row_type->nfields);
	for (int i = 0; i < rules->row_type->nfields; i++)
	{
		const Field *field = &rules->row_type->fields[i];
		RecordColumn *column = &rules->columns[i];

		column->is_ordering = string_list_find(schema->primary_keys, field->name) >= 0 ||
							  string_list_find(rules->read.sequence_fields, field->name) >= 0 ||
							  string_list_find(group_ordering, field->name) >= 0;

		const char *function = function_of_column(rules, i);

		column->fold = function ? fold_of_function(function) : FOLD_LAST;
		rules->keeps_first_values |= function && string_after(function, "first_");
		if (string_equal(function, sum_function.name))
			column->sum = field_aggregator_create(schema, field, function);
	}
}

static int
find_kind_column(const TableSchema *schema)
{
	const char *name = properties_get(&schema->options, "rowkind.field", NULL);
	int column = name ? type_find_field(schema->row_type, name) : -1;

	if (name && (column < 0 || !type_is_string(schema->row_type->fields[column].type)))
		fail(FAIL_BAD_OPTION, "table option \"rowkind.field\" = \"%s\" names no string column",
			 name);
	return column;
}

RecordRules *
record_rules_of(const TableVersion *version)
{
	const TableSchema *schema = version->schema;
	const Properties *options = &schema->options;
	RecordRules *rules = mem_new(RecordRules);
	StringList group_ordering = {0};

	rules->version = version;
	rules->row_type = schema->row_type;
	rules->read = read_rules_of(schema);
	rules->sequence_columns =
		type_positions(schema_project(schema, rules->read.sequence_fields), schema->row_type);
	rules->kind_column = find_kind_column(schema);
	rules->ignores_update_before = properties_get_boolean(options, "ignore-update-before", false);
	if (rules->read.engine == ENGINE_AGGREGATION)
	{
		rules->engine = aggregation_engine_create(schema, schema->row_type);
		rules->removes_on_delete =
			properties_get_boolean(options, "aggregation.remove-record-on-delete", false);
	}
	else if (rules->read.engine == ENGINE_PARTIAL_UPDATE)
	{
		rules->engine =
			partial_update_engine_create(schema, schema->row_type, rules->read.ignore_delete);
		group_ordering = partial_update_ordering_columns(schema);
		rules->has_groups = group_ordering.count > 0;
		rules->removes_on_delete =
			!rules->has_groups &&
			properties_get_boolean(options, "partial-update.remove-record-on-delete", false);
		rules->removes_by_group =
			rules->has_groups &&
			properties_get(options, "partial-update.remove-record-on-sequence-group", NULL);
	}
	describe_columns(rules, group_ordering);
	return rules;
}

int
sequence_field_compare(const RecordRules *rules, int index, Value a, Value b)
{
	int order = value_compare(rules->row_type->fields[rules->sequence_columns[index]].type, a, b);

	/* NULL is oldest in either direction. */
	return rules->read.sequence_descending && !a.is_null && !b.is_null ? -order : order;
}

bool
row_kind_parse(Value text, RowKind *kind)
{
	if (text.is_null || text.bytes.length != 2)
		return false;

	const char name[] = {(char) text.bytes.data[0], (char) text.bytes.data[1], '\0'};

	for (*kind = ROW_INSERT; *kind <= ROW_DELETE; (*kind)++)
	{
		if (string_equal_any_case(name, row_kind_name(*kind)))
			return true;
	}
	return false;
}

bool
computed_value_fits(const DataType *type, Value value)
{
	if (value.is_null)
		return !type->not_null;
	return type->kind != TYPE_DECIMAL || decimal_fits(value.integer, type->precision);
}
