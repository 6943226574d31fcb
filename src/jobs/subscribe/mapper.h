/*
 * mapper.h
 *	  Pairing the columns of a subscription's source with those of its target.
 */
#ifndef PAIMON_MAPPER_H
#define PAIMON_MAPPER_H

#include "jobs/subscribe/mapping.h"

/* Opens the source at its latest snapshot.  Raises, saying why, if the mapping cannot work. */
extern Mapping *mapping_create(const Subscription *subscription);

#endif /* PAIMON_MAPPER_H */
