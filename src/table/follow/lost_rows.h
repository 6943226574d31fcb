/*
 * lost_rows.h
 *	  The rows that a snapshot took from a keyed table by removing their records.
 */
#ifndef PAIMON_LOST_ROWS_H
#define PAIMON_LOST_ROWS_H

#include "table/read/scan.h"

/*
 * As they were before the version's snapshot.  A key that has a row only through the new
 * files, which that snapshot added, counts as lost.  The reader may have more columns
 * after those of the row type, and its field "rowkind" is NULL.
 */
extern BatchReader *lost_rows_open(const TableVersion *version, BucketList new_files,
								   const DataType *row_type);

#endif /* PAIMON_LOST_ROWS_H */
