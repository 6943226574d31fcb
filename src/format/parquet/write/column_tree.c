/*
 * column_tree.c
 *	  How a row type is laid out in Parquet's groups and columns, as Java does it.
 */
#include "format/parquet/write/column_tree.h"

#include "base/calendar.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "vector/decimal.h"
#include "format/writer.h"

#define INT96_BYTES 12

/* Elements, keys and values have ids around this one, derived from their field's. */
#define DERIVED_ID_BASE (INT32_MAX / 4)
#define DERIVED_IDS_PER_FIELD 1024

/* Members of the union LogicalType. */
enum
{
	LOGICAL_STRING = 1,
	LOGICAL_MAP = 2,
	LOGICAL_LIST = 3,
	LOGICAL_DECIMAL = 5,
	LOGICAL_DATE = 6,
	LOGICAL_TIME = 7,
	LOGICAL_TIMESTAMP = 8,
	LOGICAL_INTEGER = 10,
};

/* The older annotations, which are written as well. */
enum
{
	CONVERTED_NONE = -1,
	CONVERTED_UTF8 = 0,
	CONVERTED_MAP = 1,
	CONVERTED_LIST = 3,
	CONVERTED_DECIMAL = 5,
	CONVERTED_DATE = 6,
	CONVERTED_TIME_MILLIS = 7,
	CONVERTED_TIMESTAMP_MILLIS = 9,
	CONVERTED_TIMESTAMP_MICROS = 10,
	CONVERTED_INT_8 = 15,
	CONVERTED_INT_16 = 16,
};

/* The field that a node belongs to, and how many lists down it is. */
typedef struct Owner
{
	int32_t field_id;
	int depth;
} Owner;

static void lay_out(Layout *layout, LayoutNode *node, Owner owner);

static bool
is_in_millis(const DataType *type)
{
	return type->kind == TYPE_TIME || (type_is_timestamp(type) && type->precision <= 3);
}

static int
decimal_width(int precision)
{
	uint8_t room[sizeof(Int128)];

	return (int) decimal_to_big_endian(power_of_ten(precision) - 1, room).length;
}

static void
choose_physical_type(LayoutNode *node)
{
	static const PhysicalType by_storage[] = {
		[STORAGE_BOOLEAN] = PHYSICAL_BOOLEAN,  [STORAGE_INT32] = PHYSICAL_INT32,
		[STORAGE_INT64] = PHYSICAL_INT64,	   [STORAGE_INT128] = PHYSICAL_INT96,
		[STORAGE_FLOAT] = PHYSICAL_FLOAT,	   [STORAGE_DOUBLE] = PHYSICAL_DOUBLE,
		[STORAGE_BYTES] = PHYSICAL_BYTE_ARRAY,
	};
	static const int widths[PHYSICAL_GROUP] = {
		[PHYSICAL_BOOLEAN] = 1,			[PHYSICAL_INT32] = 4, [PHYSICAL_INT64] = 8,
		[PHYSICAL_INT96] = INT96_BYTES, [PHYSICAL_FLOAT] = 4, [PHYSICAL_DOUBLE] = 8,
	};
	const DataType *type = node->type;

	node->physical = by_storage[type->storage];
	if (type->kind == TYPE_DECIMAL && type->precision <= 9)
		node->physical = PHYSICAL_INT32;
	else if (type->kind == TYPE_DECIMAL && type->storage == STORAGE_INT128)
		node->physical = PHYSICAL_FIXED;
	node->width =
		node->physical == PHYSICAL_FIXED ? decimal_width(type->precision) : widths[node->physical];
}

/* The parent's children must have been allocated. */
static LayoutNode *
add_child(Layout *layout, LayoutNode *parent, Field field, Repetition repetition)
{
	LayoutNode *node = &parent->children[parent->nchildren++];

	*node = (LayoutNode){
		.name = field.name,
		.type = field.type,
		.field_id = field.id,
		.repetition = repetition,
		.definition_level = parent->definition_level + (repetition != REPETITION_REQUIRED),
		.repetition_level = parent->repetition_level + (repetition == REPETITION_REPEATED),
		.parent = parent,
		.physical = PHYSICAL_GROUP,
	};
	layout->nnodes++;
	return node;
}

static Repetition
repetition_of(const DataType *type, bool always_required)
{
	return type->not_null || always_required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
}

