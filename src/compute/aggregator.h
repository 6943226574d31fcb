/*
 * aggregator.h
 *	  GROUP BY on batches: groups, and the accumulators of each.
 */
#ifndef PAIMON_AGGREGATOR_H
#define PAIMON_AGGREGATOR_H

#include "compute/accumulator.h"
#include "compute/grouper.h"

typedef struct AggregateSpec
{
	AccumulatorSpec accumulator;
	bool is_distinct;		  /* takes each value once for each group */
	const Equality *equality; /* of those values; may be NULL */
} AggregateSpec;

typedef struct Aggregation
{
	const DataType *row_type; /* of the input */
	KeyList keys;			  /* with none, there is one group */
	const int *shown; /* the input columns of which each group keeps its first row's value */
	int nshown;
	const AggregateSpec *aggregates;
	int naggregates;
	Workspace *workspace;
	int share; /* it may have one in so many of the workspace's bytes */
} Aggregation;

typedef struct Aggregator Aggregator;

/* It grows in the current arena, and borrows what the aggregation points to. */
extern Aggregator *aggregator_create(const Aggregation *aggregation);

/* Adds the selected rows of the reader's batch. */
extern void aggregator_add(Aggregator *aggregator, BatchReader *reader);

/* Adds rows of which only exact statistics are known; false if those are not enough. */
extern bool aggregator_absorb(Aggregator *aggregator, int64_t nrows, StatsSource stats, void *arg);

/* Whether more groups would go to disk. A caller that may return a group twice can avoid that. */
extern bool aggregator_is_full(const Aggregator *aggregator);

/* Completes the groups that are in memory, and returns how many there are. */
extern int aggregator_finish(Aggregator *aggregator);

/* Forgets those groups. Returns true if some from disk have taken their place, to be finished. */
extern bool aggregator_next_pass(Aggregator *aggregator);

/* The shown columns of the groups. */
extern const ColumnStore *aggregator_shown(const Aggregator *aggregator);
extern const Accumulator *aggregator_accumulator(const Aggregator *aggregator, int aggregate);

/* How many of the group's inputs the aggregate took: those that are not NULL. */
extern int64_t aggregator_count(const Aggregator *aggregator, int index, int group);

#endif /* PAIMON_AGGREGATOR_H */
