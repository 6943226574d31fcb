/*
 * datashard_bounds.h
 *	  The bounds in DataShard's own manifests.
 */
#ifndef PAIMON_DATASHARD_BOUNDS_H
#define PAIMON_DATASHARD_BOUNDS_H

#include "vector/value.h"

/* The bytes that Iceberg would have stored, or NULL for a bound that we do not use. */
extern Value datashard_bound(Bytes text);

#endif /* PAIMON_DATASHARD_BOUNDS_H */
