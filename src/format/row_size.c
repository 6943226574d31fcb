/*
 * row_size.c
 *	  About how much memory a reader needs for a row, once it is decoded.
 */
#include "format/row_size.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"

#define FIELD_BYTES 8

/* So that a row within the one limit is within the other. */
#define ELEMENT_BYTES (MAX_ROW_BYTES / (int64_t) MAX_BATCH_ELEMENTS)

/* These two give what a value takes beyond its own slot. */
static int64_t
extent_of_value(const DataType *type, const Value *value)
{
	if (value->is_null || (type->storage != STORAGE_BYTES && !type_is_nested(type)))
		return 0;
	if (type->storage == STORAGE_BYTES)
		return (int64_t) value->bytes.length;

	bool is_list = type->storage == STORAGE_LIST;
	int64_t size = value->count * (is_list ? ELEMENT_BYTES : FIELD_BYTES);

	for (int i = 0; i < value->count; i++)
		size += extent_of_value(is_list ? type->element : type->fields[i].type, &value->items[i]);
	return size;
}

static int64_t
extent_at(const Vector *vector, int row)
{
	const DataType *type = vector->type;
	int64_t size = 0;

	if (vector_is_null(vector, row))
		return 0;
	if (type->storage == STORAGE_BYTES)
		return (int64_t) VECTOR_AT(Bytes, vector, row).length;
	if (type->storage == STORAGE_LIST)
	{
		ListSpan span = VECTOR_AT(ListSpan, vector, row);

		for (int i = 0; i < span.count; i++)
			size += ELEMENT_BYTES + extent_at(vector->children[0], span.start + i);
	}
	for (int i = 0; type->storage == STORAGE_STRUCT && i < type->nfields; i++)
		size += FIELD_BYTES + extent_at(vector->children[i], row);
	return size;
}

size_t
row_size_checked(const DataType *row_type, const Value *values)
{
	int64_t size = (int64_t) row_type->nfields * FIELD_BYTES;

	for (int i = 0; i < row_type->nfields; i++)
	{
		const DataType *type = row_type->fields[i].type;

		if (type->storage == STORAGE_BYTES && !values[i].is_null)
			size += (int64_t) values[i].bytes.length;
		else if (type_is_nested(type))
			size += extent_of_value(type, &values[i]);
	}
	if (UNLIKELY(size > MAX_ROW_BYTES))
		fail_with(FAIL_LIMIT, "A scan could not read it within its limit on memory.", NULL,
				  "a row of %" PRId64 " MB is too large to write; the limit is %" PRId64 " MB",
				  size / MIB, MAX_ROW_BYTES / MIB);
	return (size_t) size;
}

int64_t *
row_sizes(const DataType *row_type, const Vector *const *columns, const int32_t *rows, int count)
{
	int64_t *sizes = mem_alloc(count * sizeof(int64_t));

	for (int i = 0; i < count; i++)
		sizes[i] = (int64_t) row_type->nfields * FIELD_BYTES;
	for (int field = 0; field < row_type->nfields; field++)
	{
		const Vector *column = columns[field];

		if (column->type->storage == STORAGE_BYTES && !column->nulls)
		{
			for (int i = 0; i < count; i++)
				sizes[i] += (int64_t) VECTOR_AT(Bytes, column, rows[i]).length;
		}
		else if (column->type->storage == STORAGE_BYTES || type_is_nested(column->type))
		{
			for (int i = 0; i < count; i++)
				sizes[i] += extent_at(column, rows[i]);
		}
	}
	return sizes;
}
