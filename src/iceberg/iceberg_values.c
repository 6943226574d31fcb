/*
 * iceberg_values.c
 *	  Single values, as Iceberg's bounds and defaults hold them.
 */
#include "iceberg/iceberg_values.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "vector/decimal.h"
#include "vector/value_parse.h"

static Value
decode_real(Bytes bytes)
{
	float narrow;
	double wide;

	if (bytes.length == sizeof(narrow))
		return value_of_real(*(float *) memcpy(&narrow, bytes.data, sizeof(narrow)));
	return value_of_real(*(double *) memcpy(&wide, bytes.data, sizeof(wide)));
}

static Value
decode_decimal(const DataType *type, Bytes bytes)
{
	if (bytes.length == 0 || bytes.length > sizeof(Int128))
		return NULL_VALUE;

	Int128 unscaled = decimal_from_big_endian(bytes);

	return decimal_fits(unscaled, type->precision) ? value_of_integer(unscaled) : NULL_VALUE;
}

Value
iceberg_value_decode(const DataType *type, Bytes bytes)
{
	bool is_narrow = bytes.length == sizeof(int32_t);

	if (!bytes.data || type_is_nested(type) || type->kind == TYPE_GEOSPATIAL ||
		(type->kind == TYPE_UUID && bytes.length != UUID_BYTES))
		return NULL_VALUE;
	if (type->storage == STORAGE_BYTES)
		return value_of_bytes(bytes);
	if (type->kind == TYPE_BOOLEAN)
		return bytes.length == 1 ? value_of_integer(bytes.data[0] != 0) : NULL_VALUE;
	if (type->kind == TYPE_DECIMAL)
		return decode_decimal(type, bytes);

	/* A 4-byte timestamp is from when the column was a date; a 4-byte time is Paimon's, in ms. */
	if (is_narrow ? type_is_timestamp(type) || type->kind == TYPE_MICRO_TIME
				  : bytes.length != sizeof(int64_t))
		return NULL_VALUE;
	if (type_is_floating(type))
		return decode_real(bytes);

	int64_t integer = is_narrow ? (int32_t) load_le32(bytes.data) : (int64_t) load_le64(bytes.data);

	return type->storage == STORAGE_INT32 && integer != (int32_t) integer
			   ? NULL_VALUE
			   : value_of_integer(integer);
}

Bytes
iceberg_value_encode_wide(const DataType *type, Value value)
{
	uint8_t room[sizeof(Int128)];

	if (type->storage == STORAGE_BYTES)
		return value.bytes;
	if (type->kind == TYPE_DECIMAL)
		return bytes_copy(decimal_to_big_endian(value.integer, room));
	if (type_is_floating(type))
		return bytes_copy(bytes_of(&value.real, sizeof(value.real)));
	store_le64(room, (uint64_t) value.integer);
	return bytes_copy(bytes_of(room, type->kind == TYPE_BOOLEAN ? 1 : sizeof(int64_t)));
}

Bytes
iceberg_value_encode(const DataType *type, Value value)
{
	if (type->kind == TYPE_FLOAT)
		return bytes_copy(bytes_of(&(float){(float) value.real}, sizeof(float)));

	Bytes wide = iceberg_value_encode_wide(type, value);

	return type->storage == STORAGE_INT32 ? bytes_of(wide.data, sizeof(int32_t)) : wide;
}

/* Passes over hyphens, as a UUID has. */
static bool
parse_hex(const char *text, Value *value)
{
	ByteBuffer bytes = buffer_create(0);

	for (const char *c = text; *c; c += *c == '-' ? 1 : 2)
	{
		uint8_t byte = 0;

		if (*c == '-')
			continue;
		for (int i = 0; i < 2; i++)
		{
			if (!isxdigit((unsigned char) c[i]))
				return false;
			byte = byte << 4 | (ascii_is_digit(c[i]) ? c[i] - '0' : ascii_lower(c[i]) - 'a' + 10);
		}
		buffer_append_byte(&bytes, byte);
	}
	*value = value_of_bytes(buffer_bytes(&bytes));
	return true;
}

static bool
parse_default(const DataType *type, const char *text, Value *value)
{
	Bytes bytes = bytes_of_string(text);

	if (type_is_string(type))
	{
		*value = value_of_bytes(bytes);
		return true;
	}
	if (type->storage == STORAGE_BYTES)
		return parse_hex(text, value);
	if (type->kind == TYPE_MICRO_TIME)
		return parse_default(type_sized(TYPE_TIMESTAMP, 6), string_format("1970-01-01T%s", text),
							 value);
	if (type->kind == TYPE_TIMESTAMP_LTZ && string_ends_with(text, "+00:00"))
		bytes.length -= strlen("+00:00");
	return value_parse(type, bytes, (TimeZone){0}, value) && !value->is_null;
}

Value
iceberg_initial_value(const Field *field)
{
	Value value = NULL_VALUE;

	if (field->default_value && type_is_nested(field->type))
		fail(FAIL_UNSUPPORTED, "the \"initial-default\" of nested column \"%s\" is not supported",
			 field->name);
	require_intact(!field->default_value ||
					   parse_default(field->type, field->default_value, &value),
				   "column \"%s\" has an invalid \"initial-default\"", field->name);
	return value;
}
