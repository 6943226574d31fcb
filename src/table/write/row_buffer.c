/*
 * row_buffer.c
 *	  Rows that wait in memory for their files, in order of arrival.
 *
 * Hashing and sorting wait until the rows are written, so that one buffer
 * serves any number of partitions and buckets.
 */
#include "table/write/row_buffer.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "table/write/radix_sort.h"
#include "vector/gather.h"

static const TableSchema *
schema_of(const RowBuffer *buffer)
{
	return buffer->layout->version->schema;
}

RowBuffer *
row_buffer_create(const WriteLayout *layout)
{
	RowBuffer *buffer = mem_new(RowBuffer);

	buffer->layout = layout;
	buffer->rules = record_rules_of(layout->version);
	buffer->key_columns = type_positions(schema_of(buffer)->key_type, schema_of(buffer)->row_type);
	buffer->arena = arena_create("paimon row buffer");
	return buffer;
}

void
row_buffer_clear(RowBuffer *buffer)
{
	arena_reset(buffer->arena);
	*buffer =
		(RowBuffer){buffer->layout, buffer->rules, buffer->key_columns, .arena = buffer->arena};
}

static void
create_columns(RowBuffer *buffer)
{
	const DataType *row_type = schema_of(buffer)->row_type;

	buffer->kinds = vector_create(type_scalar(TYPE_TINYINT), 1);
	buffer->columns = mem_new_array(Vector *, row_type->nfields);
	for (int i = 0; i < row_type->nfields; i++)
		buffer->columns[i] = vector_create(row_type->fields[i].type, 1);
}

/* The usual case, a common type with room to spare and no NULL so far, costs no call. */
static inline void
add_value(RowBuffer *buffer, Vector *column, const Value *value)
{
	Storage storage = column->type->storage;
	bool is_plain = !value->is_null && !column->nulls && column->length < column->capacity;

	if (is_plain && storage == STORAGE_INT32)
		((int32_t *) column->values)[column->length++] = (int32_t) value->integer;
	else if (is_plain && storage == STORAGE_INT64)
		((int64_t *) column->values)[column->length++] = (int64_t) value->integer;
	else if (is_plain && storage == STORAGE_BYTES)
		((Bytes *) column->values)[column->length++] =
			slab_copy_bytes(&buffer->strings, value->bytes);
	else
		vector_append(column, value_copy(column->type, *value));
}

static inline void
add_row(RowBuffer *buffer, RowKind kind, const Value *values, bool is_borrowed)
{
	Arena *caller = arena_switch(buffer->arena);
	int ncolumns = schema_of(buffer)->row_type->nfields;
	Value kind_value = value_of_integer(kind);

	if (buffer->nrows == 0)
		create_columns(buffer);
	add_value(buffer, buffer->kinds, &kind_value);
	for (int i = 0; i < ncolumns; i++)
	{
		if (is_borrowed)
			vector_append(buffer->columns[i], values[i]);
		else
			add_value(buffer, buffer->columns[i], &values[i]);
	}
	buffer->nrows++;
	arena_switch(caller);
}

void
row_buffer_add(RowBuffer *buffer, RowKind kind, const Value *values)
{
	add_row(buffer, kind, values, false);
}

void
row_buffer_borrow(RowBuffer *buffer, RowKind kind, const Value *values)
{
	add_row(buffer, kind, values, true);
}

void
row_buffer_add_row_id(RowBuffer *buffer, Value row_id)
{
	Arena *caller = arena_switch(buffer->arena);

	if (!buffer->row_ids)
		buffer->row_ids = vector_create(type_scalar(TYPE_BIGINT), 1);
	add_value(buffer, buffer->row_ids, &row_id);
	arena_switch(caller);
}

static inline int
compare_keys(const RowBuffer *buffer, int32_t a, int32_t b)
{
	int nkey_columns = schema_of(buffer)->key_type->nfields;
	int order = 0;

	for (int i = 0; order == 0 && i < nkey_columns; i++)
	{
		const Vector *column = buffer->columns[buffer->key_columns[i]];

		if (column->type->storage == STORAGE_INT32 && !column->nulls)
			order = THREE_WAY(VECTOR_AT(int32_t, column, a), VECTOR_AT(int32_t, column, b));
		else if (column->type->storage == STORAGE_INT64 && !column->nulls)
			order = THREE_WAY(VECTOR_AT(int64_t, column, a), VECTOR_AT(int64_t, column, b));
		else
			order = value_compare(column->type, vector_get(column, a), vector_get(column, b));
	}
	return order;
}

