/*
 * key_filter.h
 *	  A quick test of whether an integer may be among a join's keys.
 *
 * A join hands these to the scans beneath it, which then skip files, and drop
 * rows before their other columns are decoded.
 */
#ifndef PAIMON_KEY_FILTER_H
#define PAIMON_KEY_FILTER_H

#include "vector/batch.h"
#include "vector/predicate.h"

/* So few keys are also listed, which lets a scan skip the pages and buckets between them. */
#define MAX_LISTED_KEYS 4096

typedef struct KeyFilter KeyFilter;

/* Of all the values in a flat vector. NULL unless they are integers of 32 or 64 bits. */
extern KeyFilter *key_filter_create(const Vector *keys);

/* A condition on such a column, which every key satisfies; NULL if there is none. */
extern const Predicate *key_filter_predicate(const KeyFilter *filter, int column,
											 const DataType *type);

/* One use of a filter. It is given up if it drops too few rows to pay. */
typedef struct FilteredColumn
{
	const KeyFilter *filter;
	int column;
	int64_t tested;
	int64_t passed;
} FilteredColumn;

/* Drops some of the reader's rows that are NULL in the column, or have no key there. */
extern void key_filter_apply(FilteredColumn *use, BatchReader *reader);

#endif /* PAIMON_KEY_FILTER_H */
