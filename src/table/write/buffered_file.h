/*
 * buffered_file.h
 *	  Between a buffer's rows and whole files.
 */
#ifndef PAIMON_BUFFERED_FILE_H
#define PAIMON_BUFFERED_FILE_H

#include "table/write/row_buffer.h"
#include "table/write/sequences.h"

/*
 * Completes the new file's record, in that arena.  If there are sequences, it is
 * numbered to follow the earlier files.  Returns the size that the rows take in memory.
 */
extern int64_t write_buffered_file(DataFile *file, const RowBuffer *buffer, const BucketRows *rows,
								   Sequences *sequences, DataFileList earlier, Arena *arena);

/* Adds the records of a file that this transaction wrote. */
extern void load_buffered_file(RowBuffer *buffer, const DataFile *file);

/* In order of arrival. */
extern BucketRows all_buffered_rows(const RowBuffer *buffer);

#endif /* PAIMON_BUFFERED_FILE_H */
