/*
 * to_variant.c
 *	  jsonb as a VARIANT.
 *
 * A number becomes an integer or a decimal if one holds it, and otherwise a
 * double, if that reads back the same.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "base/sort.h"
#include "bridge/convert/from_datum.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/server_text.h"
#include "format/variant_layout.h"
#include "vector/decimal.h"

#define MAX_SHORT_STRING 63

typedef struct KeyDictionary
{
	HashMap *ids;
	uint32 *offsets; /* of each key's end */
	uint32 count;
	ByteBuffer text;
} KeyDictionary;

typedef struct Member
{
	Bytes key; /* only in an object */
	uint32 id;
	const JsonbValue *json;
	uint32 offset;
} Member;

static void encode(KeyDictionary *keys, const JsonbValue *json, int depth, ByteBuffer *out);

static int
width_for(size_t greatest)
{
	return 1 + (greatest > 0xFF) + (greatest > 0xFFFF) + (greatest > 0xFFFFFF);
}

static void
put_integer(ByteBuffer *out, Int128 value, int width)
{
	buffer_append(out, bytes_of(&value, width));
}

static void
put_header(ByteBuffer *out, VariantBasicType basic, int rest)
{
	buffer_append_byte(out, (uint8_t) (rest << 2 | basic));
}

static uint32
key_id(KeyDictionary *keys, Bytes key)
{
	void **slot = hash_map_slot(keys->ids, key);

	if (!*slot)
	{
		*slot = mem_copy(&keys->count, sizeof(keys->count));
		buffer_append(&keys->text, key);
		*array_push(keys->offsets, keys->count) = (uint32) keys->text.length;
	}
	return *(const uint32 *) *slot;
}

