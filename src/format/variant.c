/*
 * variant.c
 *	  Walking through a VARIANT.
 *
 * Offsets could make many elements share their bytes, so that a tiny input
 * stood for an enormous tree.  No writer does that, and the walk refuses to
 * visit more bytes than the value has.
 */
#include "format/variant.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/cursor.h"
#include "base/text.h"
#include "format/variant_layout.h"
#include "vector/decimal.h"

#define UUID_SIZE 16

typedef struct Walk
{
	VariantKeys keys;
	size_t unvisited; /* bytes */
	VariantVisitor visit;
	void *arg;
} Walk;

static const DataType string_type = {
	.kind = TYPE_VARCHAR, .storage = STORAGE_BYTES, .precision = UNBOUNDED_LENGTH};

static VariantTable
take_table(ByteCursor *cursor, uint64_t count, int width)
{
	return (VariantTable){cursor_take(cursor, count * width).data, width};
}

static uint32_t
take_unsigned(ByteCursor *cursor, int width)
{
	return variant_table_at(take_table(cursor, 1, width), 0);
}

VariantKeys
variant_keys_parse(Bytes metadata)
{
	ByteCursor cursor = cursor_over(metadata);
	uint8_t header = cursor_byte(&cursor);
	int width = (header >> 6) + 1;
	VariantKeys keys;

	if ((header & 0x0f) != VARIANT_VERSION)
		fail(FAIL_UNSUPPORTED, "VARIANT version %d is not supported", header & 0x0f);
	keys.count = take_unsigned(&cursor, width);

	/* Some writers leave out the only offset of an empty dictionary. */
	keys.offsets = take_table(&cursor, keys.count > 0 ? (uint64_t) keys.count + 1 : 0, width);
	keys.text = cursor_take_rest(&cursor);
	return keys;
}

Bytes
variant_key(const VariantKeys *keys, uint32_t id)
{
	require_intact(id < keys->count, "a VARIANT refers to a key that its metadata lacks");

	uint64_t start = variant_table_at(keys->offsets, id);

	return bytes_slice(keys->text, start, variant_table_at(keys->offsets, id + 1) - start);
}

bool
variant_container_parse(Bytes value, VariantContainer *container)
{
	ByteCursor cursor = cursor_over(value);
	uint8_t header = cursor_byte(&cursor);
	bool is_object = (header & 3) == BASIC_OBJECT;

	if (!is_object && (header & 3) != BASIC_ARRAY)
		return false;

	bool is_large = header >> (is_object ? 6 : 4) & 1;
	uint32_t count = take_unsigned(&cursor, is_large ? 4 : 1);

	container->is_object = is_object;
	container->count = count;
	container->ids = take_table(&cursor, is_object ? count : 0, (header >> 4 & 3) + 1);
	container->offsets = take_table(&cursor, (uint64_t) count + 1, (header >> 2 & 3) + 1);
	container->contents = cursor_take(&cursor, variant_table_at(container->offsets, count));
	return true;
}

static Int128
take_signed(ByteCursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size).data;
	Int128 value = bytes[size - 1] < 0x80 ? 0 : -1;

	memcpy(&value, bytes, size);
	return value;
}

static Value
take_decimal(ByteCursor *cursor, size_t size, DataType *type)
{
	int scale = cursor_byte(cursor);
	Int128 unscaled = take_signed(cursor, size);

	require_intact(scale <= MAX_DECIMAL_PRECISION && decimal_fits(unscaled, MAX_DECIMAL_PRECISION),
				   "invalid decimal in a VARIANT");
	type->scale = scale;
	return value_of_integer(unscaled);
}

static Value
take_real(ByteCursor *cursor, bool is_single)
{
	float single;
	double real;

	if (!is_single)
	{
		memcpy(&real, cursor_take(cursor, sizeof(real)).data, sizeof(real));
		return value_of_real(real);
	}
	memcpy(&single, cursor_take(cursor, sizeof(single)).data, sizeof(single));
	return value_of_real(single);
}

