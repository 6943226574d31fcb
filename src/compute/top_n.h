/*
 * top_n.h
 *	  Dropping the rows that cannot be among the first N in some order.
 *
 * The rows that remain are not sorted, and may be more than N: whoever sorts
 * them has the last word. Columns other than the keys are made only for them.
 */
#ifndef PAIMON_TOP_N_H
#define PAIMON_TOP_N_H

#include "vector/batch.h"
#include "vector/predicate.h"

typedef struct SortKey
{
	int column;
	const DataType *type; /* a scalar, and not a varying DECIMAL */
	bool descending;
	bool nulls_first;

	/* Ascending, for values that are not NULL; or NULL for predicate_compare(). */
	int (*compare)(Value a, Value b, void *arg);
	void *arg;
} SortKey;

typedef struct TopNRequest
{
	BatchReader *input;
	const SortKey *keys;
	int nkeys;
	int count; /* at least 1 */
	bool keeps_ties;

	/* Told each time that the bound on the first key tightens. It holds until the next call. */
	void (*offer_bound)(void *arg, const Predicate *bound);
	void *arg;
} TopNRequest;

/* The result has the input's columns. */
extern BatchReader *top_n_open(const TopNRequest *request);

#endif /* PAIMON_TOP_N_H */
