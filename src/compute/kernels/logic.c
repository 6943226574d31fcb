/*
 * logic.c
 *	  AND, OR and NOT, and the tests for NULL, true and false.
 */
#include "compute/kernels/kernels.h"

static Expression *
condition_create(const Vector *(*evaluate)(Expression *, Rows),
				 Selection (*select)(Expression *, Rows), Expression **args, int nargs)
{
	Expression *condition = expression_create(type_scalar(TYPE_BOOLEAN), evaluate, nargs);

	condition->select = select;
	condition->is_safe = true;
	for (int i = 0; i < nargs; i++)
	{
		condition->args[i] = args[i];
		condition->is_safe &= args[i]->is_safe;
	}
	return condition;
}

/* The operation is the value that settles a row: false for AND, and true for OR. */
static const Vector *
evaluate_connective(Expression *connective, Rows rows)
{
	bool decisive = connective->operation;
	int nrows = rows.reader->nrows;
	Vector *result = vector_allocate(connective->type, nrows);
	uint8_t *values = memset(result->values, !decisive, nrows);
	uint8_t *nulls = mem_alloc_zero(nrows);

	for (int i = 0; i < connective->nargs && rows.selection.count > 0; i++)
	{
		const Vector *arm = expression_values(connective->args[i], rows);
		Selection settled = rows_with_truth(arm, rows.selection, decisive);

		if (arm->nulls)
		{
			FOR_EACH_ROW(rows.selection, nulls[row] |= arm->nulls[row]);
			result->nulls = nulls;
		}
		FOR_EACH_ROW(settled, values[row] = decisive; nulls[row] = 0);
		rows.selection = selection_marked(rows.selection, values, !decisive);
	}
	return result;
}

static Selection
select_conjunction(Expression *conjunction, Rows rows)
{
	for (int i = 0; i < conjunction->nargs; i++)
		rows.selection = expression_true_rows(conjunction->args[i], rows);
	return rows.selection;
}

static Selection
select_disjunction(Expression *disjunction, Rows rows)
{
	Selection all = rows.selection;

	for (int i = 0; i < disjunction->nargs; i++)
		rows.selection =
			selection_without(rows.selection, expression_true_rows(disjunction->args[i], rows));
	return selection_without(all, rows.selection);
}

Expression *
conjunction_create(Expression **args, int nargs)
{
	Expression *conjunction =
		condition_create(evaluate_connective, select_conjunction, args, nargs);

	/* The server goes on past an arm that is NULL, and so meets the errors of the later ones. */
	for (int i = 1; i < nargs; i++)
	{
		if (!args[i]->is_safe)
			conjunction->select = NULL;
	}
	return conjunction;
}

Expression *
disjunction_create(Expression **args, int nargs)
{
	Expression *disjunction =
		condition_create(evaluate_connective, select_disjunction, args, nargs);

	disjunction->operation = true;
	return disjunction;
}

/* For a test, which is never NULL. */
static const Vector *
evaluate_by_selecting(Expression *test, Rows rows)
{
	return truth_vector(test->type, test->select(test, rows), rows.reader->nrows);
}

static Selection
select_by_truth(Expression *test, Rows rows)
{
	if (test->operation)
		return expression_true_rows(test->args[0], rows);
	return rows_with_truth(expression_values(test->args[0], rows), rows.selection, false);
}

static const Vector *
evaluate_negation(Expression *negation, Rows rows)
{
	const Vector *arg = expression_values(negation->args[0], rows);
	Vector *result = truth_vector(negation->type, rows_with_truth(arg, rows.selection, false),
								  rows.reader->nrows);

	result->nulls = arg->nulls;
	return result;
}

Expression *
negation_create(Expression *arg)
{
	return condition_create(evaluate_negation, select_by_truth, &arg, 1);
}

Expression *
truth_test_create(Expression *arg, bool truth)
{
	Expression *test = condition_create(evaluate_by_selecting, select_by_truth, &arg, 1);

	test->operation = truth;
	return test;
}

static Selection
select_by_nulls(Expression *test, Rows rows)
{
	const Vector *arg = expression_values(test->args[0], rows);

	if (!arg->nulls)
		return test->operation ? NO_ROWS : rows.selection;
	return selection_marked(rows.selection, arg->nulls, (uint8_t) test->operation);
}

Expression *
null_test_create(Expression *arg, bool wants_null)
{
	Expression *test = condition_create(evaluate_by_selecting, select_by_nulls, &arg, 1);

	test->operation = wants_null;
	return test;
}
