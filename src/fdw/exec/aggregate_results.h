/*
 * aggregate_results.h
 *	  One call of an aggregate: which accumulator it needs, and its results from that.
 */
#ifndef PAIMON_AGGREGATE_RESULTS_H
#define PAIMON_AGGREGATE_RESULTS_H

#include "compute/aggregator.h"
#include "fdw/exec/server_aggregate.h"
#include "fdw/translate/aggregate_function.h"

typedef struct AggregateCall
{
	AccumulatorSpec spec;
	const DataType *result_type;

	AggregateFunction function;
	Oid input_type;
	bool is_partial; /* its result is the state */
	ServerAggregate *server;
} AggregateCall;

/* The column is -1, and the type NULL, for count(*). */
extern AggregateCall *aggregate_call_create(const Aggref *aggref, int column, const DataType *type);

/* For a reader whose rows are the aggregator's groups, from the one at its position on. */
extern const Vector *aggregate_results(const AggregateCall *call, const Aggregator *aggregator,
									   int aggregate, const BatchReader *reader);

#endif /* PAIMON_AGGREGATE_RESULTS_H */
