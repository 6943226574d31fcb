/*
 * skipping.h
 *	  Ruling out row groups and pages that cannot satisfy a predicate.
 *
 * Everything here may allocate in the current arena, and takes a NULL
 * predicate to match every row.
 */
#ifndef PAIMON_SKIPPING_H
#define PAIMON_SKIPPING_H

#include "format/parquet/field.h"
#include "vector/predicate.h"

typedef struct RowRange
{
	int64_t start;
	int64_t end;
} RowRange;

/* Rows of a row group, in order; no two ranges touch. */
typedef struct RowRanges
{
	RowRange *items;
	int count;
} RowRanges;

typedef struct GroupFilter
{
	const Footer *footer;
	const RowGroup *group;
	FieldReader *const *fields; /* by the predicate's column numbers */
	const Predicate *predicate;
} GroupFilter;

extern RowRanges row_ranges_intersection(RowRanges a, RowRanges b);

/* Goes by the footer's statistics and by bloom filters, and reads nothing of the chunks. */
extern bool group_may_match(const GroupFilter *filter);

/* Goes by page indexes, which are outside the chunks too. */
extern RowRanges group_indexed_rows(const GroupFilter *filter);

/*
 * Goes by dictionaries and page headers as well.  The column readers must be at
 * the start of the row group.
 */
extern RowRanges group_candidate_rows(const GroupFilter *filter);

#endif /* PAIMON_SKIPPING_H */
