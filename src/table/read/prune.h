/*
 * prune.h
 *	  What manifests tell about a split's rows without reading them.
 */
#ifndef PAIMON_PRUNE_H
#define PAIMON_PRUNE_H

#include "table/read/scan.h"

/* The predicate is over the scan's row type, as are the columns below. */
extern bool file_may_match(const BranchScan *scan, const DataFile *file,
						   const Predicate *predicate);
extern bool split_may_match(const BranchScan *scan, const Split *split);

/* What the manifest records of a column. */
extern ColumnStats file_column_stats(const BranchScan *scan, const DataFile *file, int column);

/* Also consults an index that is in a file of its own, which costs a read. */
extern bool file_index_allows(const BranchScan *scan, const DataFile *file,
							  const Predicate *predicate);

typedef struct BucketTest BucketTest;

/* NULL unless the predicate narrows the bucket key to a few values. */
extern BucketTest *bucket_test_create(const BranchScan *scan);
extern bool bucket_test_allows(BucketTest *test, const DataFile *file);

/* The rows that all pieces of the split will give, or UNKNOWN_COUNT if only reading can tell. */
extern int64_t split_exact_count(const BranchScan *scan, const Split *split);

/*
 * For a split whose count is exact: the null count, least and greatest value of
 * the rows that it will give.  Each is either exact or unknown.
 */
extern ColumnStats split_exact_stats(const BranchScan *scan, const Split *split, int column);

#endif /* PAIMON_PRUNE_H */
