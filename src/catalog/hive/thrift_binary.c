/*
 * thrift_binary.c
 *	  Messages in Thrift's binary protocol, as trees of values.
 */
#include "catalog/hive/thrift_binary.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/memory.h"

#define VERSION_1 0x8001

/* A value may take one byte in a message, and a hundred in the tree. */
#define MAX_MESSAGE_BYTES (64 * MIB)
#define MAX_MESSAGE_VALUES 2000000
#define MAX_MAP_ENTRIES 20000

typedef enum WireType
{
	WIRE_STOP = 0,
	WIRE_BOOLEAN = 2,
	WIRE_BYTE = 3,
	WIRE_DOUBLE = 4,
	WIRE_INT16 = 6,
	WIRE_INT32 = 8,
	WIRE_INT64 = 10,
	WIRE_STRING = 11,
	WIRE_STRUCT = 12,
	WIRE_MAP = 13,
	WIRE_SET = 14,
	WIRE_LIST = 15,
} WireType;

struct Thrift
{
	uint8_t type;
	uint8_t item_types[2]; /* a map's items are its keys and values in turn */
	int16_t id;			   /* in the struct that holds it */
	int count;
	Thrift **items;
	int64_t number; /* or the bits of a double */
	Bytes bytes;
};

typedef struct Reader
{
	ThriftSource source;
	void *arg;
	int64_t bytes_left;
	int64_t nvalues;
} Reader;

/* In bytes; 0 if the type is not a number. */
static int
number_width(uint8_t type)
{
	static const int widths[] = {[WIRE_BOOLEAN] = 1, [WIRE_BYTE] = 1,  [WIRE_DOUBLE] = 8,
								 [WIRE_INT16] = 2,	 [WIRE_INT32] = 4, [WIRE_INT64] = 8};

	return type < COUNT_OF(widths) ? widths[type] : 0;
}

static Thrift *
new_value(uint8_t type)
{
	Thrift *value = mem_new(Thrift);

	value->type = type;
	return value;
}

static void
add_item(Thrift *container, Thrift *item)
{
	*array_push(container->items, container->count) = item;
}

static NORETURN void
fail_too_large(void)
{
	fail(FAIL_LIMIT, "a Thrift message is too large");
}

static void
spend(Reader *reader, int64_t bytes)
{
	if ((reader->bytes_left -= bytes) < 0)
		fail_too_large();
}

static int64_t
read_number(Reader *reader, int width)
{
	uint8_t bytes[8] = {0};

	spend(reader, width);
	reader->source(reader->arg, bytes, width);
	return (int64_t) load_be64(bytes) >> (64 - 8 * width);
}

static int64_t
read_size(Reader *reader)
{
	int64_t size = read_number(reader, 4);

	require_intact(size >= 0, "a Thrift value has a negative size");
	return size;
}

static Bytes
read_bytes(Reader *reader)
{
	int64_t length = read_size(reader);

	spend(reader, length);

	uint8_t *data = mem_alloc(length);

	reader->source(reader->arg, data, length);
	return bytes_of(data, length);
}

static Thrift *
read_value(Reader *reader, uint8_t type, int depth)
{
	Thrift *value = new_value(type);

	check_interrupts_at(reader->nvalues);
	if (++reader->nvalues > MAX_MESSAGE_VALUES || depth > MAX_NESTING)
		fail_too_large();
	if (number_width(type) > 0)
		value->number = read_number(reader, number_width(type));
	else if (type == WIRE_STRING)
		value->bytes = read_bytes(reader);
	else if (type == WIRE_STRUCT)
	{
		for (uint8_t inner; (inner = (uint8_t) read_number(reader, 1)) != WIRE_STOP;)
		{
			int16_t id = (int16_t) read_number(reader, 2);
			Thrift *field = read_value(reader, inner, depth + 1);

			field->id = id;
			add_item(value, field);
		}
	}
	else
	{
		int arity = type == WIRE_MAP ? 2 : 1;

		require_intact(type >= WIRE_MAP && type <= WIRE_LIST, "unknown Thrift type %d", type);
		for (int i = 0; i < arity; i++)
			value->item_types[i] = (uint8_t) read_number(reader, 1);
		for (int64_t i = 0, count = read_size(reader) * arity; i < count; i++)
			add_item(value, read_value(reader, value->item_types[i % arity], depth + 1));
	}
	return value;
}

ThriftMessage
thrift_read_message(ThriftSource source, void *arg)
{
	Reader reader = {source, arg, MAX_MESSAGE_BYTES, 0};
	ThriftMessage message;
	uint32_t header = (uint32_t) read_number(&reader, 4);

	require_intact(header >> 16 == VERSION_1, "the reply is not in Thrift's binary protocol");
	message.kind = header & 0xff;
	message.method = string_of_bytes(read_bytes(&reader));
	message.sequence = (int32_t) read_number(&reader, 4);
	message.body = read_value(&reader, WIRE_STRUCT, 0);
	return message;
}

static void
write_number(ByteBuffer *out, int64_t number, int width)
{
	uint8_t bytes[8];

	store_be64(bytes, number);
	buffer_append(out, bytes_of(bytes + 8 - width, width));
}

