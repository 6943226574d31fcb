/*
 * filter.h
 *	  Applying a predicate to batches.
 */
#ifndef PAIMON_FILTER_H
#define PAIMON_FILTER_H

#include "vector/batch.h"
#include "vector/predicate.h"

typedef struct Filter Filter;

/* NULL for a NULL predicate.  A filter keeps working state in the current arena. */
extern Filter *filter_create(const Predicate *predicate);

/* Narrows the reader's selection to exactly the rows that match.  The filter may be NULL. */
extern void filter_apply(Filter *filter, BatchReader *reader);

#endif /* PAIMON_FILTER_H */
