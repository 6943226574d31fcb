/*
 * number_kernels.c
 *	  Exact arithmetic on integers and numerics.
 *
 * Loops that may run over rows that are not selected use unsigned types, in
 * which an overflow is harmless.
 */
#include "compute/kernels/operands.h"
#include "vector/decimal.h"

/* The server's numerics count in ten thousands, and its quotients have at least 16 digits. */
#define DECIMALS_PER_GROUP 4
#define QUOTIENT_DIGITS 16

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

/* A numeric's first group of four digits, and that group's power of 10000. */
typedef struct LeadingGroup
{
	int weight;
	int digits;
} LeadingGroup;

static int
count_digits(UInt128 magnitude)
{
	uint64_t high = (uint64_t) (magnitude >> 64);
	int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t) magnitude);
	int fewest = (bits - 1) * 1233 / 4096 + 1; /* that is about log10(2) */

	return fewest +
		   (fewest <= MAX_DECIMAL_PRECISION && magnitude >= (UInt128) power_of_ten(fewest));
}

static LeadingGroup
leading_group(UInt128 magnitude, int scale)
{
	if (magnitude == 0)
		return (LeadingGroup){0, 0};

	int weight = (int) floor_div(count_digits(magnitude) - 1 - scale, DECIMALS_PER_GROUP);
	int dropped = weight * DECIMALS_PER_GROUP + scale;

	if (dropped >= 0 && magnitude <= UINT64_MAX)
		return (LeadingGroup){weight,
							  (int) ((uint64_t) magnitude / (uint64_t) power_of_ten(dropped))};
	return (LeadingGroup){weight, (int) (dropped >= 0 ? magnitude / power_of_ten(dropped)
													  : magnitude * power_of_ten(-dropped))};
}

/* The scale that the server gives a quotient, unless an operand shows more decimals. */
static int
quotient_scale(LeadingGroup dividend, LeadingGroup divisor)
{
	int weight = dividend.weight - divisor.weight - (dividend.digits <= divisor.digits);

	return QUOTIENT_DIGITS - weight * DECIMALS_PER_GROUP;
}

/* x * 10^exponent / y, rounded half up. False if that overflows on the way. */
static bool
divide_rounding(UInt128 x, UInt128 y, int exponent, UInt128 *quotient)
{
	UInt128 *raised = exponent >= 0 ? &x : &y;
	int zeros = exponent >= 0 ? exponent : -exponent;

	if (zeros > MAX_DECIMAL_PRECISION ||
		__builtin_mul_overflow(*raised, (UInt128) power_of_ten(zeros), raised))
		return false;
	*quotient = x / y;

	UInt128 remainder = x - *quotient * y;

	*quotient += remainder >= y - remainder;
	return true;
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
		Int128 x = number_in_row(a, row);
		Int128 y = number_in_row(b, row);
		int shown = GREATER(shown_scale(args[0], row), shown_scale(args[1], row));
		int scale = quotient_scale(leading_group(decimal_magnitude(x), a->scale),
								   leading_group(decimal_magnitude(y), b->scale));
		UInt128 quotient;

		scale = GREATER(scale, shown);
		if (y == 0 || scale > QUOTIENT_SCALE ||
			!divide_rounding(decimal_magnitude(x), decimal_magnitude(y),
							 scale - a->scale + b->scale, &quotient) ||
			__builtin_mul_overflow(quotient, (UInt128) power_of_ten(QUOTIENT_SCALE - scale),
								   &quotient))
			return NULL;
		greatest = GREATER(greatest, quotient);
		out[row] = (Int128) ((x < 0) != (y < 0) ? -quotient : quotient);
		scales[row] = (uint8_t) scale;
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
