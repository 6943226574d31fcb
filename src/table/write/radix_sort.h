/*
 * radix_sort.h
 *	  Sorting row numbers by the values of some columns.
 */
#ifndef PAIMON_RADIX_SORT_H
#define PAIMON_RADIX_SORT_H

#include "vector/vector.h"

typedef struct RowOrder
{
	/* The comparison must begin with these, ascending.  None is a dictionary vector. */
	const Vector *const *columns;
	int ncolumns;

	int (*compare)(const void *, const void *, void *); /* takes two int32_t */
	void *arg;
} RowOrder;

/* Rows that compare equal keep their order. */
extern void radix_sort_rows(const RowOrder *order, int32_t *rows, int count);

#endif /* PAIMON_RADIX_SORT_H */
