/*
 * rescale.h
 *	  Rewriting partitions into another number of buckets.
 */
#ifndef PAIMON_RESCALE_H
#define PAIMON_RESCALE_H

#include "table/version.h"

typedef struct RescaleRequest
{
	const TableVersion *version; /* the latest, or one that lately was */
	const Predicate *partitions; /* over the schema's partition type; NULL for all */
	int buckets;
	bool allows_shared_writes;
} RescaleRequest;

/*
 * For all the partitions of a table with fixed buckets, it first sets the option
 * "bucket".  Each partition changes in one snapshot.  Returns the last one's id,
 * or 0 if every partition had that many buckets.
 */
extern int64_t table_rescale(const RescaleRequest *request);

#endif /* PAIMON_RESCALE_H */
