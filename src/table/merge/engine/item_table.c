/*
 * item_table.c
 *	  The items of an array or map, found by key in constant time.
 */
#include "table/merge/engine/item_table.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"

static void append_identity(ByteBuffer *identity, const DataType *type, Value value);

static int
compare_identities(const void *a, const void *b, void *arg)
{
	return bytes_compare(buffer_bytes(a), buffer_bytes(b));
}

/* Maps are equal whatever the order of their entries. */
static void
append_entries(ByteBuffer *identity, const DataType *entry_type, Value map)
{
	ByteBuffer *entries = mem_new_array(ByteBuffer, map.count);

	for (int i = 0; i < map.count; i++)
		append_identity(&entries[i], entry_type, map.items[i]);
	sort_stably(entries, map.count, sizeof(ByteBuffer), compare_identities, NULL);
	for (int i = 0; i < map.count; i++)
		buffer_append(identity, buffer_bytes(&entries[i]));
}

/* Appends bytes that are the same for two values exactly if the values are equal. */
static void
append_identity(ByteBuffer *identity, const DataType *type, Value value)
{
	buffer_append_byte(identity, value.is_null);
	if (value.is_null)
		return;
	if (type_is_floating(type))
		buffer_append(identity,
					  bytes_of(&(double){isnan(value.real) ? NAN : value.real}, sizeof(double)));
	else if (type->storage == STORAGE_BYTES)
	{
		buffer_append(identity, bytes_of(&value.bytes.length, sizeof(value.bytes.length)));
		buffer_append(identity, value.bytes);
	}
	else if (!type_is_nested(type))
		buffer_append(identity, bytes_of(&value.integer, sizeof(value.integer)));
	else
	{
		buffer_append(identity, bytes_of(&value.count, sizeof(value.count)));
		if (type_is_map(type))
			append_entries(identity, type->element, value);
		else
		{
			for (int i = 0; i < value.count; i++)
				append_identity(identity, type->element ? type->element : type->fields[i].type,
								value.items[i]);
		}
	}
}

ItemTable
item_table_create(const DataType *key_type)
{
	return (ItemTable){.key_type = key_type, .by_key = hash_map_create()};
}

ItemSlot *
item_table_slot(ItemTable *table, Value key)
{
	check_interrupts();
	table->scratch.length = 0;
	append_identity(&table->scratch, table->key_type, key);

	void **slot = hash_map_slot(table->by_key, buffer_bytes(&table->scratch));

	if (!*slot)
		*slot = *array_push(table->slots, table->nslots) = mem_new(ItemSlot);
	return *slot;
}

Value
item_table_items(const ItemTable *table)
{
	Value items = value_of_items(mem_new_array(Value, table->nslots), 0);

	for (int i = 0; i < table->nslots; i++)
	{
		if (table->slots[i]->count != 0)
			items.items[items.count++] = table->slots[i]->item;
	}
	return items;
}
