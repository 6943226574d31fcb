/*
 * operands.h
 *	  A kernel's arguments as plain arrays, with a slot for each row of the batch.
 */
#ifndef PAIMON_OPERANDS_H
#define PAIMON_OPERANDS_H

#include "base/error.h"
#include "compute/kernels/kernels.h"

typedef struct Operand
{
	const void *values; /* NULL if the argument is in a form that the kernel cannot take */
	bool is_scalar;		/* one value stands for all rows */
} Operand;

#define NO_OPERAND ((Operand){NULL, false})
#define OPERAND_AT(Type, operand, row) \
	(((const Type *) (operand).values)[(operand).is_scalar ? 0 : (row)])

/*
 * Runs a loop, such as FOR_EACH_ROW, in which X and Y are the row's values. One at
 * most is scalar.
 */
#define X (x_is_scalar ? x_first : x_values[row])
#define Y (y_is_scalar ? y_first : y_values[row])
#define WITH_OPERANDS(Type, a, b, ...) \
	do \
	{ \
		typedef Type Element; \
		const Element *x_values = (a).values; \
		const Element *y_values = (b).values; \
		const Element x_first = (a).is_scalar ? x_values[0] : 0; \
		const Element y_first = (b).is_scalar ? y_values[0] : 0; \
		if ((a).is_scalar) \
		{ \
			const bool x_is_scalar = true, y_is_scalar = false; \
			__VA_ARGS__; \
		} \
		else if ((b).is_scalar) \
		{ \
			const bool x_is_scalar = false, y_is_scalar = true; \
			__VA_ARGS__; \
		} \
		else \
		{ \
			const bool x_is_scalar = false, y_is_scalar = false; \
			__VA_ARGS__; \
		} \
	} while (0)

/* The rows in which to convert an operand: a scalar has only the first. */
static inline Selection
operand_rows(bool is_scalar, Selection selection)
{
	return is_scalar ? (Selection){NULL, 1} : selection;
}

#define NEW_OPERAND_ARRAY(Type, is_scalar, rows) \
	((is_scalar) ? mem_new(Type) : NEW_ROW_ARRAY(Type, rows))

/* The argument's values in their own storage, which is of fixed width, without a dictionary. */
extern Operand operand_of(const Expression *arg, const Vector *vector, Rows rows);

/* Floats of either width, as doubles. */
extern Operand floats_of(const Expression *arg, const Vector *vector, Rows rows);

/*
 * Integers and decimals carry a bound on their magnitude, which is measured for
 * a column and derived for each operation. So the loops need no overflow checks,
 * and use 64 bits whenever the values allow, however wide the declared types.
 */
struct Numbers
{
	Operand operand;
	bool is_wide; /* Int128, not int64_t */
	int scale;
	double bound; /* holds for the rows that were asked for and are not NULL */
};

/* Results within these have no more than 18 and 38 digits, despite the rounding of bounds. */
#define NARROW_BOUND 0.99e18
#define WIDE_BOUND 0.99e38

/* The last result of the argument, or NULL if that is not in a stored form. */
extern const Numbers *numbers_of(Expression *arg, Rows rows);

/* Their bound at a scale that is no less than theirs. */
extern double numbers_bound_at(const Numbers *numbers, int scale);

/* Their values at that scale and width, which they are known to fit. */
extern Operand numbers_at(const Numbers *numbers, int scale, bool is_wide, Rows rows);

/* An integer argument as int64_t. */
extern Operand integers_of(Expression *arg, Rows rows);

static inline Int128
number_in_row(const Numbers *numbers, int row)
{
	return numbers->is_wide ? OPERAND_AT(Int128, numbers->operand, row)
							: OPERAND_AT(int64_t, numbers->operand, row);
}

/* Makes them the call's result. NULL if one is beyond the range of its type. */
extern Vector *numbers_result(Expression *call, Numbers numbers, Rows rows);

/* The same for int64_t values whose bound is yet to be measured. */
extern Vector *integers_result(Expression *call, const int64_t *values, int scale, Rows rows);

/* The decimals that a row of a numeric vector shows. */
static inline int
shown_scale(const Vector *vector, int row)
{
	return vector->scales ? vector->scales[row] : vector->type->scale;
}

static inline Bytes
string_in_row(const Vector *vector, int row)
{
	Bytes string = VECTOR_AT(Bytes, vector, row);

	if (UNLIKELY(string.length > LONG_STRING_BYTES))
		check_interrupts();
	return string;
}

#endif /* PAIMON_OPERANDS_H */
