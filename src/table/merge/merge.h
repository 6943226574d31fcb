/*
 * merge.h
 *	  The rows of files whose keys overlap.
 */
#ifndef PAIMON_MERGE_H
#define PAIMON_MERGE_H

#include "table/read/file_reader.h"

/* There is a handle for each of the split's files. */
extern BatchReader *merge_reader_open(BranchScan *scan, const Split *split, FileHandle *handles);

#endif /* PAIMON_MERGE_H */
