/*
 * call.c
 *	  Calls of functions, by a kernel or else by the server.
 */
#include "compute/kernels/entry_cache.h"
#include "compute/kernels/memo.h"

uint8_t *
either_null(uint8_t *a, uint8_t *b, Rows rows)
{
	if (!a || !b)
		return a ? a : b;

	uint8_t *restrict nulls = NEW_ROW_ARRAY(uint8_t, rows);
	Selection all = {NULL, rows.reader->nrows};

	FOR_EACH_ROW(all, nulls[row] = a[row] | b[row]);
	return nulls;
}

/* Narrows the rows to those that a kernel must compute, and returns marks for the others. */
static uint8_t *
drop_null_rows(const Expression *call, const Vector *const *args, Rows *rows)
{
	uint8_t *nulls = NULL;

	for (int i = 0; call->is_strict && i < call->nargs; i++)
		nulls = either_null(nulls, args[i]->nulls, *rows);
	if (nulls)
		rows->selection = selection_marked(rows->selection, nulls, 0);
	return nulls;
}

static const Vector *
run_kernel(Expression *call, const Vector *const *args, Rows rows)
{
	uint8_t *nulls = drop_null_rows(call, args, &rows);
	const Vector *result;

	if (rows.selection.count == 0)
		return null_result(call, rows.reader->nrows);
	if (call->selector)
	{
		Selection passed = call->selector(call, args, rows);

		result = passed.count < 0 ? NULL : truth_vector(call->type, passed, rows.reader->nrows);
	}
	else
		result = call->kernel(call, args, rows);
	if (!result || !nulls)
		return result;

	Vector *with_nulls = mem_copy(result, sizeof(Vector));

	with_nulls->nulls = either_null(nulls, result->nulls, rows);
	return with_nulls;
}

static const Vector *
compute(Expression *call, const Vector *const *args, Rows rows)
{
	const Vector *result = call->kernel || call->selector ? run_kernel(call, args, rows) : NULL;

	return result ? result : call->fallback(call, args, rows);
}

static const Vector **
evaluate_arguments(Expression *call, Rows rows)
{
	const Vector **args = mem_new_array(const Vector *, call->nargs);

	for (int i = 0; i < call->nargs; i++)
		args[i] = expression_values(call->args[i], rows);
	return args;
}

const Vector *
call_evaluate(Expression *call, Rows rows)
{
	const Vector **args = evaluate_arguments(call, rows);
	const Vector *result = call->is_costly ? compute_by_entry(call, args, compute, rows) : NULL;

	if (result)
		return result;
	return call->memo ? memo_compute(call, args, rows) : compute(call, args, rows);
}

Selection
call_select(Expression *call, Rows rows)
{
	const Vector **args = evaluate_arguments(call, rows);
	const Vector *by_entry = call->is_costly ? compute_by_entry(call, args, compute, rows) : NULL;

	if (by_entry)
		return rows_with_truth(by_entry, rows.selection, true);

	drop_null_rows(call, args, &rows);
	if (rows.selection.count == 0)
		return NO_ROWS;

	Selection passed = call->selector(call, args, rows);

	return passed.count >= 0
			   ? passed
			   : rows_with_truth(call->fallback(call, args, rows), rows.selection, true);
}

static const Vector *
evaluate_whole(Expression *call, const Vector *const *args, Rows rows)
{
	return expression_values(call->fallback_state, rows);
}

Expression *
by_entry_create(Expression *whole, Expression **columns, int ncolumns)
{
	Expression *call = expression_create(whole->type, call_evaluate, ncolumns);

	memcpy(call->args, columns, ncolumns * sizeof(Expression *));
	call->fallback = evaluate_whole;
	call->fallback_state = whole;
	call->is_costly = true;
	call->is_safe = whole->is_safe;
	return call;
}