int32_t
derived_field_id(int32_t owner_id, int depth, bool is_key)
{
	uint32_t offset = (uint32_t) owner_id * DERIVED_IDS_PER_FIELD + depth;

	/* This wraps around as Java's arithmetic does. */
	return (int32_t) (DERIVED_ID_BASE + (is_key ? -offset : offset));
}

static void
add_list_part(Layout *layout, LayoutNode *repeated, Field part, bool required, Owner owner)
{
	part.id = derived_field_id(owner.field_id, ++owner.depth, strcmp(part.name, "key") == 0);
	lay_out(layout, add_child(layout, repeated, part, repetition_of(part.type, required)), owner);
}

static void
lay_out_list(Layout *layout, LayoutNode *node, Owner owner)
{
	const DataType *element = node->type->element;
	bool is_map = type_is_map(node->type);
	Field group = {
		.id = NO_FIELD_ID,
		.name = is_map ? "key_value" : "list",
		.type = is_map ? element : NULL,
	};

	node->children = mem_new(LayoutNode);

	LayoutNode *repeated = add_child(layout, node, group, REPETITION_REPEATED);

	repeated->children = mem_new_array(LayoutNode, 2);
	if (is_map)
	{
		add_list_part(layout, repeated, element->fields[0], true, owner);
		add_list_part(layout, repeated, element->fields[1], node->type->kind == TYPE_MULTISET,
					  owner);
	}
	else
		add_list_part(layout, repeated, (Field){.name = "element", .type = element}, false, owner);
}

static void
lay_out_struct(Layout *layout, LayoutNode *node)
{
	bool is_variant = node->type->kind == TYPE_VARIANT;

	if (node->type->nfields == 0)
		fail(FAIL_UNSUPPORTED, "cannot write a row without fields to a Parquet file");
	node->children = mem_new_array(LayoutNode, node->type->nfields);
	for (int i = 0; i < node->type->nfields; i++)
	{
		Field field = node->type->fields[i];

		if (is_variant)
			field.id = i;
		lay_out(layout, add_child(layout, node, field, repetition_of(field.type, is_variant)),
				(Owner){.field_id = field.id});
	}
}

static void
lay_out(Layout *layout, LayoutNode *node, Owner owner)
{
	/* Their annotation needs the reference system, which a DataType does not keep. */
	if (node->type->kind == TYPE_GEOSPATIAL)
		fail(FAIL_UNSUPPORTED, "cannot write geospatial field \"%s\"", node->name);

	if (node->type->storage == STORAGE_LIST)
		lay_out_list(layout, node, owner);
	else if (node->type->storage == STORAGE_STRUCT)
		lay_out_struct(layout, node);
	else
	{
		choose_physical_type(node);
		node->column = layout->ncolumns;
		*array_push(layout->columns, layout->ncolumns) = node;
	}
}

const Layout *
layout_create(const DataType *row_type)
{
	Layout *layout = mem_new(Layout);

	layout->root = (LayoutNode){
		.name = "paimon_schema",
		.type = row_type,
		.field_id = NO_FIELD_ID,
		.physical = PHYSICAL_GROUP,
	};
	layout->nnodes = 1;
	lay_out_struct(layout, &layout->root);
	return layout;
}

static int
converted_type(const DataType *type)
{
	if (!type)
		return CONVERTED_NONE;
	if (type_is_string(type))
		return CONVERTED_UTF8;
	if (type->storage == STORAGE_LIST)
		return type_is_map(type) ? CONVERTED_MAP : CONVERTED_LIST;
	if (type_is_timestamp(type) && type->storage == STORAGE_INT64)
		return is_in_millis(type) ? CONVERTED_TIMESTAMP_MILLIS : CONVERTED_TIMESTAMP_MICROS;

	switch (type->kind)
	{
		case TYPE_TINYINT:
			return CONVERTED_INT_8;
		case TYPE_SMALLINT:
			return CONVERTED_INT_16;
		case TYPE_DECIMAL:
			return CONVERTED_DECIMAL;
		case TYPE_DATE:
			return CONVERTED_DATE;
		case TYPE_TIME:
			return CONVERTED_TIME_MILLIS;
		default:
			return CONVERTED_NONE;
	}
}

