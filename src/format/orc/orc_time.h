/*
 * orc_time.h
 *	  From ORC's seconds and nanoseconds to the timestamps that Java Paimon reads.
 */
#ifndef PAIMON_ORC_TIME_H
#define PAIMON_ORC_TIME_H

#include "format/format.h"
#include "format/orc/orc_file.h"

typedef struct OrcClock OrcClock;

/* The zone whose offset is added to a column of instants to get the values. */
extern TimeZone orc_instant_zone(const DataType *type, const ReadRequest *request);

/* For one column of one stripe. */
extern OrcClock *orc_clock_create(const OrcStripe *stripe, const OrcType *stored,
								  const DataType *type, const ReadRequest *request);

/* Converts values of the two streams into an array of the type's storage. */
extern void orc_clock_convert(OrcClock *clock, const int64_t *seconds, const int64_t *nanos,
							  int count, void *values);

#endif /* PAIMON_ORC_TIME_H */
