/*
 * row_builder.c
 *	  The rows of a batch that a merge engine builds out of several records.
 *
 * Unless there are retractions or sequence groups, every key has a row and each
 * column is folded on its own, so that waits until the column is asked for.
 * Otherwise the engine is given all the values of one key after another.
 */
#include "table/merge/row_builder.h"

#include "table/merge/engine/engine.h"
#include "table/merge/engine/field_aggregator.h"

struct RowBuilder
{
	const DataType *row_type; /* of the built rows */
	bool keeps_retractions;

	MergeEngine *engine;
	const DataType *engine_type; /* the table's own columns among the layout's */
	int *engine_columns;		 /* where those are in the layout */
	int *results;				 /* where each column of the row type is among them, or -1 */
	Arena *key_arena;			 /* for the records of one key */

	KeyGroups groups;
	bool is_by_column;

	/* If it is not: */
	Vector **columns;
	int *keys; /* of each row, among the groups */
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

static const KeyRecord *
take_apart(const RowBuilder *builder, const Record *records, int count)
{
	size_t width = builder->engine_type->nfields;
	KeyRecord *inputs = mem_new_array(KeyRecord, count);
	Value *values = mem_new_array(Value, count * width);

	for (int i = 0; i < count; i++)
	{
		inputs[i] = (KeyRecord){record_kind(&records[i]), values + i * width};
		for (size_t j = 0; j < width; j++)
			values[i * width + j] =
				vector_get(record_column(&records[i], builder->engine_columns[j]), records[i].row);
	}
	return inputs;
}

static Value
system_value(const Field *field, const Record *newest, RowKind kind)
{
	switch (field->id)
	{
		case FIELD_ID_SEQUENCE_NUMBER:
			return value_of_integer(record_sequence(newest));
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

/* Returns whether the key has a row. */
static bool
build_whole_row(RowBuilder *builder, const Record *records, int count)
{
	arena_reset(builder->key_arena);

	Arena *caller = arena_switch(builder->key_arena);
	const KeyRecord *inputs = take_apart(builder, records, count);
	Value *result = mem_new_array(Value, builder->engine_type->nfields);
	RowKind kind = builder->engine->merge(builder->engine, inputs, count, result);

	arena_switch(caller);
	if (row_kind_retracts(kind) && !builder->keeps_retractions)
		return false;
	for (int i = 0; i < builder->row_type->nfields; i++)
	{
		const Field *field = &builder->row_type->fields[i];
		int column = builder->results[i];

		vector_append(builder->columns[i],
					  column >= 0 ? lasting_value(builder, inputs, count, column, result[column])
								  : system_value(field, &records[count - 1], kind));
	}
	return true;
}

int
row_builder_start(RowBuilder *builder, KeyGroups groups)
{
	int nrows = 0;

	builder->groups = groups;
	builder->is_by_column = builder->engine->column_functions && !groups.may_retract;
	if (builder->is_by_column)
		return groups.count;

	builder->keys = mem_new_array(int, groups.count);
	for (int i = 0; i < builder->row_type->nfields; i++)
		builder->columns[i] = vector_create(builder->row_type->fields[i].type, groups.count);
	for (int i = 0; i < groups.count; i++)
	{
		check_interrupts();
		builder->keys[nrows] = i;
		nrows += build_whole_row(builder, groups.records + groups.starts[i],
								 groups.starts[i + 1] - groups.starts[i]);
	}
	return nrows;
}

Record
row_builder_record(const RowBuilder *builder, int row)
{
	int key = builder->is_by_column ? row : builder->keys[row];

	return builder->groups.records[builder->groups.starts[key]];
}

/* The column is one of the engine's.  Strings in the result last as long as the batch. */
static Value
fold_key(RowBuilder *builder, int column, int key)
{
	FieldAggregator *aggregator = builder->engine->column_functions[column];
	const KeyGroups *groups = &builder->groups;
	const DataType *type = aggregator->column->type;
	bool allocates = aggregator->function->allocates || type_is_nested(type);
	Arena *caller = NULL;
	Value value = NULL_VALUE;

	if (allocates)
	{
		check_interrupts();
		arena_reset(builder->key_arena);
		caller = arena_switch(builder->key_arena);
	}
	field_aggregator_reset(aggregator);
	for (int i = groups->starts[key]; i < groups->starts[key + 1]; i++)
	{
		const Record *record = &groups->records[i];
		const Vector *vector = record_column(record, builder->engine_columns[column]);

		value = field_aggregator_add(aggregator, value, vector_get(vector, record->row));
	}
	if (!allocates)
		return value;
	arena_switch(caller);
	return type->storage == STORAGE_BYTES ? value_copy(type, value) : value;
}

const Vector *
row_builder_column(RowBuilder *builder, int column, Selection selection)
{
	if (!builder->is_by_column)
		return builder->columns[column];

	const KeyGroups *groups = &builder->groups;
	const Field *field = &builder->row_type->fields[column];
	Vector *vector = vector_create(field->type, groups->count);

	for (int i = 0; i < selection.count; i++)
	{
		int key = selection_row(selection, i);
		const Record *newest = &groups->records[groups->starts[key + 1] - 1];

		if (vector->length < key)
			vector_pad(vector, key);
		vector_append(vector, builder->results[column] >= 0
								  ? fold_key(builder, builder->results[column], key)
								  : system_value(field, newest, ROW_INSERT));
	}
	vector_pad(vector, groups->count);
	return vector;
}
