/*
 * float_kernels.c
 *	  Arithmetic on floats, and casts to and from them.
 *
 * A float4 is computed as a double and then rounded, which gives the same result
 * for these operations. An infinite result, or a zero that may have underflowed,
 * is left to the server, which knows whether it is an error.
 */
#include <math.h>

#include "compute/kernels/operands.h"
#include "vector/decimal.h"

/* Integers and powers of ten up to these are exact as doubles. */
#define MAX_EXACT_INTEGER 0x1p53
#define MAX_EXACT_SCALE 22

/* NULL if a value overflows or underflows as a float4. */
static const Vector *
floats_result(const Expression *call, const double *values, Rows rows)
{
	if (call->type->kind == TYPE_DOUBLE)
		return vector_over(call->type, values, rows);

	float *restrict out = NEW_ROW_ARRAY(float, rows);
	bool is_doubtful = false;

	FOR_EACH_ROW(rows.selection, out[row] = (float) values[row];
				 is_doubtful |=
				 (fabsf(out[row]) == INFINITY) | ((out[row] == 0) & (values[row] != 0)));
	return is_doubtful ? NULL : vector_over(call->type, out, rows);
}

/* Whether some result is infinite, or zero although its operands are not. */
static bool
has_doubtful_result(Operation operation, Operand a, Operand b, const double *results,
					Selection selection)
{
	bool is_doubtful = false;

	FOR_EACH_ROW(selection, is_doubtful |= fabs(results[row]) == INFINITY);
	if (operation == OP_MULTIPLY)
		WITH_OPERANDS(
			double, a, b,
			FOR_EACH_ROW(selection, is_doubtful |= (results[row] == 0) & (X != 0) & (Y != 0)));
	else if (operation == OP_DIVIDE)
		WITH_OPERANDS(
			double, a, b,
			FOR_EACH_ROW(selection, is_doubtful |= ((results[row] == 0) & (X != 0)) | (Y == 0)));
	return is_doubtful;
}

const Vector *
float_arithmetic(Expression *call, const Vector *const *args, Rows rows)
{
	Operand a = floats_of(call->args[0], args[0], rows);
	Operand b = floats_of(call->args[1], args[1], rows);
	double *restrict out = NEW_ROW_ARRAY(double, rows);
	Selection selection = rows.selection; /* the other slots may hold subnormals, which are slow */

	if (!a.values || !b.values)
		return NULL;
	if (call->operation == OP_ADD)
		WITH_OPERANDS(double, a, b, FOR_EACH_ROW(selection, out[row] = X + Y));
	else if (call->operation == OP_SUBTRACT)
		WITH_OPERANDS(double, a, b, FOR_EACH_ROW(selection, out[row] = X - Y));
	else if (call->operation == OP_MULTIPLY)
		WITH_OPERANDS(double, a, b, FOR_EACH_ROW(selection, out[row] = X * Y));
	else
		WITH_OPERANDS(double, a, b, FOR_EACH_ROW(selection, out[row] = X / Y));
	if (has_doubtful_result(call->operation, a, b, out, selection))
		return NULL;
	return floats_result(call, out, rows);
}

const Vector *
float_function(Expression *call, const Vector *const *args, Rows rows)
{
	const double *values = floats_of(call->args[0], args[0], rows).values;
	double *restrict out = NEW_ROW_ARRAY(double, rows);

	if (!values)
		return NULL;
	switch (call->operation)
	{
		case OP_NEGATE:
			FOR_EACH_ROW(rows.selection, out[row] = -values[row]);
			break;
		case OP_ABS:
			FOR_EACH_ROW(rows.selection, out[row] = fabs(values[row]));
			break;
		case OP_ROUND:
			FOR_EACH_ROW(rows.selection, out[row] = rint(values[row]));
			break;
		case OP_TRUNCATE:
			FOR_EACH_ROW(rows.selection, out[row] = trunc(values[row]));
			break;
		case OP_FLOOR:
			FOR_EACH_ROW(rows.selection, out[row] = floor(values[row]));
			break;
		case OP_CEILING:
			FOR_EACH_ROW(rows.selection, out[row] = ceil(values[row]));
			break;
		default:
			return floats_result(call, values, rows);
	}
	return floats_result(call, out, rows);
}

/* The quotient of two exact doubles is the nearest double, as is the server's from the digits. */
const Vector *
number_to_float(Expression *call, const Vector *const *args, Rows rows)
{
	const Numbers *numbers = numbers_of(call->args[0], rows);

	if (!numbers || numbers->scale > MAX_EXACT_SCALE)
		return NULL;

	bool is_rounded_once = type_is_integer(args[0]->type) && call->type->kind == TYPE_DOUBLE;

	if (numbers->bound >= MAX_EXACT_INTEGER && !is_rounded_once)
		return NULL;

	const int64_t *values = numbers_at(numbers, numbers->scale, false, rows).values;
	double divisor = (double) power_of_ten(numbers->scale);
	double *restrict out = NEW_ROW_ARRAY(double, rows);

	if (numbers->scale == 0)
		FOR_EACH_ROW(rows.selection, out[row] = (double) values[row]);
	else
		FOR_EACH_ROW(rows.selection, out[row] = (double) values[row] / divisor);
	return floats_result(call, out, rows);
}

const Vector *
float_to_integer(Expression *call, const Vector *const *args, Rows rows)
{
	const double *values = floats_of(call->args[0], args[0], rows).values;
	int64_t *out = NEW_ROW_ARRAY(int64_t, rows);

	if (!values)
		return NULL;
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);

		if (!(fabs(values[row]) < 0x1p63))
			return NULL;
		out[row] = (int64_t) rint(values[row]);
	}
	return integers_result(call, out, 0, rows);
}
