/*
 * lanes.c
 *	  Arithmetic on the selected rows of a batch.
 *
 * Integers carry a bound on their magnitude, measured when a column is loaded
 * and then derived for each operation.  So the loops need no overflow checks,
 * and use 64 bits whenever the values allow, however wide the declared types.
 */
#include "compute/lanes.h"

#include <math.h>

#include "base/error.h"
#include "vector/decimal.h"

/* One bit short of what the lanes hold, to absorb the rounding of bounds. */
#define NARROW_LIMIT 0x1p62
#define WIDE_LIMIT 0x1p126

#define NEW_LANES(Type, count) ((Type *) mem_alloc((count) * sizeof(Type)))

#define FOR_EACH_LANE(count, slot_of_i, statement) \
	for (int i = 0; i < (count); i++) \
	{ \
		size_t slot = (slot_of_i); \
		statement; \
	}

/* Runs the statement for each selected row, with i its lane and slot its place in the vector. */
#define FOR_EACH_SLOT(vector, selection, statement) \
	do \
	{ \
		const uint32_t *codes = (vector)->codes; \
		const uint16_t *rows = (selection).rows; \
		if (codes && rows) \
			FOR_EACH_LANE((selection).count, codes[rows[i]], statement) \
		else if (codes) \
			FOR_EACH_LANE((selection).count, codes[i], statement) \
		else if (rows) \
			FOR_EACH_LANE((selection).count, rows[i], statement) \
		else \
			FOR_EACH_LANE((selection).count, i, statement) \
	} while (0)

static const uint8_t *
load_nulls(const Vector *vector, Selection selection)
{
	if (!vector->nulls || !selection.rows)
		return vector->nulls;

	uint8_t *nulls = mem_alloc(selection.count);

	for (int i = 0; i < selection.count; i++)
		nulls[i] = vector->nulls[selection.rows[i]];
	return nulls;
}

static void
load_narrow(Lanes *lanes, const Vector *vector, Selection selection)
{
	int64_t *restrict out = NEW_LANES(int64_t, selection.count);
	const void *values = vector->values;
	uint64_t bits = 0;

	if (vector->type->storage == STORAGE_INT64)
		FOR_EACH_SLOT(vector, selection, out[i] = ((const int64_t *) values)[slot]);
	else if (vector->type->storage == STORAGE_INT32)
		FOR_EACH_SLOT(vector, selection, out[i] = ((const int32_t *) values)[slot]);
	else
		FOR_EACH_SLOT(vector, selection, out[i] = ((const uint8_t *) values)[slot]);

	for (int i = 0; lanes->nulls && i < selection.count; i++)
		out[i] = lanes->nulls[i] ? 0 : out[i];
	for (int i = 0; i < selection.count; i++)
		bits |= (uint64_t) (out[i] ^ (out[i] >> 63));
	*lanes = (Lanes){LANES_NARROW, out, lanes->nulls, (double) bits + 1};
}

static void
load_wide(Lanes *lanes, const Vector *vector, Selection selection)
{
	Int128 *restrict out = NEW_LANES(Int128, selection.count);
	const Int128 *values = vector->values;
	UInt128 bits = 0;

	FOR_EACH_SLOT(vector, selection, out[i] = lanes->nulls && lanes->nulls[i] ? 0 : values[slot]);
	for (int i = 0; i < selection.count; i++)
		bits |= decimal_magnitude(out[i]);
	*lanes = (Lanes){LANES_WIDE, out, lanes->nulls, (double) bits};
}

static void
load_real(Lanes *lanes, const Vector *vector, Selection selection)
{
	double *restrict out = NEW_LANES(double, selection.count);
	const void *values = vector->values;

	if (vector->type->storage == STORAGE_DOUBLE)
		FOR_EACH_SLOT(vector, selection, out[i] = ((const double *) values)[slot]);
	else
		FOR_EACH_SLOT(vector, selection, out[i] = ((const float *) values)[slot]);
	for (int i = 0; lanes->nulls && i < selection.count; i++)
		out[i] = lanes->nulls[i] ? 1 : out[i];
	*lanes = (Lanes){LANES_REAL, out, lanes->nulls, 0};
}

