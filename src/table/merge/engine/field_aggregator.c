/*
 * field_aggregator.c
 *	  Finding and applying aggregate functions, and the simplest of them.
 */
#include "table/merge/engine/field_aggregator.h"

#include "spec/roaring.h"
#include "spec/roaring64.h"

static Value
take_input(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return input;
}

static Value
take_null(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return NULL_VALUE;
}

static Value
retract_non_null(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return input.is_null ? accumulator : NULL_VALUE;
}

static Value
keep_first(FieldAggregator *aggregator, Value accumulator, Value input)
{
	if (aggregator->has_started)
		return accumulator;
	aggregator->has_started = true;
	return input;
}

static Value
keep_first_non_null(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return input.is_null ? accumulator : keep_first(aggregator, accumulator, input);
}

static Value
keep_least(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return value_compare(aggregator->column->type, accumulator, input) < 0 ? accumulator : input;
}

static Value
keep_greatest(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return value_compare(aggregator->column->type, accumulator, input) < 0 ? input : accumulator;
}

static Value
unite_bitmaps(FieldAggregator *aggregator, Value accumulator, Value input)
{
	bool is_wide = string_equal(aggregator->function->name, "rbm64");
	ErrorScope scope;

	error_scope_enter(&scope, "bitmap of column", aggregator->column->name);

	Bytes united = (is_wide ? roaring64_union : roaring32_union)(accumulator.bytes, input.bytes);

	error_scope_leave(&scope);
	return value_of_bytes(united);
}

static bool
is_scalar(const DataType *type)
{
	return !type_is_nested(type);
}

static bool
is_boolean(const DataType *type)
{
	return type->kind == TYPE_BOOLEAN;
}

static const FieldFunction simple_functions[] = {
	{.name = "primary-key", .add = take_input, .retract = take_input, .sees_nulls = true},
	{.name = "last_value", .add = take_input, .retract = take_null, .sees_nulls = true},
	{.name = "last_non_null_value", .add = take_input, .retract = retract_non_null},
	{.name = "first_value", .add = keep_first, .sees_nulls = true},
	{.name = "first_non_null_value", .add = keep_first_non_null, .sees_nulls = true},
	{.name = "first_not_null_value", .add = keep_first_non_null, .sees_nulls = true},
	{.name = "min", .accepts = is_scalar, .add = keep_least},
	{.name = "max", .accepts = is_scalar, .add = keep_greatest},
	{.name = "bool_and", .accepts = is_boolean, .add = keep_least},
	{.name = "bool_or", .accepts = is_boolean, .add = keep_greatest},
	{.name = "rbm32", .accepts = type_is_binary, .add = unite_bitmaps, .allocates = true},
	{.name = "rbm64", .accepts = type_is_binary, .add = unite_bitmaps, .allocates = true},
};

static const FieldFunction *const other_functions[] = {
	&sum_function,			 &product_function,
	&listagg_function,		 &collect_function,
	&merge_map_function,	 &merge_map_with_keytime_function,
	&nested_update_function, &nested_partial_update_function,
};

static const FieldFunction *
find_function(const char *name)
{
	for (int i = 0; i < COUNT_OF(simple_functions); i++)
	{
		if (string_equal(simple_functions[i].name, name))
			return &simple_functions[i];
	}
	for (int i = 0; i < COUNT_OF(other_functions); i++)
	{
		if (string_equal(other_functions[i]->name, name))
			return other_functions[i];
	}
	return NULL;
}

const char *
field_function_name(const TableSchema *schema, const char *column)
{
	return properties_get(
		&schema->options, string_format("fields.%s.aggregate-function", column),
		properties_get(&schema->options, "fields.default-aggregate-function", NULL));
}

const char *
field_aggregator_option_key(const FieldAggregator *aggregator, const char *name)
{
	return string_format("fields.%s.%s", aggregator->column->name, name);
}

