/*
 * arithmetic.c
 *	  The aggregate functions sum and product.
 *
 * They compute in the column's own type.  A decimal that overflows becomes
 * NULL, and an integer wraps unless the table asks for an error.
 */
#include "base/memory.h"
#include "table/merge/engine/field_aggregator.h"
#include "vector/cast.h"
#include "vector/decimal.h"

static bool
is_number(const DataType *type)
{
	return type_is_integer(type) || type_is_floating(type) || type->kind == TYPE_DECIMAL;
}

static void
configure(FieldAggregator *aggregator)
{
	const char *option = string_format("%s.fail-on-overflow", aggregator->function->name);

	aggregator->settings =
		mem_copy(&(bool){field_aggregator_flag(aggregator, option)}, sizeof(bool));
}

/* A double has enough bits that rounding it again gives what float arithmetic would. */
static Value
real_result(const FieldAggregator *aggregator, double result)
{
	return value_of_real(aggregator->column->type->kind == TYPE_FLOAT ? (float) result : result);
}

static Value
integer_result(const FieldAggregator *aggregator, Int128 result)
{
	const bool *fails_on_overflow = aggregator->settings;
	Int128 wrapped = integer_wrap(aggregator->column->type, result);

	if (wrapped != result && *fails_on_overflow)
		field_aggregator_fail(aggregator, FAIL_OUT_OF_RANGE, "integer overflow");
	return value_of_integer(wrapped);
}

static Value
decimal_result(const FieldAggregator *aggregator, Int128 result)
{
	return decimal_fits(result, aggregator->column->type->precision) ? value_of_integer(result)
																	 : NULL_VALUE;
}

static Value
add_signed(const FieldAggregator *aggregator, Value accumulator, Value input, int sign)
{
	const DataType *type = aggregator->column->type;
	Int128 result;

	if (type_is_floating(type))
		return real_result(aggregator, accumulator.real + sign * input.real);
	if (sign > 0 ? __builtin_add_overflow(accumulator.integer, input.integer, &result)
				 : __builtin_sub_overflow(accumulator.integer, input.integer, &result))
		return NULL_VALUE;
	if (type->kind != TYPE_DECIMAL)
		return integer_result(aggregator, result);

	/* Java lets the sum of narrow decimals exceed their precision while it fits 64 bits. */
	if (type->storage == STORAGE_INT64 && result == (int64_t) result)
		return value_of_integer(result);
	return decimal_result(aggregator, result);
}

static Value
add(FieldAggregator *aggregator, Value accumulator, Value input)
{
	return add_signed(aggregator, accumulator, input, 1);
}

static Value
subtract(FieldAggregator *aggregator, Value accumulator, Value input)
{
	if (input.is_null)
		return accumulator;

	/* Subtracting from minus zero negates both zeros too. */
	if (accumulator.is_null)
		accumulator =
			type_is_floating(aggregator->column->type) ? value_of_real(-0.0) : value_of_integer(0);
	return add_signed(aggregator, accumulator, input, -1);
}

/*
 * a * b / divisor, rounded half up.  The product may need 256 bits, so it is
 * built a bit of b at a time, as a quotient and a remainder.
 */
static Value
decimal_ratio(const FieldAggregator *aggregator, Int128 a, Int128 b, Int128 signed_divisor)
{
	UInt128 limit = power_of_ten(MAX_DECIMAL_PRECISION);
	UInt128 divisor = decimal_magnitude(signed_divisor);
	UInt128 a_quotient = decimal_magnitude(a) / divisor;
	UInt128 a_remainder = decimal_magnitude(a) % divisor;
	UInt128 quotient = 0;
	UInt128 remainder = 0;

	for (int bit = 127; bit >= 0; bit--)
	{
		bool is_set = decimal_magnitude(b) >> bit & 1;

		quotient = quotient * 2 + (remainder * 2 >= divisor) + (is_set ? a_quotient : 0);
		remainder = remainder * 2 - (remainder * 2 >= divisor ? divisor : 0);
		remainder += is_set ? a_remainder : 0;
		if (remainder >= divisor)
		{
			quotient++;
			remainder -= divisor;
		}
		if (quotient >= limit)
			return NULL_VALUE;
	}
	quotient += remainder * 2 >= divisor;

	bool is_negative = (a < 0) ^ (b < 0) ^ (signed_divisor < 0);

	return decimal_result(aggregator, is_negative ? -(Int128) quotient : (Int128) quotient);
}

static Value
multiply(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const DataType *type = aggregator->column->type;

	if (type_is_floating(type))
		return real_result(aggregator, accumulator.real * input.real);
	if (type_is_integer(type))
		return integer_result(aggregator, accumulator.integer * input.integer);
	return decimal_ratio(aggregator, accumulator.integer, input.integer, power_of_ten(type->scale));
}

/* Whether the quotient has finitely many decimal digits. */
static bool
quotient_terminates(UInt128 dividend, UInt128 divisor)
{
	while (divisor % 2 == 0)
		divisor /= 2;
	while (divisor % 5 == 0)
		divisor /= 5;
	return dividend % divisor == 0;
}

static Value
divide(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const DataType *type = aggregator->column->type;

	if (accumulator.is_null || input.is_null)
		return accumulator;
	if (type_is_floating(type))
		return real_result(aggregator, accumulator.real / input.real);
	if (input.integer == 0)
		field_aggregator_fail(aggregator, FAIL_BAD_VALUE, "division by zero");
	if (type_is_integer(type))
		return integer_result(aggregator, accumulator.integer / input.integer);
	if (!quotient_terminates(decimal_magnitude(accumulator.integer),
							 decimal_magnitude(input.integer)))
		field_aggregator_fail(aggregator, FAIL_BAD_VALUE, "inexact division");
	return decimal_ratio(aggregator, accumulator.integer, power_of_ten(type->scale), input.integer);
}

const FieldFunction sum_function = {
	.name = "sum",
	.accepts = is_number,
	.configure = configure,
	.add = add,
	.retract = subtract,
};

const FieldFunction product_function = {
	.name = "product",
	.accepts = is_number,
	.configure = configure,
	.add = multiply,
	.retract = divide,
};
