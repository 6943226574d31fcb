/*
 * lanes.h
 *	  Arithmetic on the selected rows of a batch.
 *
 * Results are exactly SQL's, or there are none: where SQL would raise an error,
 * or a number outgrows 128 bits, evaluation declines the whole batch, and the
 * caller must have the server evaluate it.
 */
#ifndef PAIMON_LANES_H
#define PAIMON_LANES_H

#include "vector/batch.h"

typedef enum LaneOperation
{
	OPERATION_COLUMN,
	OPERATION_CONSTANT,
	OPERATION_CONVERT, /* of the left operand, to this expression's type */
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE, /* not of decimals */
	OPERATION_REMAINDER,
} LaneOperation;

typedef enum LaneKind
{
	LANES_NARROW, /* int64_t */
	LANES_WIDE,	  /* Int128 */
	LANES_REAL,	  /* double */
	LANES_BYTES,  /* Bytes; only of a column */
	LANES_NONE,	  /* of a nested column, which can only be counted */
} LaneKind;

/* A value for each selected row, side by side.  A NULL's is harmless to compute with. */
typedef struct Lanes
{
	LaneKind kind;
	const void *values;
	const uint8_t *nulls; /* NULL if there are none */
	double bound;		  /* no integer's magnitude is greater */
} Lanes;

typedef struct LaneExpression
{
	LaneOperation operation;
	const DataType *type; /* of a computed DECIMAL, only the scale counts */
	int column;
	Value constant;
	struct LaneExpression *left;
	struct LaneExpression *right;

	uint64_t batch_number; /* for which the lanes hold, so that a shared part is computed once */
	Lanes lanes;
} LaneExpression;

/* Sets the expression's lanes, in the current arena; false if it declines. */
extern bool lanes_evaluate(LaneExpression *expression, BatchReader *reader, uint64_t batch_number);

static inline Int128
lanes_integer(const Lanes *lanes, int index)
{
	return lanes->kind == LANES_WIDE ? ((const Int128 *) lanes->values)[index]
									 : ((const int64_t *) lanes->values)[index];
}

#endif /* PAIMON_LANES_H */