int
row_buffer_compare_sequence(const RowBuffer *buffer, int32_t a, int32_t b)
{
	const RecordRules *rules = buffer->rules;
	int order = 0;

	for (int i = 0; order == 0 && i < rules->read.sequence_fields.count; i++)
	{
		const Vector *column = buffer->columns[rules->sequence_columns[i]];

		order = sequence_field_compare(rules, i, vector_get(column, a), vector_get(column, b));
	}
	return order;
}

static int
compare_rows(const void *first, const void *second, void *buffer)
{
	int32_t a = *(const int32_t *) first;
	int32_t b = *(const int32_t *) second;
	int order = compare_keys(buffer, a, b);

	return order != 0 ? order : row_buffer_compare_sequence(buffer, a, b);
}

void
row_buffer_order(const RowBuffer *buffer, BucketRows *bucket)
{
	int ncolumns = schema_of(buffer)->key_type->nfields;
	const Vector **key = mem_new_array(const Vector *, ncolumns);

	for (int i = 0; i < ncolumns; i++)
		key[i] = buffer->columns[buffer->key_columns[i]];
	radix_sort_rows(&(RowOrder){key, ncolumns, compare_rows, (void *) buffer}, bucket->rows,
					bucket->nrows);
}

int
row_buffer_end_of_key(const RowBuffer *buffer, const BucketRows *ordered, int start)
{
	int end = start + 1;

	while (end < ordered->nrows &&
		   compare_keys(buffer, ordered->rows[start], ordered->rows[end]) == 0)
		check_interrupts_at(end++);
	return end;
}

RowKind
row_buffer_kind(const RowBuffer *buffer, int row)
{
	return VECTOR_AT(int32_t, buffer->kinds, row);
}

bool
row_buffer_is_removal(const RowBuffer *buffer, int row)
{
	const RecordRules *rules = buffer->rules;
	RowKind marked;

	if (row_buffer_kind(buffer, row) != ROW_DELETE ||
		!(rules->removes_on_delete || rules->removes_by_group))
		return false;
	return rules->kind_column < 0 ||
		   !row_kind_parse(vector_get(buffer->columns[rules->kind_column], row), &marked) ||
		   marked != ROW_DELETE;
}

Bytes
row_buffer_key(const RowBuffer *buffer, int row)
{
	const DataType *key_type = schema_of(buffer)->key_type;
	Value *values = mem_new_array(Value, key_type->nfields);

	for (int i = 0; i < key_type->nfields; i++)
		values[i] = vector_get(buffer->columns[buffer->key_columns[i]], row);
	return binary_row_encode(key_type, values);
}

/* NULL if the rows follow one another, and so need no gathering. */
static const RowOrigin *
origins_of(const int32_t *rows, int count)
{
	RowOrigin *origins = mem_new_array(RowOrigin, count);
	bool is_run = true;

	for (int i = 0; i < count; i++)
	{
		origins[i].row = rows[i];
		is_run &= rows[i] == rows[0] + i;
	}
	return is_run ? NULL : origins;
}

static const Vector *
take_rows(const Vector *column, const RowOrigin *origins, int first, int count)
{
	return origins ? vector_gather(column->type, &column, origins, count, (Selection){NULL, count})
				   : vector_slice(column, first);
}

const Vector *const *
row_buffer_batch(const RowBuffer *buffer, const int32_t *rows, int count, int64_t sequence)
{
	const WriteLayout *layout = buffer->layout;
	const TableSchema *schema = schema_of(buffer);
	const Vector **columns = mem_new_array(const Vector *, layout->file_type->nfields);
	const Vector **values = columns + layout->first_value_column;
	const RowOrigin *origins = origins_of(rows, count);

	for (int i = 0; i < schema->row_type->nfields; i++)
		values[i] = take_rows(buffer->columns[i], origins, rows[0], count);
	if (layout->row_id_column >= 0)
		columns[layout->row_id_column] = take_rows(buffer->row_ids, origins, rows[0], count);
	if (!layout->is_keyed)
		return columns;

	Vector *numbers = vector_create(layout->file_type->fields[layout->sequence_column].type, count);
	int64_t *slots = vector_extend(numbers, count);

	for (int i = 0; i < schema->key_type->nfields; i++)
		columns[i] = values[buffer->key_columns[i]];
	for (int i = 0; i < count; i++)
		slots[i] = sequence;
	columns[layout->sequence_column] = numbers;
	columns[layout->kind_column] = take_rows(buffer->kinds, origins, rows[0], count);
	return columns;
}
