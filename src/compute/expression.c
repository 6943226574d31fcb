/*
 * expression.c
 *	  Evaluating expressions on batches, each shared subexpression only once.
 */
#include "base/error.h"
#include "compute/kernels/kernel.h"
#include "vector/decimal.h"

Expression *
expression_create(const DataType *type, const Vector *(*evaluate)(Expression *, Rows), int nargs)
{
	Expression *expression = mem_new(Expression);

	expression->type = type;
	expression->evaluate = evaluate;
	expression->args = mem_new_array(Expression *, nargs);
	expression->nargs = nargs;
	expression->column = -1;
	expression->arena = arena_current();
	return expression;
}

static const Vector *
evaluate_column(Expression *expression, Rows rows)
{
	return batch_column(rows.reader, expression->column);
}

Expression *
column_create(const DataType *type, int column)
{
	Expression *expression = expression_create(type, evaluate_column, 0);

	expression->column = column;
	expression->is_safe = true;
	return expression;
}

const DataType *
expression_type(const Expression *expression)
{
	return expression->type;
}

int
expression_column(const Expression *expression)
{
	return expression->column;
}

const Vector *
expression_values(Expression *expression, Rows rows)
{
	if (expression->result && expression->batch_id == rows.reader->batch_id &&
		selection_contains(expression->computed, rows.selection))
		return expression->result;

	check_recursion();
	expression->result = NULL;
	expression->numbers = NULL;
	expression->result = expression->evaluate(expression, rows);
	expression->batch_id = rows.reader->batch_id;
	expression->computed = rows.selection;
	return expression->result;
}

Selection
expression_true_rows(Expression *condition, Rows rows)
{
	if (rows.selection.count == 0)
		return NO_ROWS;
	check_recursion();
	if (condition->select)
		return condition->select(condition, rows);
	return rows_with_truth(expression_values(condition, rows), rows.selection, true);
}

Selection
rows_with_truth(const Vector *vector, Selection selection, bool truth)
{
	Selection known = selection_not_null(selection, vector);
	const uint8_t *values = vector->values;
	const uint32_t *codes = vector->codes;

	if (codes)
		RETURN_ROWS_WHERE(known, values[codes[row]] == truth);
	return selection_marked(known, values, truth);
}

Vector *
truth_vector(const DataType *type, Selection true_rows, int nrows)
{
	Vector *vector = vector_allocate(type, nrows);
	uint8_t *values = memset(vector->values, 0, nrows);

	FOR_EACH_ROW(true_rows, values[row] = 1);
	return vector;
}

const Vector *
null_result(const Expression *expression, int nrows)
{
	const DataType *type = expression->type;

	return vector_of_nulls(
		type_is_varying(type) ? decimal_type_in(STORAGE_INT64, type->scale) : type, nrows);
}

const Vector *
expression_evaluate(Expression *expression, BatchReader *reader)
{
	Arena *caller = arena_switch(reader->batch_arena);
	const Vector *vector = reader->selection.count > 0
							   ? expression_values(expression, (Rows){reader, reader->selection})
							   : null_result(expression, reader->nrows);

	arena_switch(caller);
	return vector;
}

void
expression_filter(Expression *condition, BatchReader *reader)
{
	Arena *caller = arena_switch(reader->batch_arena);

	reader->selection = expression_true_rows(condition, (Rows){reader, reader->selection});
	arena_switch(caller);
}
