/*
 * reshape.c
 *	  An operator's input with just the columns that it needs, in the forms that it needs.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "bridge/convert/datum_vector.h"
#include "compute/row_loops.h"
#include "fdw/exec/reshape.h"

typedef struct ReshapedColumn
{
	int column;				/* of the source, or -1 */
	Expression *expression; /* or NULL */
	const DataType *type;
	bool is_converted;
} ReshapedColumn;

struct Reshape
{
	BatchReader reader;
	BatchReader *source;
	ReshapedColumn *columns;
	int ncolumns;
};

const DataType *
steady_type(const DataType *type)
{
	return type_is_varying(type) ? datum_type_of(NUMERICOID) : type;
}

const Vector *
vector_convert(const Vector *vector, const DataType *type, Selection selection, int nrows)
{
	Datum *values = scratch_array(Datum, selection.count);
	bool *nulls = scratch_array(bool, selection.count);

	vector_to_datums(vector, selection, values, nulls);
	return vector_from_datums(type, values, nulls, selection, nrows);
}

Reshape *
reshape_begin(BatchReader *source)
{
	Reshape *reshape = mem_new(Reshape);

	reshape->source = source;
	return reshape;
}

static int
add(Reshape *reshape, int column, Expression *expression, const DataType *own, const DataType *type)
{
	bool is_converted = !type_equal(own, type);

	for (int i = 0; i < reshape->ncolumns; i++)
	{
		const ReshapedColumn *other = &reshape->columns[i];

		if (other->column == column && other->expression == expression &&
			type_equal(other->type, type))
			return i;
	}
	*array_push(reshape->columns, reshape->ncolumns) =
		(ReshapedColumn){column, expression, type, is_converted};
	return reshape->ncolumns - 1;
}

int
reshape_add_column(Reshape *reshape, int column, const DataType *type)
{
	return add(reshape, column, NULL, reshape->source->row_type->fields[column].type, type);
}

int
reshape_add_expression(Reshape *reshape, Expression *expression, const DataType *type)
{
	if (expression_column(expression) >= 0)
		return reshape_add_column(reshape, expression_column(expression), type);
	return add(reshape, -1, expression, expression_type(expression), type);
}

int
reshape_source_column(const Reshape *reshape, int column)
{
	return reshape->columns[column].is_converted ? -1 : reshape->columns[column].column;
}

static bool
advance_reshaped(BatchReader *reader)
{
	return batch_follow(reader, ((Reshape *) reader)->source);
}

static const Vector *
reshaped_column(BatchReader *reader, int index)
{
	const Reshape *reshape = (Reshape *) reader;
	const ReshapedColumn *column = &reshape->columns[index];

	reshape->source->selection = reader->selection;

	const Vector *vector = column->expression
							   ? expression_evaluate(column->expression, reshape->source)
							   : batch_column(reshape->source, column->column);

	return column->is_converted
			   ? vector_convert(vector, column->type, reader->selection, reader->nrows)
			   : vector;
}

BatchReader *
reshape_open(Reshape *reshape)
{
	static const BatchReaderOps ops = {advance_reshaped, reshaped_column};
	Field *fields = mem_new_array(Field, reshape->ncolumns);

	/* Copies, since a join may keep its table of these types after the source's pass has ended. */
	for (int i = 0; i < reshape->ncolumns; i++)
		fields[i] = (Field){.id = NO_FIELD_ID,
							.name = "",
							.type = mem_copy(reshape->columns[i].type, sizeof(DataType))};
	batch_reader_init(&reshape->reader, &ops, type_row(fields, reshape->ncolumns));
	return &reshape->reader;
}
