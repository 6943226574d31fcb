/*
 * compare_kernels.c
 *	  Comparisons, and searches of a list of constants.
 */
#include <stdlib.h>

#include "compute/kernels/times.h"
#include "vector/decimal.h"
#include "vector/predicate.h"

/* A longer list is searched by bisection. */
#define SHORT_LIST 8

struct ValueList
{
	int count;
	int scale;
	Int128 *numbers; /* in order; one of these two is NULL */
	Bytes *strings;
};

/* Every comparison is = or <, with the operands exchanged or the result inverted. */
#define DEFINE_COMPARE(name, Type) \
	static Selection name(Operation operation, Operand a, Operand b, Selection selection) \
	{ \
		bool is_exchanged = operation == OP_GREATER || operation == OP_LESS_EQUAL; \
		bool is_inverted = operation == OP_NOT_EQUAL || operation == OP_LESS_EQUAL || \
						   operation == OP_GREATER_EQUAL; \
		Operand left = is_exchanged ? b : a; \
		Operand right = is_exchanged ? a : b; \
		if (!a.values || !b.values) \
			return UNDECIDED; \
		if (operation <= OP_NOT_EQUAL) \
			WITH_OPERANDS(Type, a, b, RETURN_ROWS_WHERE(selection, (X == Y) ^ is_inverted)); \
		WITH_OPERANDS(Type, left, right, RETURN_ROWS_WHERE(selection, (X < Y) ^ is_inverted)); \
	}

DEFINE_COMPARE(compare_int32, int32_t)
DEFINE_COMPARE(compare_int64, int64_t)
DEFINE_COMPARE(compare_int128, Int128)

/* Whether the stored integers can be compared as they are. */
static bool
are_alike(const DataType *a, const DataType *b)
{
	return a->kind == b->kind && a->kind != TYPE_DATUM && a->scale == b->scale &&
		   a->storage == b->storage && (a->storage == STORAGE_INT32 || a->storage == STORAGE_INT64);
}

static Selection
compare_as_stored(const Expression *call, const Vector *const *args, Rows rows)
{
	return (args[0]->type->storage == STORAGE_INT32 ? compare_int32 : compare_int64)(
		call->operation, operand_of(call->args[0], args[0], rows),
		operand_of(call->args[1], args[1], rows), rows.selection);
}

Selection
compare_numbers(Expression *call, const Vector *const *args, Rows rows)
{
	if (are_alike(args[0]->type, args[1]->type))
		return compare_as_stored(call, args, rows);

	const Numbers *a = numbers_of(call->args[0], rows);
	const Numbers *b = numbers_of(call->args[1], rows);

	if (!a || !b)
		return UNDECIDED;

	int scale = GREATER(a->scale, b->scale);
	double bound = GREATER(numbers_bound_at(a, scale), numbers_bound_at(b, scale));
	bool is_wide = bound > NARROW_BOUND && (a->is_wide || b->is_wide || a->scale != b->scale);

	if (bound > WIDE_BOUND)
		return UNDECIDED;
	return (is_wide ? compare_int128
					: compare_int64)(call->operation, numbers_at(a, scale, is_wide, rows),
									 numbers_at(b, scale, is_wide, rows), rows.selection);
}

static Operand
float_keys(const Expression *arg, const Vector *vector, Rows rows)
{
	Operand floats = floats_of(arg, vector, rows);
	const double *values = floats.values;

	if (!values)
		return NO_OPERAND;

	int64_t *restrict keys = NEW_OPERAND_ARRAY(int64_t, floats.is_scalar, rows);

	FOR_EACH_ROW(operand_rows(floats.is_scalar, rows.selection), keys[row] = real_key(values[row]));
	return (Operand){keys, floats.is_scalar};
}

Selection
compare_floats(Expression *call, const Vector *const *args, Rows rows)
{
	return compare_int64(call->operation, float_keys(call->args[0], args[0], rows),
						 float_keys(call->args[1], args[1], rows), rows.selection);
}

