/*
 * collections.c
 *	  The aggregate functions collect, merge_map and merge_map_with_keytime.
 */
#include "base/memory.h"
#include "table/merge/engine/field_aggregator.h"
#include "table/merge/engine/item_table.h"

/* The fields of a map's entry. */
#define KEY 0
#define VALUE 1

static bool
is_array(const DataType *type)
{
	return type->kind == TYPE_ARRAY;
}

static bool
is_map(const DataType *type)
{
	return type->kind == TYPE_MAP;
}

static bool
is_map_of_rows(const DataType *type)
{
	const DataType *value_type = is_map(type) ? type->element->fields[VALUE].type : NULL;

	return value_type && value_type->kind == TYPE_ROW && value_type->nfields > 0;
}

static void
configure_collect(FieldAggregator *aggregator)
{
	aggregator->settings =
		mem_copy(&(bool){field_aggregator_flag(aggregator, "distinct")}, sizeof(bool));
}

static void
append_unseen(Value *result, ItemTable *seen, Value array, bool keeps_repeats)
{
	for (int i = 0; !array.is_null && i < array.count; i++)
	{
		if (!seen || item_table_slot(seen, array.items[i])->count++ == 0 || keeps_repeats)
			result->items[result->count++] = array.items[i];
	}
}

static Value
collect(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const bool *is_distinct = aggregator->settings;
	const DataType *element = aggregator->column->type->element;

	if (*is_distinct ? accumulator.is_null && input.is_null : accumulator.is_null || input.is_null)
		return accumulator.is_null ? input : accumulator;

	int most = (accumulator.is_null ? 0 : accumulator.count) + (input.is_null ? 0 : input.count);
	Value result = value_of_items(mem_new_array(Value, most), 0);
	ItemTable table = item_table_create(element);
	ItemTable *seen = *is_distinct ? &table : NULL;

	/* For elements that it cannot hash, Java takes the accumulator to be free of repeats. */
	append_unseen(&result, seen, accumulator, type_is_nested(element) || type_is_binary(element));
	append_unseen(&result, seen, input, false);
	return result;
}

/* Each element of the input cancels the first occurrence that is left. */
static Value
uncollect(FieldAggregator *aggregator, Value accumulator, Value input)
{
	if (accumulator.is_null || input.is_null)
		return accumulator;

	ItemTable retracted = item_table_create(aggregator->column->type->element);
	Value kept = value_of_items(mem_new_array(Value, accumulator.count), 0);

	for (int i = 0; i < input.count; i++)
		item_table_slot(&retracted, input.items[i])->count++;
	for (int i = 0; i < accumulator.count; i++)
	{
		if (item_table_slot(&retracted, accumulator.items[i])->count-- <= 0)
			kept.items[kept.count++] = accumulator.items[i];
	}
	return kept;
}

static void
put_entries(ItemTable *table, Value map, int count)
{
	for (int i = 0; i < map.count; i++)
		*item_table_slot(table, map.items[i].items[KEY]) = (ItemSlot){map.items[i], count};
}

static ItemTable
table_of_entries(const FieldAggregator *aggregator, Value map)
{
	ItemTable table = item_table_create(aggregator->column->type->element->fields[KEY].type);

	put_entries(&table, map, 1);
	return table;
}

static Value
merge_maps(FieldAggregator *aggregator, Value accumulator, Value input)
{
	ItemTable entries = table_of_entries(aggregator, accumulator);

	put_entries(&entries, input, 1);
	return item_table_items(&entries);
}

static Value
remove_keys(FieldAggregator *aggregator, Value accumulator, Value input)
{
	if (accumulator.is_null || input.is_null)
		return accumulator;

	ItemTable entries = table_of_entries(aggregator, accumulator);

	put_entries(&entries, input, 0);
	return item_table_items(&entries);
}

static void
configure_keytime(FieldAggregator *aggregator)
{
	const DataType *row_type = aggregator->column->type->element->fields[VALUE].type;
	const char *name = field_aggregator_option(aggregator, "ts-field", NULL);
	int position = name ? type_find_field(row_type, name) : row_type->nfields - 1;

	if (position < 0 || !type_is_string(row_type->fields[position].type))
		fail(FAIL_UNSUPPORTED, "table option \"%s\" must name a string field of the map's values",
			 field_aggregator_option_key(aggregator, "ts-field"));
	aggregator->settings = mem_copy(&position, sizeof(position));
}

/* Java orders by UTF-16, in which U+E000 to U+FFFF come after all other characters. */
static int
compare_as_utf16(Bytes a, Bytes b)
{
	for (size_t i = 0; i < a.length && i < b.length; i++)
	{
		int rank_a = a.data[i] + ((a.data[i] & 0xfe) == 0xee ? 0x100 : 0);
		int rank_b = b.data[i] + ((b.data[i] & 0xfe) == 0xee ? 0x100 : 0);

		if (rank_a != rank_b)
			return rank_a - rank_b;
	}
	return THREE_WAY(a.length, b.length);
}

static Value
time_of_entry(const FieldAggregator *aggregator, Value entry)
{
	const int *position = aggregator->settings;

	return entry.items[VALUE].is_null ? NULL_VALUE : entry.items[VALUE].items[*position];
}

static Value
merge_maps_by_time(FieldAggregator *aggregator, Value accumulator, Value input)
{
	ItemTable entries = table_of_entries(aggregator, accumulator);

	for (int i = 0; i < input.count; i++)
	{
		Value entry = input.items[i];
		ItemSlot *slot = item_table_slot(&entries, entry.items[KEY]);
		Value time = time_of_entry(aggregator, entry);
		Value stored = slot->count ? time_of_entry(aggregator, slot->item) : NULL_VALUE;

		if (entry.items[VALUE].is_null)
			slot->count = 0;
		else if (!time.is_null &&
				 (stored.is_null || compare_as_utf16(time.bytes, stored.bytes) > 0))
			*slot = (ItemSlot){entry, 1};
	}
	return item_table_items(&entries);
}

const FieldFunction collect_function = {
	.name = "collect",
	.accepts = is_array,
	.configure = configure_collect,
	.add = collect,
	.retract = uncollect,
	.sees_nulls = true,
	.never_reverses = true,
	.allocates = true,
};

const FieldFunction merge_map_function = {
	.name = "merge_map",
	.accepts = is_map,
	.add = merge_maps,
	.retract = remove_keys,
	.allocates = true,
};

const FieldFunction merge_map_with_keytime_function = {
	.name = "merge_map_with_keytime",
	.accepts = is_map_of_rows,
	.configure = configure_keytime,
	.add = merge_maps_by_time,
	.allocates = true,
};
