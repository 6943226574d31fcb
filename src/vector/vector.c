/*
 * vector.c
 *	  Building columns of values, and taking single values from them.
 */
#include "vector/vector.h"

#include "base/bounds.h"
#include "base/memory.h"

uint64_t
dictionary_new_id(void)
{
	static uint64_t last_id = 0;

	return ++last_id;
}

static int
child_count(const DataType *type)
{
	return type->storage == STORAGE_LIST ? 1 : type->nfields;
}

static void
set_capacity(Vector *vector, int capacity)
{
	vector->values = mem_resize(vector->values, capacity * storage_width(vector->type->storage));
	vector->null_storage = mem_resize(vector->null_storage, capacity);
	if (vector->nulls)
		vector->nulls = vector->null_storage;
	vector->capacity = capacity;
}

Vector *
vector_create(const DataType *type, int capacity)
{
	Vector *vector = mem_new(Vector);

	vector->type = type;
	set_capacity(vector, capacity);
	if (type_is_nested(type))
		vector->children = mem_new_array(Vector *, child_count(type));
	if (type->storage == STORAGE_LIST)
		vector->children[0] = vector_create(type->element, 0);
	for (int i = 0; i < type->nfields; i++)
		vector->children[i] = vector_create(type->fields[i].type, capacity);
	return vector;
}

Vector *
vector_allocate(const DataType *type, int length)
{
	Vector *vector = mem_new(Vector);

	vector->type = type;
	vector->length = length;
	vector->values = mem_alloc(length * storage_width(type->storage));
	return vector;
}

void
vector_clear(Vector *vector)
{
	vector->length = 0;
	vector->nulls = NULL;
	for (int i = 0; i < child_count(vector->type); i++)
		vector_clear(vector->children[i]);
}

void *
vector_extend(Vector *vector, int count)
{
	int start = vector->length;

	if (UNLIKELY(count > vector->capacity - start))
	{
		check_batch_elements((int64_t) start + count);
		set_capacity(vector, GREATER(start + count, LESSER(start * 2, MAX_BATCH_ELEMENTS)));
	}
	if (vector->nulls)
		memset(vector->nulls + start, 0, count);
	vector->length += count;
	return (char *) vector->values + start * storage_width(vector->type->storage);
}

void
vector_set_null(Vector *vector, int row)
{
	if (!vector->nulls)
		vector->nulls = memset(vector->null_storage, 0, vector->length);
	vector->nulls[row] = 1;
}

void
vector_append_null(Vector *vector)
{
	memset(vector_extend(vector, 1), 0, storage_width(vector->type->storage));
	vector_set_null(vector, vector->length - 1);
	for (int i = 0; i < vector->type->nfields; i++)
		vector_append_null(vector->children[i]);
}

void
vector_pad(Vector *vector, int length)
{
	while (vector->length < length)
		vector_append_null(vector);
}

void
vector_append(Vector *vector, Value value)
{
	if (value.is_null)
	{
		vector_append_null(vector);
		return;
	}

	void *slot = vector_extend(vector, 1);

	switch (vector->type->storage)
	{
		case STORAGE_BOOLEAN:
			*(uint8_t *) slot = value.integer != 0;
			break;
		case STORAGE_INT32:
			*(int32_t *) slot = (int32_t) value.integer;
			break;
		case STORAGE_INT64:
			*(int64_t *) slot = (int64_t) value.integer;
			break;
		case STORAGE_INT128:
			*(Int128 *) slot = value.integer;
			break;
		case STORAGE_FLOAT:
			*(float *) slot = (float) value.real;
			break;
		case STORAGE_DOUBLE:
			*(double *) slot = value.real;
			break;
		case STORAGE_BYTES:
			*(Bytes *) slot = value.bytes;
			break;
		case STORAGE_LIST:
			*(ListSpan *) slot = (ListSpan){vector->children[0]->length, value.count};
			for (int i = 0; i < value.count; i++)
				vector_append(vector->children[0], value.items[i]);
			break;
		case STORAGE_STRUCT:
			for (int i = 0; i < value.count; i++)
				vector_append(vector->children[i], value.items[i]);
			break;
	}
}