Selection
compare_times(Expression *call, const Vector *const *args, Rows rows)
{
	const TimeCall *time = call->state;
	TimeKind common = GREATER(time->args[0], time->args[1]);

	if (are_alike(args[0]->type, args[1]->type))
		return compare_as_stored(call, args, rows);
	return compare_int64(call->operation, times_of(call, 0, common, rows),
						 times_of(call, 1, common, rows), rows.selection);
}

Selection
compare_strings(Expression *call, const Vector *const *args, Rows rows)
{
	Operation operation = call->operation;
	const Vector *a = args[0];
	const Vector *b = args[1];

	if (operation <= OP_NOT_EQUAL)
		RETURN_ROWS_WHERE(rows.selection,
						  bytes_equal(string_in_row(a, row), VECTOR_AT(Bytes, b, row)) ==
							  (operation == OP_EQUAL));

	/* The outcome for each order: below, equal and above. */
	bool accepts[] = {operation <= OP_LESS_EQUAL,
					  operation == OP_LESS_EQUAL || operation == OP_GREATER_EQUAL,
					  operation >= OP_GREATER};
	int order;

	RETURN_ROWS_WHERE(rows.selection,
					  (order = bytes_compare(string_in_row(a, row), VECTOR_AT(Bytes, b, row)),
					   accepts[THREE_WAY(order, 0) + 1]));
}

static int
order_of_numbers(const void *a, const void *b)
{
	return THREE_WAY(*(const Int128 *) a, *(const Int128 *) b);
}

/* Shorter strings first, which settles most comparisons at once. */
static int
order_of_strings(const void *a, const void *b)
{
	const Bytes *x = a;
	const Bytes *y = b;

	return x->length != y->length ? THREE_WAY(x->length, y->length) : bytes_compare(*x, *y);
}

ValueList *
value_list_create(const Vector *values)
{
	ValueList *list = mem_new(ValueList);

	list->count = values->length;
	list->scale = values->type->scale;
	if (values->type->storage == STORAGE_BYTES)
	{
		list->strings = mem_copy(values->values, list->count * sizeof(Bytes));
		qsort(list->strings, list->count, sizeof(Bytes), order_of_strings);
		return list;
	}
	list->numbers = mem_new_array(Int128, list->count);
	for (int i = 0; i < list->count; i++)
		list->numbers[i] = vector_get(values, i).integer;
	qsort(list->numbers, list->count, sizeof(Int128), order_of_numbers);
	return list;
}

static inline bool
has_number(const ValueList *list, Int128 number)
{
	const Int128 *candidate = list->numbers;

	for (int count = list->count; count > 1; count -= count / 2)
		candidate += candidate[count / 2] <= number ? count / 2 : 0;
	return *candidate == number;
}

static inline bool
has_string(const ValueList *list, Bytes string)
{
	if (list->count > SHORT_LIST)
		return bsearch(&string, list->strings, list->count, sizeof(Bytes), order_of_strings) !=
			   NULL;
	for (int i = 0; i < list->count; i++)
	{
		if (bytes_equal(string, list->strings[i]))
			return true;
	}
	return false;
}

Selection
find_in_list(Expression *call, const Vector *const *args, Rows rows)
{
	const ValueList *list = call->state;
	bool wanted = call->operation == OP_EQUAL;

	if (list->strings)
		RETURN_ROWS_WHERE(rows.selection, has_string(list, string_in_row(args[0], row)) == wanted);

	const Numbers *numbers = numbers_of(call->args[0], rows);

	if (!numbers || numbers->scale > list->scale ||
		numbers_bound_at(numbers, list->scale) > WIDE_BOUND)
		return UNDECIDED;

	Int128 factor = power_of_ten(list->scale - numbers->scale);

	RETURN_ROWS_WHERE(rows.selection,
					  has_number(list, number_in_row(numbers, row) * factor) == wanted);
}
