/*
 * accumulator.h
 *	  The running state of one aggregate, for each group.
 */
#ifndef PAIMON_ACCUMULATOR_H
#define PAIMON_ACCUMULATOR_H

#include "base/memory.h"
#include "vector/predicate.h"
#include "vector/vector.h"

typedef enum AccumulatorKind
{
	ACCUMULATE_COUNT,			/* no state but the count that all have */
	ACCUMULATE_INTEGER_SUM,		/* an Int128, of integers of up to 64 bits */
	ACCUMULATE_DECIMAL_SUM,		/* a DecimalSum, of wide or varying DECIMALs */
	ACCUMULATE_REAL_SUM,		/* a double, which starts at -0 */
	ACCUMULATE_FLOAT_SUM,		/* the same, but rounded to a float at each step */
	ACCUMULATE_INTEGER_MOMENTS, /* IntegerMoments */
	ACCUMULATE_REAL_MOMENTS,	/* RealMoments */
	ACCUMULATE_MIN,				/* a Value */
	ACCUMULATE_MAX,
	ACCUMULATE_CUSTOM, /* a CustomState */
} AccumulatorKind;

typedef struct CustomState
{
	uintptr_t value;
	bool is_started;
	bool is_null;
} CustomState;

typedef struct DecimalSum
{
	Int128 sum;
	CustomState rest; /* the inputs that could not be added to it */
	int scale;		  /* the greatest that an input in the sum showed */
} DecimalSum;

typedef struct IntegerMoments
{
	Int128 sum;
	UInt128 squares;
	uint64_t squares_carry; /* how often that wrapped around */
} IntegerMoments;

/* As Youngs and Cramer keep them, and so PostgreSQL. */
typedef struct RealMoments
{
	double count;
	double sum;
	double squared_deviations;
} RealMoments;

typedef struct Accumulator Accumulator;

typedef struct AccumulatorSpec
{
	AccumulatorKind kind;
	int column; /* of the input; -1 counts rows */
	const DataType *type;

	/*
	 * For a custom accumulator, and the rest of a decimal sum: adds the rows,
	 * none of which is NULL, each to its state. States allocate in the arena.
	 */
	void (*add_custom)(void *arg, const Vector *input, Selection rows, CustomState **states,
					   Arena *arena);
	void *arg;
} AccumulatorSpec;

struct Accumulator
{
	AccumulatorSpec spec;
	Arena *arena;
	int capacity;
	void *states;
};

/* It grows in the current arena. */
extern void accumulator_init(Accumulator *accumulator, AccumulatorSpec spec);
extern void accumulator_grow(Accumulator *accumulator, int ngroups);

/* No row is NULL. There is a group for each selected row; or NULL, if all are in group 0. */
extern void accumulator_add(Accumulator *accumulator, const Vector *input, Selection rows,
							const uint32_t *groups);

#define ACCUMULATOR_STATE(Type, accumulator, group) (&((Type *) (accumulator)->states)[group])

#endif /* PAIMON_ACCUMULATOR_H */
