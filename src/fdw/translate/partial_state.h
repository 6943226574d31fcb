/*
 * partial_state.h
 *	  The aggregate functions that we compute, and their transition states.
 */
#ifndef PAIMON_PARTIAL_STATE_H
#define PAIMON_PARTIAL_STATE_H

#include "nodes/primnodes.h"

#include "compute/aggregator.h"

typedef enum StateForm
{
	STATE_COUNT,		/* bigint */
	STATE_VALUE,		/* of the input's type */
	STATE_INT8_SUM,		/* bigint */
	STATE_INT8_AVERAGE, /* bigint[]: count and sum */
	STATE_REAL_AVERAGE, /* float8[]: count, sum, and squared deviations */
	STATE_WIDE_SUM,		/* serialized: count and sum */
	STATE_NUMERIC_SUM,	/* serialized: those, the scale, and counts of special values */
} StateForm;

typedef struct AggregateFunction
{
	AggregateKind kind;
	StateForm form;
	Oid input_type; /* InvalidOid for count(*) */
} AggregateFunction;

/* False if the call is not one that we compute. */
extern bool aggregate_function_of(const Aggref *call, AggregateFunction *function);

/* The state of a group whose inputs had that type. */
extern NullableDatum state_of_result(const AggregateFunction *function, const DataType *type,
									 AggregateResult result);

/* The state of a group of one row. */
extern NullableDatum state_of_input(const AggregateFunction *function, NullableDatum input);

#endif /* PAIMON_PARTIAL_STATE_H */