static void
encode_double(Datum numeric, ByteBuffer *out)
{
	double real = DatumGetFloat8(DirectFunctionCall1(numeric_float8, numeric));
	Datum again = DirectFunctionCall3(numeric_in, CStringGetDatum(float8out_internal(real)),
									  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

	if (!DatumGetBool(DirectFunctionCall2(numeric_eq, numeric, again)))
		fail(FAIL_OUT_OF_RANGE, "a number has more digits than a VARIANT can hold");
	put_header(out, BASIC_PRIMITIVE, PRIMITIVE_DOUBLE);
	buffer_append(out, bytes_of(&real, sizeof(real)));
}

static void
encode_number(Datum numeric, ByteBuffer *out)
{
	NumericParts parts;
	Int128 unscaled;

	if (!numeric_parts(numeric, &parts) || parts.scale > MAX_DECIMAL_PRECISION ||
		!numeric_unscaled(&parts, &unscaled) || !decimal_fits(unscaled, MAX_DECIMAL_PRECISION))
		encode_double(numeric, out);
	else if (parts.scale == 0 && unscaled == (int64) unscaled)
	{
		int size = (unscaled != (int8) unscaled) + (unscaled != (int16) unscaled) +
				   (unscaled != (int32) unscaled);

		put_header(out, BASIC_PRIMITIVE, PRIMITIVE_INT8 + size);
		put_integer(out, unscaled, 1 << size);
	}
	else
	{
		int size = (parts.scale > 9 || !decimal_fits(unscaled, 9)) +
				   (parts.scale > 18 || !decimal_fits(unscaled, 18));

		put_header(out, BASIC_PRIMITIVE, PRIMITIVE_DECIMAL4 + size);
		put_integer(out, parts.scale, 1);
		put_integer(out, unscaled, 4 << size);
	}
}

static Bytes
utf8_of(const JsonbValue *string)
{
	return text_from_server(bytes_of(string->val.string.val, string->val.string.len));
}

static void
encode_string(Bytes text, ByteBuffer *out)
{
	if (text.length <= MAX_SHORT_STRING)
		put_header(out, BASIC_SHORT_STRING, (int) text.length);
	else
	{
		put_header(out, BASIC_PRIMITIVE, PRIMITIVE_STRING);
		put_integer(out, text.length, 4);
	}
	buffer_append(out, text);
}

static int
compare_members(const void *a, const void *b, void *arg)
{
	return bytes_compare(((const Member *) a)->key, ((const Member *) b)->key);
}

/* An object's are in the order of their keys, by which readers search. */
static Member *
members_of(KeyDictionary *keys, const JsonbValue *json, bool is_object, int *count)
{
	const JsonbValue *child = json_children(json, count);

	*count /= is_object ? 2 : 1;

	Member *members = mem_new_array(Member, *count);

	for (int i = 0; i < *count; i++)
	{
		if (is_object)
		{
			members[i].key = utf8_of(child++);
			members[i].id = key_id(keys, members[i].key);
		}
		members[i].json = child++;
	}
	sort_stably(members, *count, sizeof(Member), compare_members, NULL);
	return members;
}

static void
encode_container(KeyDictionary *keys, const JsonbValue *json, int depth, ByteBuffer *out)
{
	bool is_object = JsonContainerIsObject(json->val.binary.data);
	int count;
	Member *members = members_of(keys, json, is_object, &count);
	ByteBuffer contents = buffer_create(0);

	if (depth >= MAX_NESTING)
		fail(FAIL_LIMIT, "a VARIANT is nested more than %d levels deep", MAX_NESTING);
	for (int i = 0; i < count; i++)
	{
		members[i].offset = (uint32) contents.length;
		encode(keys, members[i].json, depth + 1, &contents);
	}

	int is_large = count > UINT8_MAX;
	int id_width = width_for(keys->count);
	int offset_width = width_for(contents.length);

	if (is_object)
		put_header(out, BASIC_OBJECT, is_large << 4 | (id_width - 1) << 2 | (offset_width - 1));
	else
		put_header(out, BASIC_ARRAY, is_large << 2 | (offset_width - 1));
	put_integer(out, count, is_large ? 4 : 1);
	for (int i = 0; is_object && i < count; i++)
		put_integer(out, members[i].id, id_width);
	for (int i = 0; i < count; i++)
		put_integer(out, members[i].offset, offset_width);
	put_integer(out, contents.length, offset_width);
	buffer_append(out, buffer_bytes(&contents));
	mem_free(contents.data);
}

static void
encode(KeyDictionary *keys, const JsonbValue *json, int depth, ByteBuffer *out)
{
	CHECK_FOR_INTERRUPTS();
	if (json->type == jbvNull)
		put_header(out, BASIC_PRIMITIVE, PRIMITIVE_NULL);
	else if (json->type == jbvBool)
		put_header(out, BASIC_PRIMITIVE, json->val.boolean ? PRIMITIVE_TRUE : PRIMITIVE_FALSE);
	else if (json->type == jbvNumeric)
		encode_number(NumericGetDatum(json->val.numeric), out);
	else if (json->type == jbvString)
		encode_string(utf8_of(json), out);
	else
		encode_container(keys, json, depth, out);
}

static Bytes
encode_metadata(const KeyDictionary *keys)
{
	int width = width_for(GREATER(keys->text.length, keys->count));
	ByteBuffer out = {0};

	buffer_append_byte(&out, (uint8_t) ((width - 1) << 6 | VARIANT_VERSION));
	put_integer(&out, keys->count, width);
	put_integer(&out, 0, width);
	for (uint32 i = 0; i < keys->count; i++)
		put_integer(&out, keys->offsets[i], width);
	buffer_append(&out, buffer_bytes(&keys->text));
	return buffer_bytes(&out);
}

Value
variant_from_json(const JsonbValue *json)
{
	KeyDictionary keys = {.ids = hash_map_create(), .text = buffer_create(0)};
	ByteBuffer value = {0};

	encode(&keys, json, 0, &value);

	Value parts[] = {value_of_bytes(buffer_bytes(&value)), value_of_bytes(encode_metadata(&keys))};

	return value_of_items(mem_copy(parts, sizeof(parts)), COUNT_OF(parts));
}