void
vector_append_row(Vector *vector, const Vector *source, int row)
{
	if (vector_is_null(source, row) || !type_is_nested(vector->type))
		vector_append(vector, vector_get(source, row));
	else if (vector->type->storage == STORAGE_LIST)
	{
		ListSpan span = VECTOR_AT(ListSpan, source, row);

		*(ListSpan *) vector_extend(vector, 1) =
			(ListSpan){vector->children[0]->length, span.count};
		for (int i = 0; i < span.count; i++)
			vector_append_row(vector->children[0], source->children[0], span.start + i);
	}
	else
	{
		vector_extend(vector, 1);
		for (int i = 0; i < vector->type->nfields; i++)
			vector_append_row(vector->children[i], source->children[i], row);
	}
}

static Value
get_list(const Vector *vector, int row)
{
	ListSpan span = VECTOR_AT(ListSpan, vector, row);
	Value *items = mem_new_array(Value, span.count);

	for (int i = 0; i < span.count; i++)
		items[i] = vector_get(vector->children[0], span.start + i);
	return value_of_items(items, span.count);
}

static Value
get_struct(const Vector *vector, int row)
{
	Value *items = mem_new_array(Value, vector->type->nfields);

	for (int i = 0; i < vector->type->nfields; i++)
		items[i] = vector_get(vector->children[i], row);
	return value_of_items(items, vector->type->nfields);
}

Value
vector_get(const Vector *vector, int row)
{
	if (vector_is_null(vector, row))
		return NULL_VALUE;

	switch (vector->type->storage)
	{
		case STORAGE_BOOLEAN:
			return value_of_integer(VECTOR_AT(uint8_t, vector, row));
		case STORAGE_INT32:
			return value_of_integer(VECTOR_AT(int32_t, vector, row));
		case STORAGE_INT64:
			return value_of_integer(VECTOR_AT(int64_t, vector, row));
		case STORAGE_INT128:
			return value_of_integer(VECTOR_AT(Int128, vector, row));
		case STORAGE_FLOAT:
			return value_of_real(VECTOR_AT(float, vector, row));
		case STORAGE_DOUBLE:
			return value_of_real(VECTOR_AT(double, vector, row));
		case STORAGE_BYTES:
			return value_of_bytes(VECTOR_AT(Bytes, vector, row));
		case STORAGE_LIST:
			return get_list(vector, row);
		default:
			return get_struct(vector, row);
	}
}

static void
fill_with_nulls(Vector *vector, int length)
{
	memset(vector_extend(vector, length), 0, length * storage_width(vector->type->storage));
	vector->nulls = memset(vector->null_storage, 1, length);
	for (int i = 0; i < vector->type->nfields; i++)
		fill_with_nulls(vector->children[i], length);
}

Vector *
vector_of_nulls(const DataType *type, int length)
{
	Vector *vector = vector_create(type, length);

	fill_with_nulls(vector, length);
	return vector;
}

Vector *
vector_constant(const DataType *type, Value value)
{
	static const uint32_t first_entry[BATCH_ROWS] = {0};
	Vector *vector = vector_create(type, 1);

	if (type_is_nested(type))
	{
		for (int row = 0; row < BATCH_ROWS; row++)
			vector_append(vector, value);
		return vector;
	}

	vector_append(vector, value);
	if (value.is_null)
		vector->nulls = memset(mem_alloc(BATCH_ROWS), 1, BATCH_ROWS);
	vector->length = BATCH_ROWS;
	vector->codes = first_entry;
	vector->dictionary_size = 1;
	vector->dictionary_id = dictionary_new_id();
	return vector;
}

Vector *
vector_slice(const Vector *vector, int start)
{
	Vector *slice = mem_copy(vector, sizeof(Vector));
	const DataType *type = vector->type;

	slice->length -= start;
	if (slice->nulls)
		slice->nulls += start;
	if (slice->scales)
		slice->scales += start;
	if (slice->codes)
		slice->codes += start;
	else if (type->storage != STORAGE_STRUCT)
		slice->values = (char *) slice->values + start * storage_width(type->storage);
	else
	{
		slice->children = mem_new_array(Vector *, type->nfields);
		for (int i = 0; i < type->nfields; i++)
			slice->children[i] = vector_slice(vector->children[i], start);
	}
	return slice;
}
