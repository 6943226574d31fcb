/*
 * choice.c
 *	  CASE: each arm is computed for its own rows, and the results are put together.
 */
#include "compute/kernels/operands.h"
#include "vector/decimal.h"

typedef struct Choice
{
	NumericsAsDatums as_datums;
	const Vector *literals; /* each arm's value, if the result is a dictionary of those */
} Choice;

/* An arm that some rows have taken. */
typedef struct Taken
{
	int index;
	Rows rows;
	const Vector *vector;
	const Numbers *numbers; /* of a numeric, if it has them */
} Taken;

/* The arguments are each arm's result, and then the conditions of all but the last. */
static int
count_arms(const Expression *choice)
{
	return (choice->nargs + 1) / 2;
}

static int
evaluate_arms(Expression *choice, Rows rest, Taken *taken)
{
	int last = count_arms(choice) - 1;
	int count = 0;

	for (int arm = 0; arm <= last && rest.selection.count > 0; arm++)
	{
		Expression *result = choice->args[arm];
		Rows rows = rest;

		if (arm < last)
			rows.selection = expression_true_rows(choice->args[last + 1 + arm], rest);
		if (rows.selection.count == 0)
			continue;
		taken[count] = (Taken){arm, rows, expression_values(result, rows), NULL};
		if (type_is_varying(choice->type))
			taken[count].numbers = numbers_of(result, rows);
		count++;
		rest.selection = selection_without(rest.selection, rows.selection);
	}
	return count;
}

static uint8_t *
merge_nulls(const Taken *taken, int count, int nrows)
{
	uint8_t *nulls = NULL;

	for (const Taken *arm = taken; arm < taken + count; arm++)
	{
		if (!arm->vector->nulls)
			continue;
		nulls = nulls ? nulls : mem_alloc_zero(nrows);
		FOR_EACH_ROW(arm->rows.selection, nulls[row] = arm->vector->nulls[row]);
	}
	return nulls;
}

#define SCATTER(Type, out, operand, selection) \
	FOR_EACH_ROW(selection, ((Type *) (out))[row] = OPERAND_AT(Type, operand, row))

static void
scatter(Vector *result, Operand operand, Selection selection)
{
	void *restrict out = result->values;

	switch (storage_width(result->type->storage))
	{
		case sizeof(uint8_t):
			SCATTER(uint8_t, out, operand, selection);
			break;
		case sizeof(int32_t):
			SCATTER(int32_t, out, operand, selection);
			break;
		case sizeof(int64_t):
			SCATTER(int64_t, out, operand, selection);
			break;
		default:
			SCATTER(Int128, out, operand, selection); /* or Bytes */
	}
}

static Vector *
merge_values(const Expression *choice, const DataType *type, const Taken *taken, int count)
{
	Vector *result = vector_allocate(type, taken->rows.reader->nrows);

	for (const Taken *arm = taken; arm < taken + count; arm++)
		scatter(result, operand_of(choice->args[arm->index], arm->vector, arm->rows),
				arm->rows.selection);
	return result;
}

static Vector *
merge_as_datums(const Expression *choice, const Taken *taken, int count)
{
	const Choice *state = choice->state;
	Vector *result = NULL;

	for (const Taken *arm = taken; arm < taken + count; arm++)
	{
		const Vector *datums = state->as_datums(arm->vector, arm->rows);

		result = result ? result : vector_allocate(datums->type, arm->rows.reader->nrows);
		scatter(result, (Operand){datums->values, false}, arm->rows.selection);
	}
	return result;
}

/* Notes the scale of the rows that show fewer decimals than the result holds. */
static const uint8_t *
merge_scales(const Taken *taken, int count, int scale, int nrows)
{
	uint8_t *scales = NULL;

	for (const Taken *arm = taken; arm < taken + count; arm++)
	{
		const Vector *vector = arm->vector;
		bool is_null = arm->numbers->operand.is_scalar && vector->nulls;

		if (is_null || (!vector->scales && vector->type->scale == scale))
			continue;
		scales = scales ? scales : memset(mem_alloc(nrows), scale, nrows);
		FOR_EACH_ROW(arm->rows.selection, scales[row] = (uint8_t) shown_scale(vector, row));
	}
	return scales;
}

static Vector *
merge_numerics(Expression *choice, const Taken *taken, int count)
{
	int nrows = taken->rows.reader->nrows;
	int scale = choice->type->scale;
	double bound = 1;

	for (const Taken *arm = taken; arm < taken + count; arm++)
	{
		if (!arm->numbers)
			return merge_as_datums(choice, taken, count);
		scale = GREATER(scale, arm->numbers->scale);
	}
	for (const Taken *arm = taken; arm < taken + count; arm++)
		bound = GREATER(bound, numbers_bound_at(arm->numbers, scale));
	if (bound > WIDE_BOUND)
		return merge_as_datums(choice, taken, count);

	bool is_wide = bound > NARROW_BOUND;
	Vector *result =
		vector_allocate(decimal_type_in(is_wide ? STORAGE_INT128 : STORAGE_INT64, scale), nrows);

	for (const Taken *arm = taken; arm < taken + count; arm++)
		scatter(result, numbers_at(arm->numbers, scale, is_wide, arm->rows), arm->rows.selection);
	result->scales = merge_scales(taken, count, scale, nrows);
	return result;
}

static Vector *
merge_as_codes(const Vector *literals, const Taken *taken, int count)
{
	Vector *result = mem_copy(literals, sizeof(Vector));
	uint32_t *codes = mem_new_array(uint32_t, taken->rows.reader->nrows);

	for (const Taken *arm = taken; arm < taken + count; arm++)
		FOR_EACH_ROW(arm->rows.selection, codes[row] = arm->index);
	result->length = taken->rows.reader->nrows;
	result->codes = codes;
	return result;
}

static const Vector *
evaluate_choice(Expression *choice, Rows rows)
{
	const Choice *state = choice->state;
	Taken *taken = mem_new_array(Taken, count_arms(choice));
	int count = evaluate_arms(choice, rows, taken);
	Vector *result;

	if (state->literals)
		result = merge_as_codes(state->literals, taken, count);
	else if (type_is_varying(choice->type))
		result = merge_numerics(choice, taken, count);
	else
		result = merge_values(choice, choice->type, taken, count);
	result->nulls = merge_nulls(taken, count, rows.reader->nrows);
	return result;
}

/* Labels stay a dictionary, by which rows are grouped much faster than by their bytes. */
static const Vector *
collect_labels(const Expression *choice)
{
	int count = count_arms(choice);
	Vector *labels = vector_allocate(choice->type, count);

	for (int arm = 0; arm < count; arm++)
	{
		const Vector *literal = expression_literal(choice->args[arm]);

		if (!literal)
			return NULL;
		((Bytes *) labels->values)[arm] =
			literal->nulls ? bytes_of_string("") : VECTOR_AT(Bytes, literal, 0);
	}
	labels->dictionary_size = count;
	labels->dictionary_id = dictionary_new_id();
	return labels;
}

Expression *
choice_create(const DataType *type, Expression **conditions, Expression **results, int count,
			  NumericsAsDatums as_datums)
{
	Expression *choice = expression_create(type, evaluate_choice, count * 2 + 1);
	Choice *state = choice->state = mem_new(Choice);

	choice->is_safe = true;
	for (int i = 0; i < choice->nargs; i++)
	{
		choice->args[i] = i <= count ? results[i] : conditions[i - count - 1];
		choice->is_safe &= choice->args[i]->is_safe;
	}
	state->as_datums = as_datums;
	if (type_is_string(type))
		state->literals = collect_labels(choice);
	return choice;
}
