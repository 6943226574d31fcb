/*
 * kernels.h
 *	  The kernels, and the expressions that decide which rows their arguments see.
 *
 * Text is UTF-8. Dates and timestamps are taken in either form of datum_vector.h,
 * and are returned as Datums, since only those have room for every result.
 */
#ifndef PAIMON_KERNELS_H
#define PAIMON_KERNELS_H

#include "base/calendar.h"
#include "base/slab.h"
#include "compute/kernels/kernel.h"

/* The values of Expression.operation. */
typedef enum Operation
{
	OP_NONE,

	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MODULO,

	OP_NEGATE,
	OP_ABS,
	OP_ROUND,
	OP_TRUNCATE,
	OP_FLOOR,
	OP_CEILING,

	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,

	OP_LOWER,
	OP_UPPER,
	OP_SUBSTRING,
	OP_LEFT,
	OP_RIGHT,
	OP_SPLIT_PART,
	OP_TRIM,
	OP_TRIM_START,
	OP_TRIM_END,
	OP_LENGTH,
	OP_OCTET_LENGTH,
	OP_POSITION,
} Operation;

#define DECLARE_KERNEL(name) \
	extern const Vector *name(Expression *call, const Vector *const *args, Rows rows)
#define DECLARE_SELECTOR(name) \
	extern Selection name(Expression *call, const Vector *const *args, Rows rows)

/* number_kernels.c: integers and numerics. The call's type says which the result is. */
DECLARE_KERNEL(add_numbers); /* or subtract */
DECLARE_KERNEL(multiply_numbers);
DECLARE_KERNEL(divide_integers); /* or take the remainder */
DECLARE_KERNEL(divide_numerics);
DECLARE_KERNEL(change_sign); /* OP_NEGATE or OP_ABS */

/* To the scale of the call's type. A state points to the digits that the result may have. */
DECLARE_KERNEL(round_numbers);

/* float_kernels.c */
DECLARE_KERNEL(float_arithmetic);
DECLARE_KERNEL(float_function); /* OP_NONE casts one float to the other */
DECLARE_KERNEL(number_to_float);
DECLARE_KERNEL(float_to_integer);

/* compare_kernels.c */
DECLARE_SELECTOR(compare_numbers); /* booleans too */
DECLARE_SELECTOR(compare_floats);
DECLARE_SELECTOR(compare_times);
DECLARE_SELECTOR(compare_strings); /* in byte order */

/* IN for OP_EQUAL, and NOT IN for OP_NOT_EQUAL. The state is from value_list_create(). */
DECLARE_SELECTOR(find_in_list);

typedef struct ValueList ValueList;

/* Of strings or of numbers, none of them NULL. It borrows their bytes. */
extern ValueList *value_list_create(const Vector *values);

/* like.c: the pattern is a constant. OP_NOT_EQUAL inverts the result. */
DECLARE_SELECTOR(match_like);
DECLARE_SELECTOR(match_prefix);

/* string_kernels.c */
DECLARE_KERNEL(cut_strings);	 /* OP_SUBSTRING to OP_TRIM_END */
DECLARE_KERNEL(measure_strings); /* OP_LENGTH to OP_POSITION */
DECLARE_KERNEL(join_strings);
DECLARE_KERNEL(replace_strings);
DECLARE_KERNEL(integer_to_string);
DECLARE_KERNEL(string_to_integer);

extern Bytes integer_text(int64_t integer, Slab *slab);

/* ASCII's letters must map as they do in C. The server is asked about strings with any others. */
DECLARE_KERNEL(change_case);

/* time_kernels.c: the state of each of these calls, and of compare_times(), is a TimeCall. */
DECLARE_KERNEL(extract_from_time); /* as a numeric or a float */
DECLARE_KERNEL(truncate_time);
DECLARE_KERNEL(cast_time);	/* of the last argument */
DECLARE_KERNEL(shift_time); /* by the call's interval */
DECLARE_KERNEL(subtract_times);
DECLARE_KERNEL(interval_seconds); /* its epoch, as a numeric or a float */
DECLARE_KERNEL(date_arithmetic);  /* a date plus or minus days, or minus a date */

typedef enum TimeKind
{
	TIME_NONE,
	TIME_DATE,
	TIME_LOCAL,	  /* timestamp */
	TIME_INSTANT, /* timestamptz */
} TimeKind;

typedef enum TimeField
{
	FIELD_EPOCH,
	FIELD_SECOND,
	FIELD_MINUTE,
	FIELD_HOUR,
	FIELD_DAY, /* from here on, the time of day does not matter */
	FIELD_WEEK,
	FIELD_MONTH,
	FIELD_QUARTER,
	FIELD_YEAR,
	FIELD_DAY_OF_WEEK, /* and from here on, nothing can be truncated to them */
	FIELD_ISO_DAY_OF_WEEK,
	FIELD_DAY_OF_YEAR,
	FIELD_ISO_YEAR,
} TimeField;

/* As the server lays an interval out. */
typedef struct TimeSpan
{
	int64_t micros;
	int32_t days;
	int32_t months;
} TimeSpan;

typedef struct DayCache DayCache;

typedef struct TimeCall
{
	TimeKind args[2];
	TimeKind result;
	TimeField field;
	const ZoneRules *zone; /* the session's, or NULL for UTC */

	int64_t months; /* the interval */
	int64_t days;
	int64_t micros;

	DayCache *offsets; /* NULL until they are needed */
	DayCache *results;
} TimeCall;

/* logic.c */
extern Expression *conjunction_create(Expression **args, int nargs);
extern Expression *disjunction_create(Expression **args, int nargs);
extern Expression *negation_create(Expression *arg);
extern Expression *null_test_create(Expression *arg, bool wants_null);
extern Expression *truth_test_create(Expression *arg, bool truth); /* IS TRUE or IS FALSE */

/* Gives the rows of a numeric vector as Datums, without a dictionary. */
typedef const Vector *(*NumericsAsDatums)(const Vector *numerics, Rows rows);

/*
 * choice.c: CASE. There is a result for each of so many conditions, and one more for the other
 * rows. Results have the storage of the type, or are any numerics for a varying one.
 */
extern Expression *choice_create(const DataType *type, Expression **conditions,
								 Expression **results, int count, NumericsAsDatums as_datums);

#endif /* PAIMON_KERNELS_H */
