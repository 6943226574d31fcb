/*
 * copied_batch.h
 *	  A small file's rows, copied into one batch so that the file can be closed.
 */
#ifndef PAIMON_COPIED_BATCH_H
#define PAIMON_COPIED_BATCH_H

#include "vector/batch.h"

/*
 * Reads the source to its end, and keeps nothing of it.  NULL if it has more than
 * BATCH_ROWS rows, or they take more than about that many bytes.
 */
extern BatchReader *copied_batch_open(BatchReader *source, size_t max_bytes);

#endif /* PAIMON_COPIED_BATCH_H */
