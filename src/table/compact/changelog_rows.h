/*
 * changelog_rows.h
 *	  The changes that a compaction tells streaming readers of.
 */
#ifndef PAIMON_CHANGELOG_ROWS_H
#define PAIMON_CHANGELOG_ROWS_H

#include "table/merge/ordered_merge.h"

/* The columns by which an update is found to change nothing, and is left out. */
typedef struct UpdateFilter
{
	const DataType *row_type;
	int *columns;
	int ncolumns;
} UpdateFilter;

/* NULL unless the table has "changelog-producer.row-deduplicate". */
extern const UpdateFilter *update_filter_of(const TableSchema *schema);

/* For each new key: +I; or -D with its former values; or -U with those, and then +U. */
extern BatchReader *changelog_rows_open(OrderedMerge *merge, MergedKeys keys,
										const UpdateFilter *filter);

#endif /* PAIMON_CHANGELOG_ROWS_H */