static Lanes
load_column(const Vector *vector, Selection selection)
{
	Lanes lanes = {.kind = LANES_NONE, .nulls = load_nulls(vector, selection)};
	Storage storage = vector->type->storage;

	if (storage < STORAGE_INT128)
		load_narrow(&lanes, vector, selection);
	else if (storage == STORAGE_INT128)
		load_wide(&lanes, vector, selection);
	else if (type_is_floating(vector->type))
		load_real(&lanes, vector, selection);
	else if (storage == STORAGE_BYTES)
	{
		Bytes *out = NEW_LANES(Bytes, selection.count);

		FOR_EACH_SLOT(vector, selection, out[i] = ((const Bytes *) vector->values)[slot]);
		lanes = (Lanes){LANES_BYTES, out, lanes.nulls, 0};
	}
	return lanes;
}

/* Enough lanes for any batch, which therefore last as long as the reader. */
static Lanes
load_constant(const DataType *type, Value value)
{
	Lanes lanes = {.nulls = value.is_null ? memset(mem_alloc(BATCH_ROWS), 1, BATCH_ROWS) : NULL};
	Selection all = {NULL, BATCH_ROWS};

	if (type_is_floating(type))
		load_real(&lanes, vector_constant(type, value), all);
	else if (value.is_null || decimal_magnitude(value.integer) < (UInt128) NARROW_LIMIT)
		load_narrow(&lanes, vector_constant(type_scalar(TYPE_BIGINT), value), all);
	else
		load_wide(&lanes, vector_constant(type_decimal(MAX_DECIMAL_PRECISION, 0), value), all);
	return lanes;
}

static const uint8_t *
either_null(const uint8_t *a, const uint8_t *b, int count)
{
	if (!a || !b)
		return a ? a : b;

	uint8_t *nulls = mem_alloc(count);

	for (int i = 0; i < count; i++)
		nulls[i] = a[i] | b[i];
	return nulls;
}

/* The lanes at that width, which they are known to fit, times a power of ten. */
static const void *
rescaled(const Lanes *lanes, int exponent, LaneKind kind, int count)
{
	Int128 factor = power_of_ten(exponent);

	if (lanes->kind == kind && exponent == 0)
		return lanes->values;
	if (kind == LANES_WIDE)
	{
		Int128 *wide = NEW_LANES(Int128, count);

		for (int i = 0; i < count; i++)
			wide[i] = lanes_integer(lanes, i) * factor;
		return wide;
	}

	int64_t *narrow = NEW_LANES(int64_t, count);

	for (int i = 0; i < count; i++)
		narrow[i] = (int64_t) lanes_integer(lanes, i) * (int64_t) factor;
	return narrow;
}

#define DEFINE_INTEGER_OPERATION(name, Type) \
	static const Type *name(LaneOperation operation, const Type *a, const Type *b, \
							const uint8_t *nulls, int count) \
	{ \
		typedef Type Lane; \
		Lane *restrict out = NEW_LANES(Lane, count); \
		if (operation == OPERATION_ADD) \
			for (int i = 0; i < count; i++) \
				out[i] = a[i] + b[i]; \
		else if (operation == OPERATION_SUBTRACT) \
			for (int i = 0; i < count; i++) \
				out[i] = a[i] - b[i]; \
		else if (operation == OPERATION_MULTIPLY) \
			for (int i = 0; i < count; i++) \
				out[i] = a[i] * b[i]; \
		else \
			for (int i = 0; i < count; i++) \
			{ \
				if (b[i] == 0 && !(nulls && nulls[i])) \
					return NULL; \
				out[i] = b[i] == 0						 ? 0 \
						 : operation == OPERATION_DIVIDE ? a[i] / b[i] \
														 : a[i] % b[i]; \
			} \
		return out; \
	}

DEFINE_INTEGER_OPERATION(operate_narrow, int64_t)
DEFINE_INTEGER_OPERATION(operate_wide, Int128)

/* Whether the results are within the range of an integer type, beyond which SQL raises an error. */
static bool
fits_type(const Lanes *lanes, const DataType *type, int count)
{
	int bits = type->kind == TYPE_BIGINT ? 63 : type->kind == TYPE_INT ? 31 : 15;
	Int128 limit = (Int128) 1 << bits;

	if (!type_is_integer(type) || lanes->bound < (double) limit / 2)
		return true;
	for (int i = 0; i < count; i++)
	{
		if (lanes_integer(lanes, i) < -limit || lanes_integer(lanes, i) >= limit)
			return false;
	}
	return true;
}

