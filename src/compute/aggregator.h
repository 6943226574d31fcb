/*
 * aggregator.h
 *	  Counts, sums, minimums and maximums of groups of rows.
 *
 * The results are partial: when the groups take too much room, the caller takes
 * them out and starts again, and someone else merges what belongs together.
 */
#ifndef PAIMON_AGGREGATOR_H
#define PAIMON_AGGREGATOR_H

#include "compute/grouping.h"
#include "compute/lanes.h"
#include "vector/predicate.h"

typedef enum AggregateKind
{
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
} AggregateKind;

typedef struct Aggregate
{
	AggregateKind kind;
	LaneExpression *input; /* NULL counts rows */
	bool rounds_to_float;  /* a sum of reals, after each addition */
} Aggregate;

typedef struct AggregateResult
{
	int64_t count; /* of inputs that were not NULL */
	Value value;   /* in the input's type; NULL if there were none, and for a count */
} AggregateResult;

typedef struct BatchAggregator BatchAggregator;

/* It borrows both arrays.  Aggregates that are alike are computed once. */
extern BatchAggregator *batch_aggregator_create(const GroupKey *keys, int nkeys,
												const Aggregate *aggregates, int naggregates);

/* Adds the batch's selected rows; or, if an expression declines them, none, and returns false. */
extern bool batch_aggregator_consume(BatchAggregator *aggregator, BatchReader *reader);

/* Adds rows of which only exact statistics are known; false if those are not enough. */
extern bool batch_aggregator_absorb(BatchAggregator *aggregator, int64_t nrows, StatsSource stats,
									void *arg);

/* Whether the groups must be taken out before another batch is added. */
extern bool batch_aggregator_is_full(const BatchAggregator *aggregator, size_t memory_limit);

extern const Grouping *batch_aggregator_groups(const BatchAggregator *aggregator);
extern AggregateResult batch_aggregator_result(const BatchAggregator *aggregator, int group,
											   int aggregate);
extern void batch_aggregator_clear(BatchAggregator *aggregator);

#endif /* PAIMON_AGGREGATOR_H */
