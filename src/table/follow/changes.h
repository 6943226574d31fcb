/*
 * changes.h
 *	  The records that commits added to a table, as Paimon's incremental reads give them.
 */
#ifndef PAIMON_CHANGES_H
#define PAIMON_CHANGES_H

#include "table/read/scan.h"

/* Adds splits that give the files' records one by one, with no merge and no deletion vector. */
extern void changes_plan_bucket(const TableScan *scan, const BucketFiles *bucket,
								SplitList *splits);

/*
 * What one snapshot contributes, from its delta or its changelog as the table's
 * changelog producer requires.  The row type may have the field "rowkind".
 */
extern BatchReader *changes_open(const TableVersion *version, int64_t snapshot_id,
								 const DataType *row_type);

#endif /* PAIMON_CHANGES_H */
