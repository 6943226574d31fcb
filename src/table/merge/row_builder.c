/*
 * row_builder.c
 *	  The rows of a batch that a merge engine builds out of several records.
 *
 * Engines work on values, so each key's records are taken out of their vectors,
 * and the result is put back into vectors.
 */
#include "table/merge/row_builder.h"

#include "table/merge/engine/engine.h"

#define FIRST_CAPACITY 128

struct RowBuilder
{
	const RunLayout *layout;
	const DataType *row_type; /* of the built rows */
	bool keeps_retractions;

	MergeEngine *engine;
	const DataType *engine_type; /* the table's own columns among the layout's */
	int *engine_columns;		 /* where those are in the layout */
	int *results;				 /* where each column of the row type is among them, or -1 */
	Arena *key_arena;			 /* for the records of one key */

	Vector **columns;
	int nrows;
};

RowBuilder *
row_builder_create(const RunLayout *layout)
{
	const BranchScan *scan = layout->scan;
	const TableSchema *schema = scan->request.version->schema;
	const DataType *read_type = layout->request.row_type;
	RowBuilder *builder = mem_new(RowBuilder);
	Field *fields = NULL;
	int count = 0;

	/* In the schema's order, on which the outcome of sequence groups can depend. */
	for (int i = 0; i < schema->row_type->nfields; i++)
	{
		if (type_find_field_id(read_type, schema->row_type->fields[i].id) >= 0)
			*array_push(fields, count) = schema->row_type->fields[i];
	}
	builder->layout = layout;
	builder->row_type = scan->request.row_type;
	builder->keeps_retractions = scan->request.view == VIEW_AUDIT_LOG;
	builder->engine_type = type_row(fields, count);
	builder->engine_columns = type_positions(builder->engine_type, read_type);
	builder->results = type_positions(builder->row_type, builder->engine_type);
	builder->key_arena = arena_create("paimon merged key");
	builder->columns = mem_new_array(Vector *, builder->row_type->nfields);
	builder->engine =
		scan->rules.engine == ENGINE_AGGREGATION
			? aggregation_engine_create(schema, builder->engine_type)
			: partial_update_engine_create(schema, builder->engine_type, scan->rules.ignore_delete);
	return builder;
}

void
row_builder_clear(RowBuilder *builder)
{
	builder->nrows = 0;
}

static const KeyRecord *
take_apart(const RowBuilder *builder, const Record *records, int count)
{
	size_t width = builder->engine_type->nfields;
	KeyRecord *inputs = mem_new_array(KeyRecord, count);
	Value *values = mem_new_array(Value, count * width);

	for (int i = 0; i < count; i++)
	{
		inputs[i] = (KeyRecord){records[i].kind, values + i * width};
		for (size_t j = 0; j < width; j++)
			values[i * width + j] =
				vector_get(record_column(&records[i], builder->engine_columns[j]), records[i].row);
	}
	return inputs;
}

static Value
system_value(const RowBuilder *builder, const Field *field, const Record *newest, RowKind kind)
{
	switch (field->id)
	{
		case FIELD_ID_SEQUENCE_NUMBER:
			return value_of_integer(record_sequence(builder->layout, newest));
		case FIELD_ID_ROW_KIND:
			return value_of_string(row_kind_name(kind));
		case FIELD_ID_VALUE_KIND:
			return value_of_integer(kind);
		default:
			return NULL_VALUE;
	}
}

/* Vectors borrow their strings, so one that the engine made must be copied. */
static Value
lasting_value(const RowBuilder *builder, const KeyRecord *inputs, int count, int column,
			  Value value)
{
	if (value.is_null || builder->engine_type->fields[column].type->storage != STORAGE_BYTES)
		return value;
	for (int i = count - 1; i >= 0; i--)
	{
		if (!inputs[i].values[column].is_null &&
			inputs[i].values[column].bytes.data == value.bytes.data)
			return value;
	}
	return value_of_bytes(bytes_copy(value.bytes));
}

int
row_builder_add(RowBuilder *builder, const Record *records, int count)
{
	arena_reset(builder->key_arena);

	Arena *caller = arena_switch(builder->key_arena);
	const KeyRecord *inputs = take_apart(builder, records, count);
	Value *result = mem_new_array(Value, builder->engine_type->nfields);
	RowKind kind = builder->engine->merge(builder->engine, inputs, count, result);

	arena_switch(caller);
	if (row_kind_retracts(kind) && !builder->keeps_retractions)
		return -1;
	for (int i = 0; i < builder->row_type->nfields; i++)
	{
		const Field *field = &builder->row_type->fields[i];
		int column = builder->results[i];

		if (builder->nrows == 0)
			builder->columns[i] = vector_create(field->type, FIRST_CAPACITY);
		vector_append(builder->columns[i],
					  column >= 0 ? lasting_value(builder, inputs, count, column, result[column])
								  : system_value(builder, field, &records[count - 1], kind));
	}
	return builder->nrows++;
}

const Vector *
row_builder_column(const RowBuilder *builder, int column)
{
	return builder->nrows > 0 ? builder->columns[column] : NULL;
}