const char *
field_aggregator_option(const FieldAggregator *aggregator, const char *name, const char *fallback)
{
	return properties_get(aggregator->table_options, field_aggregator_option_key(aggregator, name),
						  fallback);
}

bool
field_aggregator_flag(const FieldAggregator *aggregator, const char *name)
{
	return properties_get_boolean(aggregator->table_options,
								  field_aggregator_option_key(aggregator, name), false);
}

FieldAggregator *
field_aggregator_create(const TableSchema *schema, const Field *column, const char *name)
{
	const FieldFunction *function = find_function(name);

	if (!function)
		fail_with(FAIL_UNSUPPORTED, NULL, "The table's other columns can still be read.",
				  "aggregate function \"%s\" of column \"%s\" is not supported", name,
				  column->name);
	if (function->accepts && !function->accepts(column->type))
		fail(FAIL_UNSUPPORTED, "aggregate function \"%s\" of column \"%s\" does not take type %s",
			 name, column->name, type_name(column->type));

	FieldAggregator *aggregator = mem_new(FieldAggregator);

	aggregator->function = function;
	aggregator->column = column;
	aggregator->table_options = &schema->options;
	aggregator->ignores_retractions = field_aggregator_flag(aggregator, "ignore-retract");
	for (int i = 0; i < COUNT_OF(aggregator->arenas) && function->allocates; i++)
		aggregator->arenas[i] = arena_create("paimon aggregate");
	if (function->configure)
		function->configure(aggregator);
	return aggregator;
}

static const void *
contents_of(const DataType *type, Value value)
{
	if (value.is_null)
		return NULL;
	return type_is_nested(type) ? (const void *) value.items : value.bytes.data;
}

/* Keeps only the newest accumulator, since each may be larger than all the inputs before it. */
static Value
fold(FieldAggregator *aggregator, FoldFunction function, Value accumulator, Value input)
{
	if (!aggregator->function->allocates)
		return function(aggregator, accumulator, input);

	const DataType *type = aggregator->column->type;
	Arena *spare = aggregator->arenas[1];

	arena_reset(spare);

	Arena *caller = arena_switch(spare);
	Value result = function(aggregator, accumulator, input);
	const void *contents = contents_of(type, result);

	arena_switch(caller);
	if (contents != contents_of(type, accumulator) && contents != contents_of(type, input))
	{
		aggregator->arenas[1] = aggregator->arenas[0];
		aggregator->arenas[0] = spare;
	}
	return result;
}

Value
field_aggregator_add(FieldAggregator *aggregator, Value accumulator, Value input)
{
	if ((accumulator.is_null || input.is_null) && !aggregator->function->sees_nulls)
		return accumulator.is_null ? input : accumulator;
	return fold(aggregator, aggregator->function->add, accumulator, input);
}

Value
field_aggregator_add_late(FieldAggregator *aggregator, Value accumulator, Value input)
{
	/* Under ignore-retract Java wraps the function, and the wrapper always reverses. */
	if (aggregator->function->never_reverses && !aggregator->ignores_retractions)
		return field_aggregator_add(aggregator, accumulator, input);

	return field_aggregator_add(aggregator, input, accumulator);
}

Value
field_aggregator_retract(FieldAggregator *aggregator, Value accumulator, Value input)
{
	if (aggregator->ignores_retractions)
		return accumulator;
	if (!aggregator->function->retract)
		fail_with(FAIL_BAD_VALUE, NULL,
				  string_format("The table option \"%s\" makes readers pass over retractions.",
								field_aggregator_option_key(aggregator, "ignore-retract")),
				  "aggregate function \"%s\" of column \"%s\" cannot retract a value",
				  aggregator->function->name, aggregator->column->name);
	return fold(aggregator, aggregator->function->retract, accumulator, input);
}

void
field_aggregator_fail(const FieldAggregator *aggregator, FailureKind kind, const char *problem)
{
	fail(kind, "%s in aggregate function \"%s\" of column \"%s\"", problem,
		 aggregator->function->name, aggregator->column->name);
}