static void
write_value(ByteBuffer *out, const Thrift *value)
{
	int arity = value->type == WIRE_MAP ? 2 : 1;

	if (number_width(value->type) > 0)
		write_number(out, value->number, number_width(value->type));
	else if (value->type == WIRE_STRING)
	{
		write_number(out, (int64_t) value->bytes.length, 4);
		buffer_append(out, value->bytes);
	}
	else if (value->type != WIRE_STRUCT)
	{
		buffer_append(out, bytes_of(value->item_types, arity));
		write_number(out, value->count / arity, 4);
	}
	for (int i = 0; i < value->count; i++)
	{
		check_interrupts_at(i + 1);
		if (value->type == WIRE_STRUCT)
		{
			buffer_append_byte(out, value->items[i]->type);
			write_number(out, value->items[i]->id, 2);
		}
		write_value(out, value->items[i]);
	}
	if (value->type == WIRE_STRUCT)
		buffer_append_byte(out, WIRE_STOP);
}

Bytes
thrift_format_message(ThriftMessage message)
{
	ByteBuffer out = {0};

	write_number(&out, VERSION_1, 2);
	write_number(&out, message.kind, 2);
	write_value(&out, thrift_new_string(message.method));
	write_number(&out, message.sequence, 4);
	write_value(&out, message.body);
	return buffer_bytes(&out);
}

/* How many items it has. */
static int
expect(const Thrift *value, WireType type)
{
	require_intact(!value || value->type == type, "a Thrift value has type %d, not %d", value->type,
				   type);
	return value ? value->count : 0;
}

static const char *
as_string(const Thrift *value)
{
	expect(value, WIRE_STRING);
	return string_of_bytes(value->bytes);
}

Thrift *
thrift_member(const Thrift *structure, int id)
{
	for (int i = 0, count = expect(structure, WIRE_STRUCT); i < count; i++)
	{
		if (structure->items[i]->id == id)
			return structure->items[i];
	}
	return NULL;
}

Thrift *
thrift_first_member(const Thrift *structure, int *id)
{
	Thrift *first = expect(structure, WIRE_STRUCT) > 0 ? structure->items[0] : NULL;

	*id = first ? first->id : 0;
	return first;
}

const char *
thrift_get_string(const Thrift *structure, int id, const char *fallback)
{
	const Thrift *value = thrift_member(structure, id);

	return value ? as_string(value) : fallback;
}

int64_t
thrift_get_integer(const Thrift *structure, int id, int64_t fallback)
{
	const Thrift *value = thrift_member(structure, id);

	if (value && value->type != WIRE_INT32)
		expect(value, WIRE_INT64);
	return value ? value->number : fallback;
}

Properties
thrift_get_properties(const Thrift *structure, int id)
{
	const Thrift *map = thrift_member(structure, id);
	int count = expect(map, WIRE_MAP);
	Properties properties = {0};

	if (count / 2 > MAX_MAP_ENTRIES)
		fail_too_large();
	for (int i = 0; i < count; i += 2)
	{
		check_interrupts();
		properties_set(&properties, as_string(map->items[i]), as_string(map->items[i + 1]));
	}
	return properties;
}

int
thrift_length(const Thrift *list)
{
	return expect(list, WIRE_LIST);
}

Thrift *
thrift_item(const Thrift *list, int index)
{
	return index < thrift_length(list) ? list->items[index] : NULL;
}

StringList
thrift_as_strings(const Thrift *list)
{
	StringList strings = {0};

	for (int i = 0; i < thrift_length(list); i++)
	{
		check_interrupts_at(i);
		string_list_add(&strings, as_string(list->items[i]));
	}
	return strings;
}

static Thrift *
new_number(WireType type, int64_t number)
{
	Thrift *value = new_value(type);

	value->number = number;
	return value;
}

Thrift *
thrift_new_boolean(bool value)
{
	return new_number(WIRE_BOOLEAN, value);
}

Thrift *
thrift_new_int32(int32_t value)
{
	return new_number(WIRE_INT32, value);
}

Thrift *
thrift_new_int64(int64_t value)
{
	return new_number(WIRE_INT64, value);
}

Thrift *
thrift_new_string(const char *string)
{
	Thrift *value = string ? new_value(WIRE_STRING) : NULL;

	if (value)
		value->bytes = bytes_of_string(string);
	return value;
}

Thrift *
thrift_new_strings(StringList strings)
{
	Thrift *list = new_value(WIRE_LIST);

	list->item_types[0] = WIRE_STRING;
	for (int i = 0; i < strings.count; i++)
		add_item(list, thrift_new_string(strings.items[i]));
	return list;
}

Thrift *
thrift_new_properties(const Properties *properties)
{
	Thrift *map = new_value(WIRE_MAP);

	map->item_types[0] = map->item_types[1] = WIRE_STRING;
	for (int i = 0; i < properties->count; i++)
	{
		add_item(map, thrift_new_string(properties->items[i].key));
		add_item(map, thrift_new_string(properties->items[i].value));
	}
	return map;
}

Thrift *
thrift_new_struct(Thrift **fields, int count)
{
	Thrift *structure = new_value(WIRE_STRUCT);

	for (int i = 0; i < count; i++)
	{
		if (fields[i])
			thrift_put(structure, i + 1, fields[i]);
	}
	return structure;
}

Thrift *
thrift_new_list(Thrift **items, int count)
{
	Thrift *list = new_value(WIRE_LIST);

	list->item_types[0] = count > 0 ? items[0]->type : WIRE_STRUCT;
	for (int i = 0; i < count; i++)
		add_item(list, items[i]);
	return list;
}

void
thrift_put(Thrift *structure, int id, Thrift *value)
{
	Thrift *field = thrift_member(structure, id);

	if (!field)
		add_item(structure, field = mem_new(Thrift));
	*field = *value;
	field->id = (int16_t) id;
}