/* As text, because our TIME has only milliseconds. */
static Value
take_time(ByteCursor *cursor)
{
	int64_t micros = (int64_t) cursor_le64(cursor);

	require_intact(micros >= 0 && micros <= MICROS_PER_DAY, "invalid time of day in a VARIANT");

	int seconds = (int) (micros / MICROS_PER_SECOND);
	int fraction = (int) (micros % MICROS_PER_SECOND);
	Bytes text = bytes_of_string(string_format("%02d:%02d:%02d.%06d", seconds / 3600,
											   seconds / 60 % 60, seconds % 60, fraction));

	while (text.data[text.length - 1] == '0')
		text.length--;
	text.length -= fraction == 0;
	return value_of_bytes(text);
}

static Value
take_uuid(ByteCursor *cursor)
{
	const uint8_t *uuid = cursor_take(cursor, UUID_SIZE).data;

	return value_of_string(string_format(
		"%08" PRIx32 "-%04x-%04x-%04x-%04x%08" PRIx32, load_be32(uuid), load_be16(uuid + 4),
		load_be16(uuid + 6), load_be16(uuid + 8), load_be16(uuid + 10), load_be32(uuid + 12)));
}

static Value
take_primitive(ByteCursor *cursor, int primitive, DataType *type)
{
	static const struct
	{
		TypeKind kind;
		Storage storage;
		int32_t precision;
		int size; /* of an integer */
	} forms[] = {
		[PRIMITIVE_TRUE] = {TYPE_BOOLEAN, STORAGE_BOOLEAN, 0, 0},
		[PRIMITIVE_FALSE] = {TYPE_BOOLEAN, STORAGE_BOOLEAN, 0, 0},
		[PRIMITIVE_INT8] = {TYPE_BIGINT, STORAGE_INT64, 0, 1},
		[PRIMITIVE_INT16] = {TYPE_BIGINT, STORAGE_INT64, 0, 2},
		[PRIMITIVE_INT32] = {TYPE_BIGINT, STORAGE_INT64, 0, 4},
		[PRIMITIVE_INT64] = {TYPE_BIGINT, STORAGE_INT64, 0, 8},
		[PRIMITIVE_DOUBLE] = {TYPE_DOUBLE, STORAGE_DOUBLE, 0, 0},
		[PRIMITIVE_DECIMAL4] = {TYPE_DECIMAL, STORAGE_INT128, MAX_DECIMAL_PRECISION, 4},
		[PRIMITIVE_DECIMAL8] = {TYPE_DECIMAL, STORAGE_INT128, MAX_DECIMAL_PRECISION, 8},
		[PRIMITIVE_DECIMAL16] = {TYPE_DECIMAL, STORAGE_INT128, MAX_DECIMAL_PRECISION, 16},
		[PRIMITIVE_DATE] = {TYPE_DATE, STORAGE_INT32, 0, 4},
		[PRIMITIVE_INSTANT_MICROS] = {TYPE_TIMESTAMP_LTZ, STORAGE_INT64, 6, 8},
		[PRIMITIVE_TIMESTAMP_MICROS] = {TYPE_TIMESTAMP, STORAGE_INT64, 6, 8},
		[PRIMITIVE_FLOAT] = {TYPE_FLOAT, STORAGE_FLOAT, 0, 0},
		[PRIMITIVE_BINARY] = {TYPE_VARBINARY, STORAGE_BYTES, UNBOUNDED_LENGTH, 0},
		[PRIMITIVE_STRING] = {TYPE_VARCHAR, STORAGE_BYTES, UNBOUNDED_LENGTH, 0},
		[PRIMITIVE_TIME_MICROS] = {TYPE_VARCHAR, STORAGE_BYTES, UNBOUNDED_LENGTH, 0},
		[PRIMITIVE_INSTANT_NANOS] = {TYPE_TIMESTAMP_LTZ, STORAGE_INT128, 9, 8},
		[PRIMITIVE_TIMESTAMP_NANOS] = {TYPE_TIMESTAMP, STORAGE_INT128, 9, 8},
		[PRIMITIVE_UUID] = {TYPE_VARCHAR, STORAGE_BYTES, UNBOUNDED_LENGTH, 0},
	};

	if (primitive >= COUNT_OF(forms))
		fail(FAIL_UNSUPPORTED, "VARIANT type %d is not supported", primitive);
	*type = (DataType){
		.kind = forms[primitive].kind,
		.storage = forms[primitive].storage,
		.precision = forms[primitive].precision,
	};

	if (primitive == PRIMITIVE_NULL)
		return NULL_VALUE;
	if (primitive == PRIMITIVE_TIME_MICROS)
		return take_time(cursor);
	if (primitive == PRIMITIVE_UUID)
		return take_uuid(cursor);
	if (type->kind == TYPE_BOOLEAN)
		return value_of_integer(primitive == PRIMITIVE_TRUE);
	if (type->kind == TYPE_DECIMAL)
		return take_decimal(cursor, forms[primitive].size, type);
	if (type_is_floating(type))
		return take_real(cursor, type->kind == TYPE_FLOAT);
	if (type->storage == STORAGE_BYTES)
		return value_of_bytes(cursor_take(cursor, take_unsigned(cursor, 4)));
	return value_of_integer(take_signed(cursor, forms[primitive].size));
}

