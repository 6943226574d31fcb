/*
 * row_tracking.h
 *	  The row ids of new files.
 */
#ifndef PAIMON_ROW_TRACKING_H
#define PAIMON_ROW_TRACKING_H

#include "spec/manifest.h"
#include "table/version.h"

/*
 * Copies of new files' records, as the snapshot that follows the version must have
 * them.  A compaction's rows bring their ids along.  Sets that snapshot's next row id.
 */
extern DataFileList row_tracking_assign(const TableVersion *latest, DataFileList files,
										int64_t *next_row_id);

#endif /* PAIMON_ROW_TRACKING_H */
