/*
 * entry_cache.h
 *	  Computing a call once for each entry of its arguments' dictionaries.
 */
#ifndef PAIMON_ENTRY_CACHE_H
#define PAIMON_ENTRY_CACHE_H

#include "compute/kernels/kernel.h"

/*
 * Has compute, which never returns NULL, work out the entries that are new. NULL if
 * an argument that varies has no dictionary, or if there are too many entries.
 */
extern const Vector *compute_by_entry(Expression *call, const Vector *const *args, Kernel compute,
									  Rows rows);

#endif /* PAIMON_ENTRY_CACHE_H */
