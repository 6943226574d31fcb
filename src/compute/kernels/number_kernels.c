/*
 * number_kernels.c
 *	  Exact arithmetic on integers and numerics.
 *
 * Loops that may run over rows that are not selected use unsigned types, in
 * which an overflow is harmless.
 */
#include "compute/kernels/operands.h"
#include "compute/quotient.h"
#include "vector/decimal.h"

#define DEFINE_OPERATE(name, Type) \
	static const void *name(Operation operation, Operand a, Operand b, Rows rows) \
	{ \
		typedef Type Result; \
		Result *restrict out = NEW_ROW_ARRAY(Result, rows); \
		Selection cover = dense_cover(rows.selection); \
		if (operation == OP_ADD) \
			WITH_OPERANDS(Result, a, b, FOR_EACH_ROW(cover, out[row] = X + Y)); \
		else if (operation == OP_SUBTRACT) \
			WITH_OPERANDS(Result, a, b, FOR_EACH_ROW(cover, out[row] = X - Y)); \
		else \
			WITH_OPERANDS(Result, a, b, FOR_EACH_ROW(cover, out[row] = X * Y)); \
		return out; \
	}

DEFINE_OPERATE(operate_narrow, uint64_t)
DEFINE_OPERATE(operate_wide, UInt128)

/* A sum shows as many decimals as the longer of its terms, and a product as many as both. */
static const uint8_t *
combine_scales(Operation operation, const Vector *a, const Vector *b, Rows rows)
{
	if (!a->scales && !b->scales)
		return NULL;

	uint8_t *scales = NEW_ROW_ARRAY(uint8_t, rows);

	FOR_EACH_ROW(rows.selection, int x = shown_scale(a, row); int y = shown_scale(b, row);
				 scales[row] = (uint8_t) (operation == OP_MULTIPLY ? x + y : GREATER(x, y)));
	return scales;
}

/* The operands are at the width that the bound calls for. */
static const Vector *
operate(Expression *call, const Vector *const *args, Operand a, Operand b, Numbers result,
		Rows rows)
{
	result.operand.values = result.is_wide ? operate_wide(call->operation, a, b, rows)
										   : operate_narrow(call->operation, a, b, rows);

	Vector *vector = numbers_result(call, result, rows);

	if (vector)
		vector->scales = combine_scales(call->operation, args[0], args[1], rows);
	return vector;
}

const Vector *
add_numbers(Expression *call, const Vector *const *args, Rows rows)
{
	const Numbers *a = numbers_of(call->args[0], rows);
	const Numbers *b = numbers_of(call->args[1], rows);

	if (!a || !b)
		return NULL;

	int scale = GREATER(a->scale, b->scale);
	double bound = numbers_bound_at(a, scale) + numbers_bound_at(b, scale);
	bool is_wide = bound > NARROW_BOUND;

	if (bound > WIDE_BOUND)
		return NULL;
	return operate(call, args, numbers_at(a, scale, is_wide, rows),
				   numbers_at(b, scale, is_wide, rows),
				   (Numbers){NO_OPERAND, is_wide, scale, bound}, rows);
}

const Vector *
multiply_numbers(Expression *call, const Vector *const *args, Rows rows)
{
	const Numbers *a = numbers_of(call->args[0], rows);
	const Numbers *b = numbers_of(call->args[1], rows);

	if (!a || !b)
		return NULL;

	int scale = a->scale + b->scale;
	double bound = a->bound * b->bound;
	bool is_wide = bound > NARROW_BOUND;

	if (bound > WIDE_BOUND || scale > MAX_DECIMAL_PRECISION)
		return NULL;
	return operate(call, args, numbers_at(a, a->scale, is_wide, rows),
				   numbers_at(b, b->scale, is_wide, rows),
				   (Numbers){NO_OPERAND, is_wide, scale, bound}, rows);
}

const Vector *
divide_integers(Expression *call, const Vector *const *args, Rows rows)
{
	Operand a = integers_of(call->args[0], rows);
	Operand b = integers_of(call->args[1], rows);
	int64_t *out = NEW_ROW_ARRAY(int64_t, rows);
	bool wants_quotient = call->operation == OP_DIVIDE;

	if (!a.values || !b.values)
		return NULL;
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		int64_t x = OPERAND_AT(int64_t, a, row);
		int64_t y = OPERAND_AT(int64_t, b, row);

		if (UNLIKELY(y == 0 || (y == -1 && x == INT64_MIN)))
			return NULL;
		out[row] = wants_quotient ? x / y : x % y;
	}
	return integers_result(call, out, 0, rows);
}

