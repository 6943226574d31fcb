/*
 * server_aggregate.h
 *	  Calling an aggregate's support functions, as the server's Agg node would.
 */
#ifndef PAIMON_SERVER_AGGREGATE_H
#define PAIMON_SERVER_AGGREGATE_H

#include "nodes/primnodes.h"

#include "compute/accumulator.h"

typedef struct ServerAggregate ServerAggregate;

extern ServerAggregate *server_aggregate_create(const Aggref *call);

/* An AccumulatorSpec's add_custom, whose argument is the ServerAggregate. */
extern void server_aggregate_add(void *arg, const Vector *input, Selection rows,
								 CustomState **states, Arena *arena);

/* Such a state as a partial aggregate returns it. */
extern NullableDatum server_aggregate_export(ServerAggregate *aggregate, const CustomState *state);

/* The final result, from a state in that form. */
extern NullableDatum server_aggregate_finish(ServerAggregate *aggregate, NullableDatum exported);

#endif /* PAIMON_SERVER_AGGREGATE_H */
