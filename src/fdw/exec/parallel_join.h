/*
 * parallel_join.h
 *	  A hash join whose processes divide the reading of both sides among them.
 */
#ifndef PAIMON_PARALLEL_JOIN_H
#define PAIMON_PARALLEL_JOIN_H

#include "compute/hash_join.h"
#include "fdw/exec/exchange.h"

/*
 * The whole build side, whichever processes read its rows. If the join returns build
 * rows alone, a last column has each row's position in the exchange.
 */
extern BatchReader *parallel_join_build_side(Exchange *exchange, BatchReader *input,
											 bool is_partial, int output);

/* Like hash_join_open(), for a request with such a build side. Returns this process's rows. */
extern BatchReader *parallel_join_open(Exchange *exchange, const JoinRequest *request);

#endif /* PAIMON_PARALLEL_JOIN_H */
