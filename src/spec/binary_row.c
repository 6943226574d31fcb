/*
 * binary_row.c
 *	  The row format in which manifests keep keys, partitions and bounds.
 *
 * After the big-endian field count come null bits, an 8-byte slot for each
 * field, and the values that do not fit in a slot, all little-endian.  Nested
 * types are neither keys nor partitions and have no bounds, so only their NULL
 * is understood.
 */
#include "spec/binary_row.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "vector/decimal.h"
#include "vector/timestamp.h"

#define COUNT_SIZE 4
#define SLOT_SIZE ((size_t) 8)
#define ROW_KIND_BITS 8 /* these come before the null bits */
#define INLINE_FLAG 0x80
#define WIDE_DECIMAL_SIZE 16

static size_t
slot_offset(size_t arity, size_t field)
{
	return ((arity + ROW_KIND_BITS + 63) / 64 + field) * SLOT_SIZE;
}

static bool
is_wide_decimal(const DataType *type)
{
	return type->kind == TYPE_DECIMAL && type->storage == STORAGE_INT128;
}

static bool
is_wide_timestamp(const DataType *type)
{
	return type_is_timestamp(type) && type->precision > 3;
}

static NORETURN void
refuse_nested(const DataType *type)
{
	fail(FAIL_UNSUPPORTED, "type %s is not supported in a key or partition", type_name(type));
}

int
binary_row_arity(Bytes row)
{
	uint32_t arity = load_be32(bytes_slice(row, 0, COUNT_SIZE).data);

	require_intact(arity <= MAX_FIELDS && slot_offset(arity, arity) <= row.length - COUNT_SIZE,
				   "a binary row is too short for its %u fields", arity);
	return (int) arity;
}

static Bytes
get_bytes(Bytes body, const uint8_t *slot)
{
	if (slot[SLOT_SIZE - 1] & INLINE_FLAG)
		return bytes_slice(bytes_of(slot, SLOT_SIZE - 1), 0, slot[SLOT_SIZE - 1] - INLINE_FLAG);
	return bytes_slice(body, load_le32(slot + 4), load_le32(slot));
}

static Value
get_timestamp(Bytes body, const uint8_t *slot, const DataType *type)
{
	const uint8_t *millis = slot;
	uint32_t rest = 0;

	if (is_wide_timestamp(type))
	{
		millis = bytes_slice(body, load_le32(slot + 4), SLOT_SIZE).data;
		rest = load_le32(slot);
		require_intact(rest < NANOS_PER_MILLI, "a timestamp in a binary row has a bad fraction");
	}

	return timestamp_from_nanos(type,
								(Int128) (int64_t) load_le64(millis) * NANOS_PER_MILLI + rest);
}

static Value
get_real(const uint8_t *slot, const DataType *type)
{
	float narrow;
	double wide;

	memcpy(&narrow, slot, sizeof(narrow));
	memcpy(&wide, slot, sizeof(wide));
	return value_of_real(type->kind == TYPE_FLOAT ? narrow : wide);
}

static bool
field_is_null(Bytes body, int field)
{
	return body.data[(field + ROW_KIND_BITS) / 8] >> (field % 8) & 1;
}

/* Whether a slot points past the slots, at that many bytes inside the row. */
static bool
points_at_value(Bytes body, int arity, const uint8_t *slot, size_t length)
{
	size_t offset = load_le32(slot + 4);

	return offset >= slot_offset(arity, arity) && offset <= body.length &&
		   length <= body.length - offset;
}

static bool
timestamp_is_decodable(Bytes body, int arity, const uint8_t *slot, const DataType *type)
{
	bool is_wide = is_wide_timestamp(type);

	if (is_wide &&
		(!points_at_value(body, arity, slot, SLOT_SIZE) || load_le32(slot) >= NANOS_PER_MILLI))
		return false;

	int64_t millis = (int64_t) load_le64(is_wide ? body.data + load_le32(slot + 4) : slot);

	/* Microseconds must fit in 64 bits. */
	return millis > INT64_MIN / 1000 && millis < INT64_MAX / 1000;
}

int
binary_row_stated_arity(Bytes row)
{
	return row.length < COUNT_SIZE || load_be32(row.data) > MAX_FIELDS ? 0
																	   : (int) load_be32(row.data);
}

bool
binary_row_has(Bytes row, int field, const DataType *type)
{
	int arity = binary_row_stated_arity(row);

	if (field >= arity || slot_offset(arity, arity) > row.length - COUNT_SIZE)
		return false;

	Bytes body = bytes_of(row.data + COUNT_SIZE, row.length - COUNT_SIZE);
	const uint8_t *slot = body.data + slot_offset(arity, field);
	uint32_t length = load_le32(slot);

	if (field_is_null(body, field))
		return true;
	if (type_is_nested(type))
		return false;
	if (type_is_timestamp(type))
		return timestamp_is_decodable(body, arity, slot, type);
	if (is_wide_decimal(type))
		return length > 0 && length <= WIDE_DECIMAL_SIZE &&
			   points_at_value(body, arity, slot, length);
	if (type->storage != STORAGE_BYTES)
		return true;
	if (slot[SLOT_SIZE - 1] & INLINE_FLAG)
		return slot[SLOT_SIZE - 1] < INLINE_FLAG + SLOT_SIZE;
	return points_at_value(body, arity, slot, length);
}