static bool
operate_on_integers(LaneExpression *expression, int count)
{
	LaneOperation operation = expression->operation;
	const Lanes *a = &expression->left->lanes;
	const Lanes *b = &expression->right->lanes;
	bool aligns = operation == OPERATION_ADD || operation == OPERATION_SUBTRACT;
	int a_exponent = aligns ? expression->type->scale - expression->left->type->scale : 0;
	int b_exponent = aligns ? expression->type->scale - expression->right->type->scale : 0;
	double a_bound = GREATER(a->bound, 1) * pow(10, a_exponent);
	double b_bound = GREATER(b->bound, 1) * pow(10, b_exponent);
	Lanes *out = &expression->lanes;

	out->bound = operation == OPERATION_MULTIPLY ? a_bound * b_bound : a_bound + b_bound;
	if (out->bound >= WIDE_LIMIT)
		return false;
	out->kind = out->bound < NARROW_LIMIT ? LANES_NARROW : LANES_WIDE;

	const void *x = rescaled(a, a_exponent, out->kind, count);
	const void *y = rescaled(b, b_exponent, out->kind, count);

	if (out->kind == LANES_NARROW)
		out->values = operate_narrow(operation, x, y, out->nulls, count);
	else
		out->values = operate_wide(operation, x, y, out->nulls, count);
	return out->values && fits_type(out, expression->type, count);
}

static bool
operate_on_reals(LaneExpression *expression, int count)
{
	LaneOperation operation = expression->operation;
	const double *a = expression->left->lanes.values;
	const double *b = expression->right->lanes.values;
	double *restrict out = NEW_LANES(double, count);
	bool scales = operation == OPERATION_MULTIPLY || operation == OPERATION_DIVIDE;
	bool suspect = false;

	for (int i = 0; i < count; i++)
		out[i] = operation == OPERATION_ADD		   ? a[i] + b[i]
				 : operation == OPERATION_SUBTRACT ? a[i] - b[i]
				 : operation == OPERATION_MULTIPLY ? a[i] * b[i]
												   : a[i] / b[i];

	/* A double has over twice a float's digits, so rounding twice does no harm. */
	for (int i = 0; expression->type->kind == TYPE_FLOAT && i < count; i++)
		out[i] = (float) out[i];

	/* Overflow, underflow and division by zero are errors in SQL. */
	for (int i = 0; i < count; i++)
		suspect |= isinf(out[i]) || (scales && out[i] == 0 && a[i] != 0 && b[i] != 0) ||
				   (operation == OPERATION_DIVIDE && b[i] == 0);
	expression->lanes.kind = LANES_REAL;
	expression->lanes.values = out;
	return !suspect;
}

static bool
convert(LaneExpression *expression, int count)
{
	const Lanes *source = &expression->left->lanes;

	expression->lanes = *source;
	if (source->kind != LANES_NARROW && source->kind != LANES_WIDE)
		return source->kind == LANES_REAL;
	if (!type_is_floating(expression->type))
		return fits_type(source, expression->type, count);

	/* Within these limits both operands are exact, and so the quotient is correctly rounded. */
	int scale = expression->left->type->scale;

	if (scale > 0 && (scale > 22 || source->bound > 0x1p53))
		return false;

	double divisor = (double) power_of_ten(scale);
	double *out = NEW_LANES(double, count);

	for (int i = 0; i < count; i++)
		out[i] = (double) lanes_integer(source, i) / divisor;
	expression->lanes = (Lanes){LANES_REAL, out, source->nulls, 0};
	return true;
}

static bool
compute(LaneExpression *expression, BatchReader *reader, uint64_t batch_number)
{
	int count = reader->selection.count;

	if (expression->operation == OPERATION_COLUMN)
	{
		expression->lanes =
			load_column(batch_column(reader, expression->column), reader->selection);
		return true;
	}
	if (expression->operation == OPERATION_CONSTANT)
	{
		Arena *caller = arena_switch(reader->arena);

		if (!expression->lanes.values)
			expression->lanes = load_constant(expression->type, expression->constant);
		arena_switch(caller);
		return true;
	}

	check_recursion();
	if (!lanes_evaluate(expression->left, reader, batch_number))
		return false;
	if (expression->operation == OPERATION_CONVERT)
		return convert(expression, count);
	if (!lanes_evaluate(expression->right, reader, batch_number))
		return false;
	expression->lanes.nulls =
		either_null(expression->left->lanes.nulls, expression->right->lanes.nulls, count);
	return type_is_floating(expression->type) ? operate_on_reals(expression, count)
											  : operate_on_integers(expression, count);
}

bool
lanes_evaluate(LaneExpression *expression, BatchReader *reader, uint64_t batch_number)
{
	if (expression->batch_number != batch_number && !compute(expression, reader, batch_number))
		return false;
	expression->batch_number = batch_number;
	return true;
}
