/*
 * aggregate_function.h
 *	  The aggregate functions that are computed on batches.
 */
#ifndef PAIMON_AGGREGATE_FUNCTION_H
#define PAIMON_AGGREGATE_FUNCTION_H

#include "nodes/primnodes.h"

/* All of these take one argument at most, and ignore NULLs. */
typedef enum AggregateFunction
{
	FUNCTION_UNSUPPORTED,
	FUNCTION_COUNT,
	FUNCTION_SUM,
	FUNCTION_AVERAGE,
	FUNCTION_MIN,	   /* bool_and too */
	FUNCTION_MAX,	   /* bool_or too */
	FUNCTION_VARIANCE, /* and the standard deviations */
	FUNCTION_BITWISE,
} AggregateFunction;

extern AggregateFunction aggregate_function_of(const Aggref *call);

/* What the call takes from each row: its argument, or NULL where its FILTER fails. NULL for
 * count(*). */
extern Expr *aggregate_input_of(const Aggref *call);

#endif /* PAIMON_AGGREGATE_FUNCTION_H */
