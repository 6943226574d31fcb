/*
 * merge.h
 *	  The rows of files whose keys overlap.
 */
#ifndef PAIMON_MERGE_H
#define PAIMON_MERGE_H

#include "table/read/file_reader.h"

/*
 * The same columns of the same split always come in the same order, by which a
 * subscription resumes a step.  Raise this with any change to that order, and so
 * also to where a file's batches end.
 */
#define MERGE_ORDER_VERSION 1

/* There is a handle for each of the split's files. */
extern BatchReader *merge_reader_open(BranchScan *scan, const Split *split, FileHandle *handles);

#endif /* PAIMON_MERGE_H */
