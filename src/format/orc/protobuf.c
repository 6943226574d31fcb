/*
 * protobuf.c
 *	  Fields of Protocol Buffers messages, in which ORC keeps its metadata.
 */
#include "format/orc/protobuf.h"

#include "base/cursor.h"
#include "base/memory.h"

typedef enum WireType
{
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
} WireType;

typedef struct ProtoField
{
	bool is_bytes;
	uint64_t integer;
	Bytes bytes;
} ProtoField;

/* Moves past the next field of that number; false, with *field as it was, if there is none. */
static bool
find_next(ByteCursor *cursor, int number, ProtoField *field)
{
	while (cursor_remaining(cursor) > 0)
	{
		uint64_t tag = cursor_varint(cursor);
		ProtoField found = {0};

		check_interrupts();
		switch (tag & 7)
		{
			case WIRE_VARINT:
				found.integer = cursor_varint(cursor);
				break;
			case WIRE_FIXED64:
				found.integer = cursor_le64(cursor);
				break;
			case WIRE_FIXED32:
				found.integer = cursor_le32(cursor);
				break;
			case WIRE_BYTES:
				found.is_bytes = true;
				found.bytes = cursor_take(cursor, cursor_varint(cursor));
				break;
			default:
				fail(FAIL_DAMAGED, "ORC metadata is damaged");
		}
		if (tag >> 3 == (uint64_t) number)
		{
			*field = found;
			return true;
		}
	}
	return false;
}

static bool
find_first(Bytes message, int number, ProtoField *field)
{
	ByteCursor cursor = cursor_over(message);

	*field = (ProtoField){0};
	return find_next(&cursor, number, field);
}

bool
proto_has(Bytes message, int number)
{
	ProtoField field;

	return find_first(message, number, &field);
}

uint64_t
proto_integer(Bytes message, int number)
{
	ProtoField field;

	find_first(message, number, &field);
	require_intact(!field.is_bytes, "ORC metadata is damaged");
	return field.integer;
}

Bytes
proto_bytes(Bytes message, int number)
{
	ProtoField field;

	if (!find_first(message, number, &field))
		return bytes_of_string("");
	require_intact(field.is_bytes, "ORC metadata is damaged");
	return field.bytes;
}

ProtoList
proto_list(Bytes message, int number)
{
	ByteCursor cursor = cursor_over(message);
	ProtoList list = {0};

	for (ProtoField field; find_next(&cursor, number, &field);)
	{
		require_intact(field.is_bytes, "ORC metadata is damaged");
		*array_push(list.items, list.count) = field.bytes;
	}
	return list;
}

ProtoIntegers
proto_integers(Bytes message, int number)
{
	ByteCursor cursor = cursor_over(message);
	ProtoIntegers list = {0};

	for (ProtoField field; find_next(&cursor, number, &field);)
	{
		ByteCursor packed = cursor_over(field.bytes);

		if (!field.is_bytes)
			*array_push(list.items, list.count) = field.integer;
		while (cursor_remaining(&packed) > 0)
			*array_push(list.items, list.count) = cursor_varint(&packed);
	}
	return list;
}