Value
binary_row_get(Bytes row, int field, const DataType *type)
{
	int arity = binary_row_arity(row);

	require_intact(field < arity, "a binary row has only %d fields", arity);

	Bytes body = bytes_of(row.data + COUNT_SIZE, row.length - COUNT_SIZE);
	const uint8_t *slot = body.data + slot_offset(arity, field);

	if (field_is_null(body, field))
		return NULL_VALUE;
	if (type_is_nested(type))
		refuse_nested(type);

	/* A small number that was put in the slot itself would point at the null bits. */
	if (is_wide_timestamp(type) || is_wide_decimal(type))
		require_intact(load_le32(slot + 4) >= slot_offset(arity, arity),
					   "a value of type %s in a binary row has a bad offset", type_name(type));
	if (type_is_timestamp(type))
		return get_timestamp(body, slot, type);
	if (type_is_floating(type))
		return get_real(slot, type);
	if (is_wide_decimal(type))
		return value_of_integer(decimal_from_big_endian(get_bytes(body, slot)));
	if (type->storage == STORAGE_BYTES)
		return value_of_bytes(get_bytes(body, slot));
	if (type->kind == TYPE_BOOLEAN)
		return value_of_integer(slot[0] != 0);
	if (type->kind == TYPE_TINYINT)
		return value_of_integer((int8_t) slot[0]);
	if (type->kind == TYPE_SMALLINT)
		return value_of_integer((int16_t) load_le16(slot));
	if (type->storage == STORAGE_INT32)
		return value_of_integer((int32_t) load_le32(slot));
	return value_of_integer((int64_t) load_le64(slot));
}

Value
binary_row_decode(Bytes row, const DataType *row_type)
{
	Value *items = mem_new_array(Value, row_type->nfields);

	for (int i = 0; i < row_type->nfields; i++)
		items[i] = binary_row_get(row, i, row_type->fields[i].type);
	return value_of_items(items, row_type->nfields);
}

/* Appends bytes padded to that size, and returns the upper half of the slot that points at them. */
static uint64_t
put_outside(ByteBuffer *row, Bytes bytes, size_t size)
{
	uint64_t offset = row->length - COUNT_SIZE;

	buffer_append(row, bytes);
	memset(buffer_extend(row, size - bytes.length), 0, size - bytes.length);
	return offset << 32;
}

static uint64_t
put_bytes(ByteBuffer *row, Bytes bytes)
{
	if (bytes.length >= SLOT_SIZE)
		return put_outside(row, bytes, (bytes.length + SLOT_SIZE - 1) / SLOT_SIZE * SLOT_SIZE) |
			   bytes.length;

	uint64_t slot = (uint64_t) (INLINE_FLAG | bytes.length) << 56;

	for (size_t i = 0; i < bytes.length; i++)
		slot |= (uint64_t) bytes.data[i] << (8 * i);
	return slot;
}

static uint64_t
put_wide_decimal(ByteBuffer *row, Int128 value)
{
	uint8_t digits[WIDE_DECIMAL_SIZE];
	Bytes shortest = decimal_to_big_endian(value, digits);

	return put_outside(row, shortest, WIDE_DECIMAL_SIZE) | shortest.length;
}

static uint64_t
put_timestamp(ByteBuffer *row, const DataType *type, Int128 units)
{
	int64_t units_per_milli = NANOS_PER_MILLI / type_timestamp_unit(type);
	Int128 millis = floor_div_wide(units, units_per_milli);

	if (!is_wide_timestamp(type))
		return (uint64_t) millis;
	return put_outside(row, bytes_of(&millis, SLOT_SIZE), SLOT_SIZE) |
		   (uint64_t) ((units - millis * units_per_milli) * type_timestamp_unit(type));
}

/* Returns the value's slot. */
static uint64_t
put_value(ByteBuffer *row, const DataType *type, Value value)
{
	if (type_is_nested(type))
		refuse_nested(type);
	if (type_is_timestamp(type))
		return put_timestamp(row, type, value.integer);
	if (is_wide_decimal(type))
		return put_wide_decimal(row, value.integer);
	if (type->storage == STORAGE_BYTES)
		return put_bytes(row, value.bytes);
	if (type->kind == TYPE_FLOAT)
		return load_le32(&(float){(float) value.real});
	if (type->kind == TYPE_DOUBLE)
		return load_le64(&value.real);
	if (type->kind == TYPE_TINYINT)
		return (uint8_t) value.integer;
	if (type->kind == TYPE_SMALLINT)
		return (uint16_t) value.integer;
	return type->storage == STORAGE_INT32 ? (uint32_t) value.integer : (uint64_t) value.integer;
}

/* Types of a fixed size that exceeds a slot reserve their room even for a NULL. */
static uint64_t
put_null(ByteBuffer *row, const DataType *type)
{
	if (is_wide_decimal(type))
		return put_outside(row, bytes_of_string(""), WIDE_DECIMAL_SIZE);
	return is_wide_timestamp(type) ? put_outside(row, bytes_of_string(""), SLOT_SIZE) : 0;
}

Bytes
binary_row_encode(const DataType *row_type, const Value *values)
{
	int arity = row_type->nfields;
	size_t fixed_size = COUNT_SIZE + slot_offset(arity, arity);
	ByteBuffer row = buffer_create(fixed_size);

	store_be32(memset(buffer_extend(&row, fixed_size), 0, fixed_size), arity);
	for (int i = 0; i < arity; i++)
	{
		const DataType *type = row_type->fields[i].type;
		uint64_t slot = values[i].is_null ? put_null(&row, type) : put_value(&row, type, values[i]);
		uint8_t *body = row.data + COUNT_SIZE;

		body[(i + ROW_KIND_BITS) / 8] |= values[i].is_null << (i % 8);
		store_le64(body + slot_offset(arity, i), slot);
	}
	return buffer_bytes(&row);
}
