/*
 * aggregator.c
 *	  Finding and applying aggregate functions, and the simplest of them.
 */
#include "table/engine/aggregator.h"

#include "spec/roaring.h"
#include "spec/roaring64.h"

static Value
take_input(Aggregator *aggregator, Value accumulator, Value input)
{
	return input;
}

static Value
take_null(Aggregator *aggregator, Value accumulator, Value input)
{
	return NULL_VALUE;
}

static Value
retract_non_null(Aggregator *aggregator, Value accumulator, Value input)
{
	return input.is_null ? accumulator : NULL_VALUE;
}

static Value
keep_first(Aggregator *aggregator, Value accumulator, Value input)
{
	if (aggregator->has_started)
		return accumulator;
	aggregator->has_started = true;
	return input;
}

static Value
keep_first_non_null(Aggregator *aggregator, Value accumulator, Value input)
{
	return input.is_null ? accumulator : keep_first(aggregator, accumulator, input);
}

static Value
keep_least(Aggregator *aggregator, Value accumulator, Value input)
{
	return value_compare(aggregator->column->type, accumulator, input) < 0 ? accumulator : input;
}

static Value
keep_greatest(Aggregator *aggregator, Value accumulator, Value input)
{
	return value_compare(aggregator->column->type, accumulator, input) < 0 ? input : accumulator;
}

static Value
unite_bitmaps(Aggregator *aggregator, Value accumulator, Value input)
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

static const AggregateFunction simple_functions[] = {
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

static const AggregateFunction *const other_functions[] = {
	&sum_function,			 &product_function,
	&listagg_function,		 &collect_function,
	&merge_map_function,	 &merge_map_with_keytime_function,
	&nested_update_function, &nested_partial_update_function,
};

static const AggregateFunction *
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
aggregate_function_name(const TableSchema *schema, const char *column)
{
	return properties_get(
		&schema->options, string_format("fields.%s.aggregate-function", column),
		properties_get(&schema->options, "fields.default-aggregate-function", NULL));
}

const char *
aggregator_option_key(const Aggregator *aggregator, const char *name)
{
	return string_format("fields.%s.%s", aggregator->column->name, name);
}

const char *
aggregator_option(const Aggregator *aggregator, const char *name, const char *fallback)
{
	return properties_get(aggregator->table_options, aggregator_option_key(aggregator, name),
						  fallback);
}

bool
aggregator_flag(const Aggregator *aggregator, const char *name)
{
	return properties_get_boolean(aggregator->table_options,
								  aggregator_option_key(aggregator, name), false);
}

Aggregator *
aggregator_create(const TableSchema *schema, const Field *column, const char *name)
{
	const AggregateFunction *function = find_function(name);

	if (!function)
		fail_with(FAIL_UNSUPPORTED, NULL, "The table's other columns can still be read.",
				  "aggregate function \"%s\" of column \"%s\" is not supported", name,
				  column->name);
	if (function->accepts && !function->accepts(column->type))
		fail(FAIL_UNSUPPORTED, "aggregate function \"%s\" of column \"%s\" does not take type %s",
			 name, column->name, type_name(column->type));

	Aggregator *aggregator = mem_new(Aggregator);

	aggregator->function = function;
	aggregator->column = column;
	aggregator->table_options = &schema->options;
	aggregator->ignores_retractions = aggregator_flag(aggregator, "ignore-retract");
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
fold(Aggregator *aggregator, FoldFunction function, Value accumulator, Value input)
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
aggregator_add(Aggregator *aggregator, Value accumulator, Value input)
{
	if ((accumulator.is_null || input.is_null) && !aggregator->function->sees_nulls)
		return accumulator.is_null ? input : accumulator;
	return fold(aggregator, aggregator->function->add, accumulator, input);
}

Value
aggregator_add_late(Aggregator *aggregator, Value accumulator, Value input)
{
	/* Under ignore-retract Java wraps the function, and the wrapper always reverses. */
	if (aggregator->function->never_reverses && !aggregator->ignores_retractions)
		return aggregator_add(aggregator, accumulator, input);

	return aggregator_add(aggregator, input, accumulator);
}

Value
aggregator_retract(Aggregator *aggregator, Value accumulator, Value input)
{
	if (aggregator->ignores_retractions)
		return accumulator;
	if (!aggregator->function->retract)
		fail_with(FAIL_BAD_VALUE, NULL,
				  string_format("The table option \"%s\" makes readers pass over retractions.",
								aggregator_option_key(aggregator, "ignore-retract")),
				  "aggregate function \"%s\" of column \"%s\" cannot retract a value",
				  aggregator->function->name, aggregator->column->name);
	return fold(aggregator, aggregator->function->retract, accumulator, input);
}

void
aggregator_fail(const Aggregator *aggregator, FailureKind kind, const char *problem)
{
	fail(kind, "%s in aggregate function \"%s\" of column \"%s\"", problem,
		 aggregator->function->name, aggregator->column->name);
}
