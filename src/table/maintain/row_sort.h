/*
 * row_sort.h
 *	  Sorting rows that may not fit in memory.
 */
#ifndef PAIMON_ROW_SORT_H
#define PAIMON_ROW_SORT_H

#include "vector/batch.h"

typedef struct SortOrder
{
	const int *columns; /* none is nested; each ascends, with NULL first */
	int count;
} SortOrder;

/*
 * Reads the source to its end, and gives its rows in that order; equal ones keep
 * theirs.  What exceeds about so many bytes goes to a temporary file.
 */
extern BatchReader *row_sort_open(BatchReader *source, SortOrder order, size_t memory);

#endif /* PAIMON_ROW_SORT_H */
