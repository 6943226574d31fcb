/*
 * type.c
 *	  Paimon's data types.
 */
#include "vector/type.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "vector/vector.h"

static const struct
{
	const char *name;
	Storage storage;
	int32_t default_precision;
} kinds[] = {
	[TYPE_BOOLEAN] = {"BOOLEAN", STORAGE_BOOLEAN, 0},
	[TYPE_TINYINT] = {"TINYINT", STORAGE_INT32, 0},
	[TYPE_SMALLINT] = {"SMALLINT", STORAGE_INT32, 0},
	[TYPE_INT] = {"INT", STORAGE_INT32, 0},
	[TYPE_BIGINT] = {"BIGINT", STORAGE_INT64, 0},
	[TYPE_FLOAT] = {"FLOAT", STORAGE_FLOAT, 0},
	[TYPE_DOUBLE] = {"DOUBLE", STORAGE_DOUBLE, 0},
	[TYPE_DECIMAL] = {"DECIMAL", STORAGE_INT64, 10},
	[TYPE_CHAR] = {"CHAR", STORAGE_BYTES, 1},
	[TYPE_VARCHAR] = {"VARCHAR", STORAGE_BYTES, UNBOUNDED_LENGTH},
	[TYPE_BINARY] = {"BINARY", STORAGE_BYTES, 1},
	[TYPE_VARBINARY] = {"VARBINARY", STORAGE_BYTES, UNBOUNDED_LENGTH},
	[TYPE_BLOB] = {"BLOB", STORAGE_BYTES, 0},
	[TYPE_DATE] = {"DATE", STORAGE_INT32, 0},
	[TYPE_TIME] = {"TIME", STORAGE_INT32, 0},
	[TYPE_TIMESTAMP] = {"TIMESTAMP", STORAGE_INT64, 6},
	[TYPE_TIMESTAMP_LTZ] = {"TIMESTAMP", STORAGE_INT64, 6},
	[TYPE_ARRAY] = {"ARRAY", STORAGE_LIST, 0},
	[TYPE_VECTOR] = {"VECTOR", STORAGE_LIST, 0},
	[TYPE_MAP] = {"MAP", STORAGE_LIST, 0},
	[TYPE_MULTISET] = {"MULTISET", STORAGE_LIST, 0},
	[TYPE_ROW] = {"ROW", STORAGE_STRUCT, 0},
	[TYPE_VARIANT] = {"VARIANT", STORAGE_STRUCT, 0},
	[TYPE_GEOSPATIAL] = {"GEOMETRY", STORAGE_BYTES, 0},
	[TYPE_UUID] = {"UUID", STORAGE_BYTES, 0},
	[TYPE_MICRO_TIME] = {"TIME(6)", STORAGE_INT64, 0},
	[TYPE_JSON] = {"JSON", STORAGE_BYTES, 0},
	[TYPE_DATUM] = {"DATUM", STORAGE_BYTES, 0},
};

DataType *
type_scalar(TypeKind kind)
{
	DataType *type = mem_new(DataType);

	type->kind = kind;
	type->storage = kinds[kind].storage;
	type->precision = kinds[kind].default_precision;
	return type;
}

DataType *
type_sized(TypeKind kind, int64_t precision)
{
	DataType *type = type_scalar(kind);
	bool temporal = kind == TYPE_TIME || type_is_timestamp(type);

	require_intact(precision >= 0 && precision <= (temporal ? 9 : UNBOUNDED_LENGTH),
				   "invalid type %s(%" PRId64 ")", kinds[kind].name, precision);
	type->precision = (int32_t) precision;
	if (type_is_timestamp(type) && precision > 6)
		type->storage = STORAGE_INT128;
	return type;
}

DataType *
type_decimal(int64_t precision, int64_t scale)
{
	DataType *type = type_scalar(TYPE_DECIMAL);

	require_intact(precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale >= 0 &&
					   scale <= precision,
				   "invalid type DECIMAL(%" PRId64 ", %" PRId64 ")", precision, scale);
	type->precision = (int32_t) precision;
	type->scale = (int32_t) scale;
	if (precision > 18)
		type->storage = STORAGE_INT128;
	return type;
}

DataType *
type_array(const DataType *element)
{
	DataType *type = type_scalar(TYPE_ARRAY);

	type->element = element;
	return type;
}

static DataType *
pair_of(const char *first_name, const DataType *first, const char *second_name,
		const DataType *second)
{
	Field *fields = mem_new_array(Field, 2);

	fields[0] = (Field){.id = NO_FIELD_ID, .name = first_name, .type = first};
	fields[1] = (Field){.id = NO_FIELD_ID, .name = second_name, .type = second};
	return type_row(fields, 2);
}

