/*
 * operands.c
 *	  A kernel's arguments as plain arrays, with a slot for each row of the batch.
 */
#include "compute/kernels/operands.h"

#include "vector/decimal.h"

/* Sets out[row] to each selected row's value in the vector, converting it from that type. */
#define COPY_ROWS(out, From, vector, selection) \
	do \
	{ \
		typedef From Source; \
		const Source *values = (vector)->values; \
		const uint32_t *codes = (vector)->codes; \
		if (codes) \
			FOR_EACH_ROW(selection, (out)[row] = values[codes[row]]); \
		else \
			FOR_EACH_ROW(dense_cover(selection), (out)[row] = values[row]); \
	} while (0)

Operand
operand_of(const Expression *arg, const Vector *vector, Rows rows)
{
	size_t width = storage_width(vector->type->storage);

	if (arg->is_constant || !vector->codes)
		return (Operand){vector->values, arg->is_constant};

	void *restrict out = mem_alloc(rows.reader->nrows * width);

	if (width == sizeof(uint8_t))
		COPY_ROWS((uint8_t *) out, uint8_t, vector, rows.selection);
	else if (width == sizeof(int32_t))
		COPY_ROWS((int32_t *) out, int32_t, vector, rows.selection);
	else if (width == sizeof(int64_t))
		COPY_ROWS((int64_t *) out, int64_t, vector, rows.selection);
	else
		COPY_ROWS((Int128 *) out, Int128, vector, rows.selection);
	return (Operand){out, false};
}

Operand
floats_of(const Expression *arg, const Vector *vector, Rows rows)
{
	if (vector->type->kind != TYPE_FLOAT)
		return vector->type->kind == TYPE_DOUBLE ? operand_of(arg, vector, rows) : NO_OPERAND;

	double *restrict out = NEW_OPERAND_ARRAY(double, arg->is_constant, rows);

	COPY_ROWS(out, float, vector, operand_rows(arg->is_constant, rows.selection));
	return (Operand){out, arg->is_constant};
}

/* At most twice the greatest magnitude, which is near enough and needs no comparisons. */
static double
measure_narrow(const int64_t *values, Selection selection)
{
	uint64_t bits = 0;

	FOR_EACH_ROW(selection, bits |= (uint64_t) (values[row] ^ (values[row] >> 63)));
	return (double) bits + 1;
}

static double
measure_wide(const Int128 *values, Selection selection)
{
	UInt128 bits = 0;

	FOR_EACH_ROW(selection, bits |= (UInt128) (values[row] ^ (values[row] >> 127)));
	return (double) bits + 1;
}

static Operand
load_numbers(const Expression *arg, const Vector *vector, Rows rows)
{
	if (vector->type->storage >= STORAGE_INT64)
		return operand_of(arg, vector, rows);

	int64_t *restrict out = NEW_OPERAND_ARRAY(int64_t, arg->is_constant, rows);

	if (vector->type->storage == STORAGE_INT32)
		COPY_ROWS(out, int32_t, vector, rows.selection);
	else
		COPY_ROWS(out, uint8_t, vector, rows.selection);
	return (Operand){out, arg->is_constant};
}

const Numbers *
numbers_of(Expression *arg, Rows rows)
{
	const Vector *vector = arg->result;
	const DataType *type = vector->type;

	if (arg->numbers ||
		!(type_is_integer(type) || type->kind == TYPE_DECIMAL || type->kind == TYPE_BOOLEAN))
		return arg->numbers;

	/* For all the rows of the result, since they are kept as long as it is. */
	Selection selection = operand_rows(arg->is_constant, arg->computed);
	Numbers *numbers = mem_new(Numbers);

	numbers->operand = load_numbers(arg, vector, rows_narrowed(rows, selection));
	numbers->is_wide = type->storage == STORAGE_INT128;
	numbers->scale = type->kind == TYPE_DECIMAL ? type->scale : 0;
	if (numbers->is_wide)
		numbers->bound =
			measure_wide(numbers->operand.values, selection_not_null(selection, vector));
	else if (vector->codes && type->storage == STORAGE_INT64 &&
			 vector->dictionary_size < selection.count)
		numbers->bound = measure_narrow(vector->values, (Selection){NULL, vector->dictionary_size});
	else
		numbers->bound =
			measure_narrow(numbers->operand.values, selection_not_null(selection, vector));
	return arg->numbers = numbers;
}

