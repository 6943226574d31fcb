/*
 * partial_state.h
 *	  The transition states of built-in aggregates, as a partial aggregate returns them.
 */
#ifndef PAIMON_PARTIAL_STATE_H
#define PAIMON_PARTIAL_STATE_H

#include "compute/accumulator.h"

/* The serialized states are private to the server, so we write them only for the majors we know. */
#define SERIALIZED_STATES_KNOWN (PG_VERSION_NUM < 190000)

/* Of avg() for smallint and integer. */
extern Datum state_of_integer_average(int64 count, int64 sum);

/* Of avg() and the variances for floats. */
extern Datum state_of_real_moments(RealMoments moments);

/*
 * Of the aggregates that count in numerics. The squares are 0 unless they are a
 * variance's. An extended state also tracks scales, NaNs and infinities.
 */
extern Datum state_of_numeric_sums(int64 count, Datum sum, Datum squares, bool is_extended);

#endif /* PAIMON_PARTIAL_STATE_H */
