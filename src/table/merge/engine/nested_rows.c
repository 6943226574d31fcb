/*
 * nested_rows.c
 *	  The aggregate functions nested_update and nested_partial_update, which
 *	  treat an array of rows as a small table.
 */
#include "base/memory.h"
#include "table/merge/engine/field_aggregator.h"
#include "table/merge/engine/item_table.h"

/* Some fields of the nested row. */
typedef struct FieldSubset
{
	const DataType *type;
	int *positions;
} FieldSubset;

typedef struct NestedSettings
{
	FieldSubset key;
	FieldSubset sequence;
	bool skips_null_keys;
	bool rejects_null_keys;
	int64_t count_limit;
} NestedSettings;

static bool
is_array_of_rows(const DataType *type)
{
	return type->kind == TYPE_ARRAY && type->element->kind == TYPE_ROW;
}

static FieldSubset
subset_from_option(const FieldAggregator *aggregator, const char *option)
{
	const DataType *row_type = aggregator->column->type->element;
	StringList names = string_split(field_aggregator_option(aggregator, option, NULL), ',');
	Field *fields = mem_new_array(Field, names.count);
	int *positions = mem_new_array(int, names.count);

	for (int i = 0; i < names.count; i++)
	{
		positions[i] = type_find_field(row_type, names.items[i]);
		if (positions[i] < 0)
			fail(FAIL_BAD_OPTION, "table option \"%s\" names the unknown field \"%s\"",
				 field_aggregator_option_key(aggregator, option), names.items[i]);
		fields[i] = row_type->fields[positions[i]];
	}
	return (FieldSubset){type_row(fields, names.count), positions};
}

static Value
subset_of_row(FieldSubset subset, Value row)
{
	Value *items = mem_new_array(Value, subset.type->nfields);

	for (int i = 0; i < subset.type->nfields; i++)
		items[i] = row.items[subset.positions[i]];
	return value_of_items(items, subset.type->nfields);
}

static void
configure(FieldAggregator *aggregator)
{
	NestedSettings *settings = mem_new(NestedSettings);
	const char *strategy = field_aggregator_option(aggregator, "nested-key-null-strategy", "merge");

	settings->key = subset_from_option(aggregator, "nested-key");
	settings->sequence = subset_from_option(aggregator, "nested-sequence-field");
	settings->skips_null_keys = string_equal_any_case(strategy, "ignore");
	settings->rejects_null_keys = string_equal_any_case(strategy, "error");
	settings->count_limit =
		properties_get_integer(aggregator->table_options,
							   field_aggregator_option_key(aggregator, "count-limit"), INT32_MAX);
	if (!settings->skips_null_keys && !settings->rejects_null_keys &&
		!string_equal_any_case(strategy, "merge"))
		fail(FAIL_UNSUPPORTED, "table option \"%s\" = \"%s\" is not supported",
			 field_aggregator_option_key(aggregator, "nested-key-null-strategy"), strategy);
	if (aggregator->function == &nested_partial_update_function && settings->key.type->nfields == 0)
		fail(FAIL_BAD_OPTION, "table option \"%s\" is missing",
			 field_aggregator_option_key(aggregator, "nested-key"));
	aggregator->settings = settings;
}

/* The slot for a row's key, or NULL if the row is to be passed over. */
static ItemSlot *
slot_of_row(const FieldAggregator *aggregator, ItemTable *table, Value row)
{
	const NestedSettings *settings = aggregator->settings;

	if (row.is_null)
		return NULL;

	Value key = subset_of_row(settings->key, row);

	for (int i = 0; i < key.count; i++)
	{
		if (key.items[i].is_null && settings->skips_null_keys)
			return NULL;
		if (key.items[i].is_null && settings->rejects_null_keys)
			field_aggregator_fail(aggregator, FAIL_BAD_VALUE, "a nested key is null");
	}
	return item_table_slot(table, key);
}

static bool
is_as_new(FieldSubset sequence, Value row, Value stored)
{
	return value_compare(sequence.type, subset_of_row(sequence, row),
						 subset_of_row(sequence, stored)) >= 0;
}

