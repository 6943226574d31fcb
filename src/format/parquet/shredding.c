/*
 * shredding.c
 *	  Reassembling VARIANTs whose parts were stored in columns of their own.
 *
 * Each level is a group with a binary value, a typed_value, or both.  Only an
 * object uses both at once, for the fields that have no columns.  Those keep
 * their encoding, and so the row keeps its metadata.
 */
#include "format/parquet/shredding.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "base/sort.h"
#include "format/variant_layout.h"

#define ABSENT (-1)
#define NO_ID UINT32_MAX

/* What we assemble has four bytes for every count, id and offset. */
#define WORD sizeof(uint32_t)
#define WIDE_ARRAY (BASIC_ARRAY | 3 << 2 | 1 << 4)
#define WIDE_OBJECT (BASIC_OBJECT | 3 << 2 | 3 << 4 | 1 << 6)
#define WIDE_METADATA (VARIANT_VERSION | 3 << 6)

/* The name of a field that has columns. */
typedef struct ShreddedKey
{
	Bytes name;
	int number;
} ShreddedKey;

typedef struct Level
{
	int value; /* positions in the group, or ABSENT */
	int typed_value;
	struct Level *inner;	/* an array's element, or each of an object's fields */
	const ShreddedKey *key; /* if this is such a field */
} Level;

struct Shredding
{
	int metadata;
	Level root;
	HashMap *keys_by_name;
	const ShreddedKey **keys;
	int nkeys;
};

typedef struct Assembly
{
	const Shredding *shredding;
	ByteBuffer out;

	/* These are kept for as long as rows have the same metadata. */
	Bytes metadata;
	VariantKeys keys;
	uint32_t *ids;	/* of each shredded key, or NO_ID */
	Bytes extended; /* the metadata with the keys that it lacked, once one is needed */
} Assembly;

typedef struct Member
{
	Bytes name;
	uint32_t id;
	uint32_t offset;
} Member;

static void
require_layout(bool condition)
{
	require_intact(condition, "invalid layout of a shredded VARIANT");
}

static int
find_binary_field(const DataType *group, const char *name)
{
	int position = type_find_field(group, name);

	require_layout(position == ABSENT || group->fields[position].type->storage == STORAGE_BYTES);
	return position;
}

static const ShreddedKey *
intern_key(Shredding *shredding, const char *name)
{
	void **slot = hash_map_slot(shredding->keys_by_name, bytes_of_string(name));

	if (!*slot)
	{
		ShreddedKey *key = mem_new(ShreddedKey);

		*key = (ShreddedKey){bytes_of_string(name), shredding->nkeys};
		*array_push(shredding->keys, shredding->nkeys) = key;
		*slot = key;
	}
	return *slot;
}

static void
plan_level(Shredding *shredding, const DataType *group, Level *level)
{
	require_layout(group->kind == TYPE_ROW);
	level->value = find_binary_field(group, "value");
	level->typed_value = type_find_field(group, "typed_value");
	require_layout(level->value != ABSENT || level->typed_value != ABSENT);
	if (level->typed_value == ABSENT)
		return;

	const DataType *type = group->fields[level->typed_value].type;

	if (type->kind == TYPE_ARRAY)
	{
		level->inner = mem_new(Level);
		plan_level(shredding, type->element, level->inner);
	}
	else if (type->kind == TYPE_ROW)
	{
		level->inner = mem_new_array(Level, type->nfields);
		for (int i = 0; i < type->nfields; i++)
		{
			level->inner[i].key = intern_key(shredding, type->fields[i].name);
			plan_level(shredding, type->fields[i].type, &level->inner[i]);
		}
	}
	else if (type_is_nested(type) || type->kind == TYPE_TIME ||
			 (type->kind == TYPE_BINARY && type->precision != 16))
		fail(FAIL_UNSUPPORTED, "a VARIANT shredded as %s is not supported", type_name(type));
}

Shredding *
shredding_create(const DataType *stored)
{
	Shredding *shredding = mem_new(Shredding);

	shredding->keys_by_name = hash_map_create();
	shredding->metadata = find_binary_field(stored, "metadata");
	require_layout(shredding->metadata != ABSENT);
	plan_level(shredding, stored, &shredding->root);
	return shredding;
}

static void
append_word(ByteBuffer *buffer, size_t word)
{
	store_le32(buffer_extend(buffer, WORD), (uint32_t) word);
}

static void
use_metadata(Assembly *assembly, Bytes metadata)
{
	const Shredding *shredding = assembly->shredding;

	if (assembly->metadata.data && bytes_equal(metadata, assembly->metadata))
		return;
	assembly->metadata = metadata;
	assembly->keys = variant_keys_parse(metadata);
	assembly->extended = bytes_of(NULL, 0);
	for (int i = 0; i < shredding->nkeys; i++)
		assembly->ids[i] = NO_ID;
	for (uint32_t id = 0; id < assembly->keys.count; id++)
	{
		const ShreddedKey *key =
			hash_map_get(shredding->keys_by_name, variant_key(&assembly->keys, id));

		check_interrupts_at(id);
		if (key)
			assembly->ids[key->number] = id;
	}
}

