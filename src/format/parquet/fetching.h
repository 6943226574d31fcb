/*
 * fetching.h
 *	  Asking a remote store, ahead of time, for the parts of a row group that will be read.
 */
#ifndef PAIMON_FETCHING_H
#define PAIMON_FETCHING_H

#include "format/parquet/skipping.h"

/*
 * Waits only for page indexes, and only if there is a predicate.  Returns false,
 * having asked for no pages, if they rule out every row.
 */
extern bool group_prefetch(const GroupFilter *filter, const RowReader *row);

#endif /* PAIMON_FETCHING_H */
