/*
 * item_table.h
 *	  The items of an array or map, found by key in constant time.
 *
 * Keys are equal when Java finds them so: NULL equals NULL and NaN equals NaN,
 * but the two zeros differ.  Items keep the order in which their keys arrived,
 * where Java leaves it to a hash table.
 */
#ifndef PAIMON_ITEM_TABLE_H
#define PAIMON_ITEM_TABLE_H

#include "base/buffer.h"
#include "base/hash_map.h"
#include "vector/value.h"

typedef struct ItemSlot
{
	Value item;
	int count; /* 0 for a new key; set it to keep the item, and clear it to drop the item */
} ItemSlot;

typedef struct ItemTable
{
	const DataType *key_type;
	HashMap *by_key;
	ItemSlot **slots;
	int nslots;
	ByteBuffer scratch;
} ItemTable;

extern ItemTable item_table_create(const DataType *key_type);
extern ItemSlot *item_table_slot(ItemTable *table, Value key);

/* The items whose count is not 0, once each. */
extern Value item_table_items(const ItemTable *table);

#endif /* PAIMON_ITEM_TABLE_H */