/* The format says that the metadata lists the shredded keys too, but Paimon does not insist. */
static void
extend_metadata(Assembly *assembly)
{
	const Shredding *shredding = assembly->shredding;
	ByteBuffer metadata = {0};
	ByteBuffer text = {0};
	uint32_t count = 0;

	buffer_append_byte(&metadata, WIDE_METADATA);
	append_word(&metadata, 0); /* the count, which is set below */
	append_word(&metadata, 0);
	for (; count < assembly->keys.count; count++)
	{
		check_interrupts_at(count);
		buffer_append(&text, variant_key(&assembly->keys, count));
		append_word(&metadata, text.length);
	}
	for (int i = 0; i < shredding->nkeys; i++)
	{
		if (assembly->ids[i] != NO_ID)
			continue;
		assembly->ids[i] = count++;
		buffer_append(&text, shredding->keys[i]->name);
		append_word(&metadata, text.length);
	}
	store_le32(metadata.data + 1, count);
	buffer_append(&metadata, buffer_bytes(&text));
	assembly->extended = buffer_bytes(&metadata);
}

static uint32_t
id_of_key(Assembly *assembly, const ShreddedKey *key)
{
	if (assembly->ids[key->number] == NO_ID)
		extend_metadata(assembly);
	return assembly->ids[key->number];
}

static void
append_primitive(ByteBuffer *out, VariantPrimitive primitive, const void *payload, size_t size)
{
	buffer_append_byte(out, primitive << 2 | BASIC_PRIMITIVE);
	buffer_append(out, bytes_of(payload, size));
}

static void
append_timestamp(ByteBuffer *out, const DataType *type, Int128 count)
{
	bool is_instant = type->kind == TYPE_TIMESTAMP_LTZ;
	bool in_nanos = type->storage == STORAGE_INT128;

	/* An INT96 reaches further than 64 bits of nanoseconds do. */
	if (in_nanos && count != (int64_t) count)
	{
		count = floor_div_wide(count, 1000);
		in_nanos = false;
	}
	require_intact(count == (int64_t) count, "invalid timestamp in a shredded VARIANT");
	if (in_nanos)
		append_primitive(out, is_instant ? PRIMITIVE_INSTANT_NANOS : PRIMITIVE_TIMESTAMP_NANOS,
						 &count, sizeof(int64_t));
	else
		append_primitive(out, is_instant ? PRIMITIVE_INSTANT_MICROS : PRIMITIVE_TIMESTAMP_MICROS,
						 &count, sizeof(int64_t));
}

static void
append_scalar(ByteBuffer *out, const DataType *type, Value value)
{
	if (type->kind == TYPE_BOOLEAN)
		append_primitive(out, value.integer ? PRIMITIVE_TRUE : PRIMITIVE_FALSE, NULL, 0);
	else if (type_is_integer(type))
		append_primitive(out, PRIMITIVE_INT64, &value.integer, sizeof(int64_t));
	else if (type->kind == TYPE_DATE)
		append_primitive(out, PRIMITIVE_DATE, &value.integer, sizeof(int32_t));
	else if (type_is_timestamp(type))
		append_timestamp(out, type, value.integer);
	else if (type->kind == TYPE_FLOAT)
		append_primitive(out, PRIMITIVE_FLOAT, &(float){(float) value.real}, sizeof(float));
	else if (type->kind == TYPE_DOUBLE)
		append_primitive(out, PRIMITIVE_DOUBLE, &value.real, sizeof(double));
	else if (type->kind == TYPE_BINARY)
		append_primitive(out, PRIMITIVE_UUID, value.bytes.data, value.bytes.length);
	else if (type->kind == TYPE_DECIMAL)
	{
		append_primitive(out, PRIMITIVE_DECIMAL16, &type->scale, 1);
		buffer_append(out, bytes_of(&value.integer, sizeof(Int128)));
	}
	else
	{
		append_primitive(out, type_is_string(type) ? PRIMITIVE_STRING : PRIMITIVE_BINARY,
						 &value.bytes.length, WORD);
		buffer_append(out, value.bytes);
	}
}

/* That child of a group, or NULL if there is no such column or the row has nothing in it. */
static const Vector *
part_of(const Vector *group, int position, int row)
{
	if (position == ABSENT || vector_is_null(group, row) ||
		vector_is_null(group->children[position], row))
		return NULL;
	return group->children[position];
}

static bool
is_present(const Level *level, const Vector *group, int row)
{
	return part_of(group, level->typed_value, row) || part_of(group, level->value, row);
}

/* Starts a container, and returns where its table of that many words is. */
static size_t
begin_container(ByteBuffer *out, uint8_t header, size_t count, size_t table_words)
{
	buffer_append_byte(out, header);
	append_word(out, count);
	return buffer_extend(out, table_words * WORD) - out->data;
}

static void append_level(Assembly *assembly, const Level *level, const Vector *group, int row);