static void
count_visited(Walk *walk, size_t size)
{
	require_intact(size <= walk->unvisited, "the elements of a VARIANT overlap");
	walk->unvisited -= size;
}

static void
walk_scalar(Walk *walk, Bytes bytes)
{
	ByteCursor cursor = cursor_over(bytes);
	uint8_t header = cursor_byte(&cursor);
	DataType type = string_type;
	Value value = (header & 3) == BASIC_SHORT_STRING
					  ? value_of_bytes(cursor_take(&cursor, header >> 2))
					  : take_primitive(&cursor, header >> 2, &type);

	count_visited(walk, cursor.next - bytes.data);
	if (value.is_null)
		walk->visit(walk->arg, VARIANT_NULL, NULL, value);
	else
		walk->visit(walk->arg, VARIANT_SCALAR, &type, value);
}

static void
walk_value(Walk *walk, Bytes bytes, int depth)
{
	VariantContainer container;

	if (!variant_container_parse(bytes, &container))
	{
		walk_scalar(walk, bytes);
		return;
	}
	if (depth >= MAX_NESTING)
		fail(FAIL_LIMIT, "a VARIANT is nested more than %d levels deep", MAX_NESTING);
	count_visited(walk, container.contents.data - bytes.data);

	bool is_object = container.is_object;

	walk->visit(walk->arg, is_object ? VARIANT_BEGIN_OBJECT : VARIANT_BEGIN_ARRAY, NULL,
				NULL_VALUE);
	for (uint32_t i = 0; i < container.count; i++)
	{
		uint64_t offset = variant_table_at(container.offsets, i);

		check_interrupts();
		if (is_object)
			walk->visit(
				walk->arg, VARIANT_KEY, &string_type,
				value_of_bytes(variant_key(&walk->keys, variant_table_at(container.ids, i))));
		walk_value(walk,
				   bytes_slice(container.contents, offset, container.contents.length - offset),
				   depth + 1);
	}
	walk->visit(walk->arg, is_object ? VARIANT_END_OBJECT : VARIANT_END_ARRAY, NULL, NULL_VALUE);
}

void
variant_walk(Bytes value, Bytes metadata, VariantVisitor visit, void *arg)
{
	Walk walk = {variant_keys_parse(metadata), value.length, visit, arg};

	walk_value(&walk, value, 0);
}
