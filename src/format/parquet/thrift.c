/*
 * thrift.c
 *	  Thrift's compact protocol.
 */
#include "format/parquet/thrift.h"

#include "base/cursor.h"

#define MAX_DEPTH 32
#define LONG_LIST 15

static void
give_up(Thrift *thrift)
{
	thrift->broken = true;
	thrift->next = thrift->end;
}

static inline bool
expect(Thrift *thrift, bool condition)
{
	if (UNLIKELY(!condition))
		give_up(thrift);
	return condition;
}

static inline bool
expect_bytes(Thrift *thrift, uint64_t count)
{
	return expect(thrift, count <= (uint64_t) (thrift->end - thrift->next));
}

static inline uint8_t
read_byte(Thrift *thrift)
{
	return expect_bytes(thrift, 1) ? *thrift->next++ : 0;
}

static inline Bytes
read_bytes(Thrift *thrift, uint64_t length)
{
	Bytes bytes = bytes_of(thrift->next, expect_bytes(thrift, length) ? length : 0);

	thrift->next += bytes.length;
	return bytes;
}

static inline uint64_t
read_varint(Thrift *thrift)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7)
	{
		uint8_t byte = read_byte(thrift);

		value |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	give_up(thrift);
	return 0;
}

Thrift
thrift_over(Bytes input)
{
	return (Thrift){.next = input.data, .end = input.data + input.length, .type = THRIFT_STRUCT};
}

int
thrift_enter(Thrift *thrift)
{
	expect(thrift, thrift->type == THRIFT_STRUCT);
	return 0;
}

bool
thrift_next_field(Thrift *thrift, int *id)
{
	uint8_t header = read_byte(thrift);

	thrift->type = header & 0x0f;
	if (thrift->type == THRIFT_STOP)
		return false;
	*id = (int16_t) (header >> 4 ? *id + (header >> 4) : zigzag_decode(read_varint(thrift)));
	return true;
}

ThriftList
thrift_list(Thrift *thrift)
{
	expect(thrift, thrift->type == THRIFT_LIST || thrift->type == THRIFT_SET);

	uint8_t header = read_byte(thrift);
	uint64_t count = header >> 4 == LONG_LIST ? read_varint(thrift) : (uint64_t) header >> 4;

	return (ThriftList){
		.count = expect_bytes(thrift, count) ? (int) count : 0,
		.index = -1,
		.type = header & 0x0f,
	};
}

bool
thrift_next_item(Thrift *thrift, ThriftList *list)
{
	thrift->type = list->type;
	return !thrift->broken && ++list->index < list->count;
}

static bool
is_boolean(ThriftType type)
{
	return type == THRIFT_TRUE || type == THRIFT_FALSE;
}

bool
thrift_boolean(Thrift *thrift)
{
	return expect(thrift, is_boolean(thrift->type)) && thrift->type == THRIFT_TRUE;
}

bool
thrift_boolean_item(Thrift *thrift)
{
	return expect(thrift, is_boolean(thrift->type)) && read_byte(thrift) == THRIFT_TRUE;
}

int64_t
thrift_int64(Thrift *thrift)
{
	if (thrift->type == THRIFT_BYTE)
		return (int8_t) read_byte(thrift);
	expect(thrift, thrift->type >= THRIFT_I16 && thrift->type <= THRIFT_I64);
	return zigzag_decode(read_varint(thrift));
}

int32_t
thrift_int32(Thrift *thrift)
{
	int64_t value = thrift_int64(thrift);

	return expect(thrift, value == (int32_t) value) ? (int32_t) value : 0;
}

Bytes
thrift_binary(Thrift *thrift)
{
	expect(thrift, thrift->type == THRIFT_BINARY);
	return read_bytes(thrift, read_varint(thrift));
}

static void skip_value(Thrift *thrift, int depth);

static void
skip_item(Thrift *thrift, ThriftType type, int depth)
{
	thrift->type = is_boolean(type) ? THRIFT_BYTE : type;
	skip_value(thrift, depth);
}

static void
skip_container(Thrift *thrift, int depth)
{
	if (!expect(thrift, depth < MAX_DEPTH))
		return;
	if (thrift->type == THRIFT_STRUCT)
	{
		for (int id = 0; thrift_next_field(thrift, &id);)
			skip_value(thrift, depth + 1);
	}
	else if (thrift->type == THRIFT_MAP)
	{
		uint64_t count = read_varint(thrift);
		uint8_t types = count > 0 ? read_byte(thrift) : 0;

		for (; count > 0 && !thrift->broken; count--)
		{
			skip_item(thrift, types >> 4, depth + 1);
			skip_item(thrift, types & 0x0f, depth + 1);
		}
	}
	else
	{
		for (ThriftList list = thrift_list(thrift); thrift_next_item(thrift, &list);)
			skip_item(thrift, list.type, depth + 1);
	}
}

static inline void
skip_value(Thrift *thrift, int depth)
{
	if (thrift->type >= THRIFT_I16 && thrift->type <= THRIFT_I64)
		read_varint(thrift);
	else if (thrift->type == THRIFT_BINARY)
		read_bytes(thrift, read_varint(thrift));
	else if (thrift->type >= THRIFT_LIST && thrift->type <= THRIFT_STRUCT)
		skip_container(thrift, depth);
	else if (thrift->type == THRIFT_BYTE)
		read_byte(thrift);
	else if (thrift->type == THRIFT_DOUBLE)
		read_bytes(thrift, sizeof(double));
	else if (thrift->type == THRIFT_UUID)
		read_bytes(thrift, 16);
	else
		expect(thrift, is_boolean(thrift->type));
}

void
thrift_skip(Thrift *thrift)
{
	skip_value(thrift, 0);
}

int
thrift_union_id(Thrift *thrift)
{
	int id = thrift_enter(thrift);

	while (thrift_next_field(thrift, &id))
		thrift_skip(thrift);
	return id;
}