double
numbers_bound_at(const Numbers *numbers, int scale)
{
	return numbers->bound * (double) power_of_ten(scale - numbers->scale);
}

Operand
numbers_at(const Numbers *numbers, int scale, bool is_wide, Rows rows)
{
	if (scale == numbers->scale && is_wide == numbers->is_wide)
		return numbers->operand;

	bool is_scalar = numbers->operand.is_scalar;
	Selection cover = operand_rows(is_scalar, dense_cover(rows.selection));
	UInt128 factor = power_of_ten(scale - numbers->scale);
	const int64_t *narrow = numbers->operand.values;
	const Int128 *wide = numbers->operand.values;

	/* Unsigned, since the rows that are not selected may overflow. */
	if (is_wide)
	{
		UInt128 *restrict out = NEW_OPERAND_ARRAY(UInt128, is_scalar, rows);

		FOR_EACH_ROW(cover, out[row] = (numbers->is_wide ? wide[row] : narrow[row]) * factor);
		return (Operand){out, is_scalar};
	}

	uint64_t *restrict out = NEW_OPERAND_ARRAY(uint64_t, is_scalar, rows);

	FOR_EACH_ROW(cover, out[row] = (numbers->is_wide ? (int64_t) wide[row] : narrow[row]) *
								   (uint64_t) factor);
	return (Operand){out, is_scalar};
}

Operand
integers_of(Expression *arg, Rows rows)
{
	const Numbers *numbers = numbers_of(arg, rows);

	return numbers ? numbers_at(numbers, 0, false, rows) : NO_OPERAND;
}

static bool
fits_integer_type(const Numbers *numbers, const DataType *type, Selection selection)
{
	Int128 limit = (Int128) 1 << (type_integer_bits(type) - 1);
	bool fits = true;

	if (numbers->bound < (double) limit / 2)
		return true;
	FOR_EACH_ROW(selection, Int128 value = number_in_row(numbers, row);
				 fits &= value >= -limit && value < limit);
	return fits;
}

Vector *
numbers_result(Expression *call, Numbers numbers, Rows rows)
{
	const DataType *type = call->type;
	bool is_decimal = type->kind == TYPE_DECIMAL;

	if (is_decimal ? numbers.bound > WIDE_BOUND
				   : !fits_integer_type(&numbers, type, rows.selection))
		return NULL;

	bool is_wide = type_is_varying(type) && numbers.bound > NARROW_BOUND;

	numbers.operand = numbers_at(&numbers, numbers.scale, is_wide, rows);
	numbers.is_wide = is_wide;
	call->numbers = mem_copy(&numbers, sizeof(Numbers));
	if (is_decimal)
		type = decimal_type_in(is_wide ? STORAGE_INT128 : STORAGE_INT64, numbers.scale);
	if (type->storage != STORAGE_INT32)
		return vector_over(type, numbers.operand.values, rows);

	const int64_t *values = numbers.operand.values;
	int32_t *restrict out = NEW_ROW_ARRAY(int32_t, rows);

	FOR_EACH_ROW(dense_cover(rows.selection), out[row] = (int32_t) values[row]);
	return vector_over(type, out, rows);
}

Vector *
integers_result(Expression *call, const int64_t *values, int scale, Rows rows)
{
	return numbers_result(
		call, (Numbers){{values, false}, false, scale, measure_narrow(values, rows.selection)},
		rows);
}
