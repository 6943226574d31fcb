/*
 * merged_rows.h
 *	  Some records of an ordered merge's current keys, as batches.
 */
#ifndef PAIMON_MERGED_ROWS_H
#define PAIMON_MERGED_ROWS_H

#include "table/merge/ordered_merge.h"

/* Those records, in the scan's row type.  The kinds, unless NULL, replace their own. */
extern BatchReader *merged_rows_open(OrderedMerge *merge, const RowOrigin *records,
									 const int32_t *kinds, int count);

/* The same for the keys' results. */
extern BatchReader *merged_results_open(OrderedMerge *merge, MergedKeys keys,
										bool keeps_retractions);

#endif /* PAIMON_MERGED_ROWS_H */