/* Takes in at most that many new keys, and returns how many it did. */
static int
upsert_rows(const FieldAggregator *aggregator, ItemTable *table, Value rows, int64_t room)
{
	const NestedSettings *settings = aggregator->settings;
	int added = 0;

	for (int i = 0; !rows.is_null && i < rows.count; i++)
	{
		ItemSlot *slot = slot_of_row(aggregator, table, rows.items[i]);

		if (slot &&
			(slot->count ? is_as_new(settings->sequence, rows.items[i], slot->item) : added < room))
		{
			added += slot->count == 0;
			*slot = (ItemSlot){rows.items[i], 1};
		}
	}
	return added;
}

static void
append_rows(Value *result, Value rows, int64_t room)
{
	for (int i = 0; i < rows.count && room > 0; i++)
	{
		if (!rows.items[i].is_null)
		{
			result->items[result->count++] = rows.items[i];
			room--;
		}
	}
}

static Value
update(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const NestedSettings *settings = aggregator->settings;

	if (input.is_null)
		return accumulator;
	if (accumulator.is_null)
		accumulator = value_of_items(NULL, 0);
	if (settings->key.type->nfields > 0)
	{
		ItemTable table = item_table_create(settings->key.type);
		int stored = upsert_rows(aggregator, &table, accumulator, INT32_MAX);

		upsert_rows(aggregator, &table, input, settings->count_limit - stored);
		return item_table_items(&table);
	}
	if (accumulator.count >= settings->count_limit)
		return accumulator;

	Value result = value_of_items(mem_new_array(Value, accumulator.count + input.count), 0);

	append_rows(&result, accumulator, INT32_MAX);
	append_rows(&result, input, settings->count_limit - accumulator.count);
	return result;
}

static Value
remove_equal_rows(const FieldAggregator *aggregator, Value accumulator, Value input)
{
	ItemTable retracted = item_table_create(aggregator->column->type->element);
	Value kept = value_of_items(mem_new_array(Value, accumulator.count), 0);

	for (int i = 0; i < input.count; i++)
		item_table_slot(&retracted, input.items[i])->count = 1;
	for (int i = 0; i < accumulator.count; i++)
	{
		Value row = accumulator.items[i];

		if (!row.is_null && item_table_slot(&retracted, row)->count == 0)
			kept.items[kept.count++] = row;
	}
	return kept;
}

static void
put_rows(const FieldAggregator *aggregator, ItemTable *table, Value rows, int count)
{
	for (int i = 0; i < rows.count; i++)
	{
		ItemSlot *slot = slot_of_row(aggregator, table, rows.items[i]);

		if (slot)
			*slot = (ItemSlot){rows.items[i], count};
	}
}

static Value
retract(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const NestedSettings *settings = aggregator->settings;

	if (accumulator.is_null || input.is_null)
		return accumulator;
	if (settings->key.type->nfields == 0)
		return remove_equal_rows(aggregator, accumulator, input);

	ItemTable table = item_table_create(settings->key.type);

	put_rows(aggregator, &table, accumulator, 1);
	put_rows(aggregator, &table, input, 0);
	return item_table_items(&table);
}

static void
patch_rows(const FieldAggregator *aggregator, ItemTable *table, Value rows)
{
	for (int i = 0; !rows.is_null && i < rows.count; i++)
	{
		Value row = rows.items[i];
		ItemSlot *slot = slot_of_row(aggregator, table, row);

		if (!slot)
			continue;
		if (slot->count++ == 0)
			slot->item = value_of_items(mem_copy(row.items, row.count * sizeof(Value)), row.count);
		for (int field = 0; field < row.count; field++)
		{
			if (!row.items[field].is_null)
				slot->item.items[field] = row.items[field];
		}
	}
}

static Value
update_partially(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const NestedSettings *settings = aggregator->settings;

	if (input.is_null)
		return accumulator;

	ItemTable table = item_table_create(settings->key.type);

	patch_rows(aggregator, &table, accumulator);
	patch_rows(aggregator, &table, input);
	return item_table_items(&table);
}

const FieldFunction nested_update_function = {
	.name = "nested_update",
	.accepts = is_array_of_rows,
	.configure = configure,
	.add = update,
	.retract = retract,
	.sees_nulls = true,
	.allocates = true,
};

const FieldFunction nested_partial_update_function = {
	.name = "nested_partial_update",
	.accepts = is_array_of_rows,
	.configure = configure,
	.add = update_partially,
	.sees_nulls = true,
	.allocates = true,
};