DataType *
type_map(const DataType *key, const DataType *value)
{
	DataType *type = type_array(pair_of("key", key, "value", value));

	type->kind = TYPE_MAP;
	return type;
}

DataType *
type_row(const Field *fields, int nfields)
{
	DataType *type = type_scalar(TYPE_ROW);

	if (nfields > MAX_FIELDS)
		fail(FAIL_LIMIT, "a row type has %d fields; the limit is %d", nfields, MAX_FIELDS);
	type->fields = fields;
	type->nfields = nfields;
	return type;
}

DataType *
type_variant(void)
{
	const DataType *binary = type_scalar(TYPE_VARBINARY);
	DataType *type = pair_of("value", binary, "metadata", binary);

	type->kind = TYPE_VARIANT;
	return type;
}

int
type_find_field(const DataType *row, const char *name)
{
	for (int i = 0; i < row->nfields; i++)
	{
		if (strcmp(row->fields[i].name, name) == 0)
			return i;
	}
	return -1;
}

int
type_find_field_id(const DataType *row, int32_t id)
{
	for (int i = 0; i < row->nfields; i++)
	{
		if (row->fields[i].id == id)
			return i;
	}
	return -1;
}

bool
type_equal(const DataType *a, const DataType *b)
{
	if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
		a->nfields != b->nfields)
		return false;
	for (int i = 0; i < a->nfields; i++)
	{
		const Field *x = &a->fields[i];
		const Field *y = &b->fields[i];

		if (x->id != y->id || strcmp(x->name, y->name) != 0 || !type_equal(x->type, y->type))
			return false;
	}
	return a->storage != STORAGE_LIST || type_equal(a->element, b->element);
}

static const char *
row_type_name(const DataType *row)
{
	StringList fields = {0};

	for (int i = 0; i < row->nfields; i++)
		string_list_add(
			&fields, string_format("%s %s", row->fields[i].name, type_name(row->fields[i].type)));
	return string_format("ROW<%s>", string_list_join(fields, ", "));
}

const char *
type_name(const DataType *type)
{
	const char *name = kinds[type->kind].name;

	switch (type->kind)
	{
		case TYPE_DECIMAL:
			return string_format("%s(%d, %d)", name, type->precision, type->scale);
		case TYPE_VARCHAR:
		case TYPE_VARBINARY:
			if (type->precision == UNBOUNDED_LENGTH)
				return type->kind == TYPE_VARCHAR ? "STRING" : "BYTES";
			return string_format("%s(%d)", name, type->precision);
		case TYPE_CHAR:
		case TYPE_BINARY:
		case TYPE_TIME:
		case TYPE_TIMESTAMP:
			return string_format("%s(%d)", name, type->precision);
		case TYPE_TIMESTAMP_LTZ:
			return string_format("%s(%d) WITH LOCAL TIME ZONE", name, type->precision);
		case TYPE_ARRAY:
			return string_format("%s<%s>", name, type_name(type->element));
		case TYPE_VECTOR:
			return string_format("%s<%s, %d>", name, type_name(type->element), type->precision);
		case TYPE_MAP:
			return string_format("%s<%s, %s>", name, type_name(type->element->fields[0].type),
								 type_name(type->element->fields[1].type));
		case TYPE_MULTISET:
			return string_format("%s<%s>", name, type_name(type->element->fields[0].type));
		case TYPE_ROW:
			return row_type_name(type);
		default:
			return name;
	}
}

size_t
storage_width(Storage storage)
{
	static const size_t widths[] = {
		[STORAGE_BOOLEAN] = sizeof(uint8_t),
		[STORAGE_INT32] = sizeof(int32_t),
		[STORAGE_INT64] = sizeof(int64_t),
		[STORAGE_INT128] = sizeof(Int128),
		[STORAGE_FLOAT] = sizeof(float),
		[STORAGE_DOUBLE] = sizeof(double),
		[STORAGE_BYTES] = sizeof(Bytes),
		[STORAGE_LIST] = sizeof(ListSpan),
		[STORAGE_STRUCT] = 0,
	};

	return widths[storage];
}

int *
type_positions(const DataType *row, const DataType *other)
{
	int *positions = mem_new_array(int, row->nfields);

	for (int i = 0; i < row->nfields; i++)
	{
		check_interrupts();
		positions[i] = type_find_field_id(other, row->fields[i].id);
	}
	return positions;
}