const Vector *
divide_numerics(Expression *call, const Vector *const *args, Rows rows)
{
	const Numbers *a = numbers_of(call->args[0], rows);
	const Numbers *b = numbers_of(call->args[1], rows);
	Int128 *out = NEW_ROW_ARRAY(Int128, rows);
	uint8_t *scales = NEW_ROW_ARRAY(uint8_t, rows);
	UInt128 greatest = 1;

	if (!a || !b)
		return NULL;
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		Numeral x = {number_in_row(a, row), a->scale, shown_scale(args[0], row)};
		Numeral y = {number_in_row(b, row), b->scale, shown_scale(args[1], row)};

		if (!quotient_of(x, y, &out[row], &scales[row]))
			return NULL;
		greatest = GREATER(greatest, decimal_magnitude(out[row]));
	}

	Vector *vector = numbers_result(
		call, (Numbers){{out, false}, true, QUOTIENT_SCALE, (double) greatest}, rows);

	if (vector)
		vector->scales = scales;
	return vector;
}

#define DEFINE_CHANGE_SIGN(name, Signed, Unsigned) \
	static const void *name(const void *source, bool negates, Rows rows) \
	{ \
		typedef Unsigned Result; \
		const Result *values = source; \
		Result *restrict out = NEW_ROW_ARRAY(Result, rows); \
		FOR_EACH_ROW(dense_cover(rows.selection), \
					 out[row] = negates || (Signed) values[row] < 0 ? -values[row] : values[row]); \
		return out; \
	}

DEFINE_CHANGE_SIGN(change_narrow_sign, int64_t, uint64_t)
DEFINE_CHANGE_SIGN(change_wide_sign, Int128, UInt128)

const Vector *
change_sign(Expression *call, const Vector *const *args, Rows rows)
{
	const Numbers *numbers = numbers_of(call->args[0], rows);

	if (!numbers)
		return NULL;

	Numbers result = {NO_OPERAND, numbers->bound > NARROW_BOUND, numbers->scale, numbers->bound};
	const void *values = numbers_at(numbers, result.scale, result.is_wide, rows).values;

	result.operand.values = (result.is_wide ? change_wide_sign : change_narrow_sign)(
		values, call->operation == OP_NEGATE, rows);

	Vector *vector = numbers_result(call, result, rows);

	if (vector)
		vector->scales = args[0]->scales;
	return vector;
}

/* What to add to a quotient that was rounded towards zero. */
static inline int
rounding_step(Operation operation, Int128 remainder, Int128 divisor)
{
	if (operation == OP_ROUND)
		return (remainder >= divisor / 2) - (remainder <= -divisor / 2);
	return (operation == OP_CEILING && remainder > 0) - (operation == OP_FLOOR && remainder < 0);
}

static Numbers
drop_decimals(Operation operation, const Numbers *numbers, int scale, Rows rows)
{
	Int128 divisor = power_of_ten(numbers->scale - scale);
	Numbers result = {NO_OPERAND, numbers->is_wide || divisor > INT64_MAX, scale,
					  numbers->bound / (double) divisor + 1};

	if (result.is_wide)
	{
		Int128 *out = NEW_ROW_ARRAY(Int128, rows);

		FOR_EACH_ROW(rows.selection, Int128 x = number_in_row(numbers, row);
					 out[row] = x / divisor + rounding_step(operation, x % divisor, divisor));
		result.operand.values = out;
		return result;
	}

	const int64_t *values = numbers->operand.values;
	int64_t *out = NEW_ROW_ARRAY(int64_t, rows);
	int64_t narrow = (int64_t) divisor;

	FOR_EACH_ROW(rows.selection, out[row] = values[row] / narrow +
											rounding_step(operation, values[row] % narrow, narrow));
	result.operand.values = out;
	return result;
}

static bool
fits_precision(const Numbers *numbers, int precision, Selection selection)
{
	bool fits = true;

	if (precision <= MAX_DECIMAL_PRECISION)
		FOR_EACH_ROW(selection, fits &= decimal_fits(number_in_row(numbers, row), precision));
	return fits;
}

const Vector *
round_numbers(Expression *call, const Vector *const *args, Rows rows)
{
	const Numbers *numbers = numbers_of(call->args[0], rows);
	const int *precision = call->state;
	int scale = call->type->scale;
	Numbers result;

	if (!numbers)
		return NULL;
	if (scale < numbers->scale)
		result = drop_decimals(call->operation, numbers, scale, rows);
	else
	{
		double bound = numbers_bound_at(numbers, scale);
		bool is_wide = scale == numbers->scale ? numbers->is_wide : bound > NARROW_BOUND;

		if (bound > WIDE_BOUND)
			return NULL;
		result = (Numbers){numbers_at(numbers, scale, is_wide, rows), is_wide, scale, bound};
	}
	if (precision && !fits_precision(&result, *precision, rows.selection))
		return NULL;
	return numbers_result(call, result, rows);
}
