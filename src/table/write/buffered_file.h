/*
 * buffered_file.h
 *	  Writing some of a buffer's rows as one whole file.
 */
#ifndef PAIMON_BUFFERED_FILE_H
#define PAIMON_BUFFERED_FILE_H

#include "table/write/row_buffer.h"
#include "table/write/sequences.h"

/*
 * Completes the new file's record, in that arena.  It is numbered to follow the earlier
 * files, or without sequences from 0.  Returns the size that the rows take in memory.
 */
extern int64_t write_buffered_file(DataFile *file, const RowBuffer *buffer, const BucketRows *rows,
								   Sequences *sequences, DataFileList earlier, Arena *arena);

#endif /* PAIMON_BUFFERED_FILE_H */
