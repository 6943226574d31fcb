/*
 * value.c
 *	  Comparing and copying single values.
 */
#include "vector/value.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"

static const DataType *
item_type(const DataType *type, int index)
{
	return type->storage == STORAGE_LIST ? type->element : type->fields[index].type;
}

static int
compare_reals(double a, double b)
{
	if (isnan(a) || isnan(b))
		return !isnan(b) - !isnan(a);
	return a == b ? !signbit(a) - !signbit(b) : THREE_WAY(a, b);
}

int
value_compare(const DataType *type, Value a, Value b)
{
	if (a.is_null || b.is_null)
		return b.is_null - a.is_null;

	switch (type->storage)
	{
		case STORAGE_FLOAT:
		case STORAGE_DOUBLE:
			return compare_reals(a.real, b.real);
		case STORAGE_BYTES:
			if (UNLIKELY(a.bytes.length > LONG_STRING_BYTES))
				check_interrupts();
			return bytes_compare(a.bytes, b.bytes);
		case STORAGE_LIST:
		case STORAGE_STRUCT:
			for (int i = 0; i < a.count && i < b.count; i++)
			{
				int order = value_compare(item_type(type, i), a.items[i], b.items[i]);

				if (order != 0)
					return order;
			}
			return THREE_WAY(a.count, b.count);
		default:
			return THREE_WAY(a.integer, b.integer);
	}
}

Value
value_copy(const DataType *type, Value value)
{
	if (value.is_null)
		return value;
	if (type->storage == STORAGE_BYTES)
		return value_of_bytes(bytes_copy(value.bytes));
	if (!type_is_nested(type))
		return value;

	Value *items = mem_new_array(Value, value.count);

	for (int i = 0; i < value.count; i++)
		items[i] = value_copy(item_type(type, i), value.items[i]);
	return value_of_items(items, value.count);
}

Value
value_of_strings(const StringList *strings)
{
	if (!strings)
		return NULL_VALUE;

	Value *items = mem_new_array(Value, strings->count);

	for (int i = 0; i < strings->count; i++)
		items[i] = value_of_string(strings->items[i]);
	return value_of_items(items, strings->count);
}