static void
append_array(Assembly *assembly, const Level *level, const Vector *lists, int row)
{
	ByteBuffer *out = &assembly->out;
	ListSpan span = VECTOR_AT(ListSpan, lists, row);
	size_t table = begin_container(out, WIDE_ARRAY, span.count, span.count + 1);
	size_t contents = out->length;

	store_le32(out->data + table, 0);
	for (int i = 0; i < span.count; i++)
	{
		append_level(assembly, level->inner, lists->children[0], span.start + i);
		store_le32(out->data + table + (i + 1) * WORD, out->length - contents);
	}
}

static int
compare_members(const void *a, const void *b, void *unused)
{
	return bytes_compare(((const Member *) a)->name, ((const Member *) b)->name);
}

static void
fill_object_table(uint8_t *table, Member *members, size_t count, size_t contents_size)
{
	sort_stably(members, count, sizeof(Member), compare_members, NULL);
	for (size_t i = 0; i < count; i++)
	{
		require_intact(i == 0 || !bytes_equal(members[i - 1].name, members[i].name),
					   "an object in a shredded VARIANT has a key twice");
		store_le32(table + i * WORD, members[i].id);
		store_le32(table + (count + i) * WORD, members[i].offset);
	}
	store_le32(table + 2 * count * WORD, contents_size);
}

static void
append_object(Assembly *assembly, const Level *level, const Vector *fields, const Vector *others,
			  int row)
{
	ByteBuffer *out = &assembly->out;
	VariantContainer rest = {0};

	require_intact(!others || (variant_container_parse(VECTOR_AT(Bytes, others, row), &rest) &&
							   rest.is_object),
				   "a shredded VARIANT is both an object and something else");

	size_t count = rest.count;

	for (int i = 0; i < fields->type->nfields; i++)
		count += is_present(&level->inner[i], fields->children[i], row);

	size_t table = begin_container(out, WIDE_OBJECT, count, 2 * count + 1);
	size_t contents = out->length;
	Member *members = mem_new_array(Member, count);
	Member *next = members;

	buffer_append(out, rest.contents);
	for (uint32_t i = 0; i < rest.count; i++)
	{
		uint32_t id = variant_table_at(rest.ids, i);

		*next++ = (Member){variant_key(&assembly->keys, id), id, variant_table_at(rest.offsets, i)};
	}
	for (int i = 0; i < fields->type->nfields; i++)
	{
		const Level *field = &level->inner[i];

		if (!is_present(field, fields->children[i], row))
			continue;
		*next++ = (Member){field->key->name, id_of_key(assembly, field->key),
						   (uint32_t) (out->length - contents)};
		append_level(assembly, field, fields->children[i], row);
	}
	fill_object_table(out->data + table, members, count, out->length - contents);
	mem_free(members);
}

static void
append_level(Assembly *assembly, const Level *level, const Vector *group, int row)
{
	const Vector *typed = part_of(group, level->typed_value, row);
	const Vector *encoded = part_of(group, level->value, row);

	check_interrupts();
	if (typed && typed->type->kind == TYPE_ROW)
		append_object(assembly, level, typed, encoded, row);
	else if (typed && typed->type->kind == TYPE_ARRAY)
		append_array(assembly, level, typed, row);
	else if (typed)
		append_scalar(&assembly->out, typed->type, vector_get(typed, row));
	else if (encoded)
	{
		Bytes value = VECTOR_AT(Bytes, encoded, row);

		require_intact(value.length > 0, "a value in a shredded VARIANT is empty");
		buffer_append(&assembly->out, value);
	}
	else
		append_primitive(&assembly->out, PRIMITIVE_NULL, NULL, 0);
}

Vector *
shredding_assemble(const Shredding *shredding, const Vector *stored, Selection selection,
				   const DataType *variant)
{
	Assembly assembly = {
		.shredding = shredding,
		.out = buffer_create(0),
		.ids = mem_new_array(uint32_t, shredding->nkeys),
	};
	Vector *result = vector_create(variant, stored->length);

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);
		const Vector *metadata = part_of(stored, shredding->metadata, row);
		size_t start = assembly.out.length;

		if (vector_is_null(stored, row))
			continue;
		require_intact(metadata, "a shredded VARIANT has no metadata");
		use_metadata(&assembly, VECTOR_AT(Bytes, metadata, row));
		append_level(&assembly, &shredding->root, stored, row);

		Value parts[] = {
			value_of_bytes(bytes_of(NULL, assembly.out.length - start)),
			value_of_bytes(assembly.extended.data ? assembly.extended : assembly.metadata),
		};

		vector_pad(result, row);
		vector_append(result, value_of_items(parts, COUNT_OF(parts)));
	}
	vector_pad(result, stored->length);

	/* Only now has the buffer stopped moving. */
	Bytes *values = result->children[0]->values;
	const uint8_t *next = assembly.out.data;

	for (int row = 0; row < result->length; next += values[row++].length)
		values[row].data = next;
	return result;
}
