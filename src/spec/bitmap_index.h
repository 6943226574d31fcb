/*
 * bitmap_index.h
 *	  Building the bitmap index of one column of a data file.
 */
#ifndef PAIMON_BITMAP_INDEX_H
#define PAIMON_BITMAP_INDEX_H

#include "vector/batch.h"

/* From all the rows of a reader of one column.  Empty if it would take too much memory. */
extern Bytes bitmap_index_build(BatchReader *rows);

#endif /* PAIMON_BITMAP_INDEX_H */