/* The type has an annotation. */
static void
put_logical_type(ThriftOut *out, const DataType *type)
{
	if (type_is_integer(type))
	{
		begin_struct(out, LOGICAL_INTEGER);
		put_int8(out, 1, (int8_t) type_integer_bits(type));
		put_boolean(out, 2, true); /* signed */
	}
	else if (type->kind == TYPE_DECIMAL)
	{
		begin_struct(out, LOGICAL_DECIMAL);
		put_int32(out, 1, type->scale);
		put_int32(out, 2, type->precision);
	}
	else if (type->kind == TYPE_TIME || type_is_timestamp(type))
	{
		begin_struct(out, type->kind == TYPE_TIME ? LOGICAL_TIME : LOGICAL_TIMESTAMP);
		put_boolean(out, 1, type->kind != TYPE_TIMESTAMP); /* adjusted to UTC */
		begin_struct(out, 2);							   /* the unit */
		put_empty_struct(out, is_in_millis(type) ? 1 : 2);
		end_struct(out);
	}
	else if (type->storage == STORAGE_LIST)
		begin_struct(out, type_is_map(type) ? LOGICAL_MAP : LOGICAL_LIST);
	else
		begin_struct(out, type->kind == TYPE_DATE ? LOGICAL_DATE : LOGICAL_STRING);
	end_struct(out);
}

static void
put_elements(ThriftOut *out, const LayoutNode *node)
{
	int converted = converted_type(node->type);

	begin_struct(out, LIST_ITEM);
	if (node->physical != PHYSICAL_GROUP)
		put_int32(out, 1, node->physical);
	if (node->physical == PHYSICAL_FIXED)
		put_int32(out, 2, node->width);
	if (node->parent)
		put_int32(out, 3, node->repetition);
	put_binary(out, 4, bytes_of_string(node->name));
	if (node->physical == PHYSICAL_GROUP)
		put_int32(out, 5, node->nchildren);
	if (converted != CONVERTED_NONE)
		put_int32(out, 6, converted);
	if (converted == CONVERTED_DECIMAL)
	{
		put_int32(out, 7, node->type->scale);
		put_int32(out, 8, node->type->precision);
	}
	if (node->field_id != NO_FIELD_ID)
		put_int32(out, 9, node->field_id);
	if (converted != CONVERTED_NONE)
	{
		begin_struct(out, 10);
		put_logical_type(out, node->type);
		end_struct(out);
	}
	end_struct(out);

	for (int i = 0; i < node->nchildren; i++)
		put_elements(out, &node->children[i]);
}

void
layout_put_schema(ThriftOut *out, int id, const Layout *layout)
{
	put_list(out, id, THRIFT_STRUCT, layout->nnodes);
	put_elements(out, &layout->root);
}

static void
put_names(ThriftOut *out, int id, const LayoutNode *node, int names_below)
{
	if (!node->parent)
	{
		put_list(out, id, THRIFT_BINARY, names_below);
		return;
	}
	put_names(out, id, node->parent, names_below + 1);
	put_binary(out, LIST_ITEM, bytes_of_string(node->name));
}

void
layout_put_path(ThriftOut *out, int id, const LayoutNode *column)
{
	put_names(out, id, column, 0);
}

static void
store_int96(uint8_t *target, Int128 nanos)
{
	Int128 day = floor_div_wide(nanos, NANOS_PER_DAY);
	Int128 julian_day = day + JULIAN_DAY_OF_EPOCH;

	if (julian_day != (int32_t) julian_day)
		fail(FAIL_OUT_OF_RANGE, "timestamp is out of range for a Parquet file");
	store_le64(target, (uint64_t) (nanos - day * NANOS_PER_DAY));
	store_le32(target + sizeof(uint64_t), (uint32_t) julian_day);
}

static void
store_big_endian(uint8_t *target, int width, UInt128 value)
{
	for (int i = width - 1; i >= 0; i--, value >>= 8)
		target[i] = (uint8_t) value;
}

const void *
layout_stored_values(const LayoutNode *column, const void *values, int count)
{
	const DataType *type = column->type;
	bool narrows = type->storage == STORAGE_INT64 && column->physical == PHYSICAL_INT32;

	if (!narrows && type->storage != STORAGE_INT128 &&
		!(type_is_timestamp(type) && is_in_millis(type)))
		return values;

	const int64_t *longs = values;
	const Int128 *wides = values;
	uint8_t *stored = mem_alloc(size_of_array(count, column->width));
	uint8_t *target = stored;

	for (int i = 0; i < count; i++, target += column->width)
	{
		if (narrows)
			store_le32(target, (uint32_t) longs[i]);
		else if (column->physical == PHYSICAL_INT64)
			store_le64(target, floor_div(longs[i], 1000));
		else if (column->physical == PHYSICAL_INT96)
			store_int96(target, wides[i]);
		else
			store_big_endian(target, column->width, wides[i]);
	}
	return stored;
}
