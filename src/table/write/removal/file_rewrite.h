/*
 * file_rewrite.h
 *	  Copying the live rows, or a keyed table's records, of some files to new files.
 */
#ifndef PAIMON_FILE_REWRITE_H
#define PAIMON_FILE_REWRITE_H

#include "spec/roaring.h"
#include "table/read/split.h"
#include "table/write/rolling_writer.h"

/* Files of one bucket, in the order of their rows. */
typedef struct RewriteInput
{
	const WriteLayout *layout;
	SplitFile *files;
	int nfiles;
} RewriteInput;

/* Adds a file, less the rows of its stored vector and those others.  Either may be NULL. */
extern void rewrite_input_add(RewriteInput *input, const DataFile *file, const DeletionRef *stored,
							  const Roaring *removed);

/* The table's columns, and the system fields that must move with a row. */
extern const DataType *rewrite_row_type(const RewriteInput *input);

/* Those rows, with the row type's fields. */
extern BatchReader *rewrite_input_open(const RewriteInput *input, const DataType *row_type);

/* Writes the input's rows, which the reader gives, as files that can take its place. */
extern DataFileList rewrite_rows(const RewriteInput *input, BatchReader *rows,
								 Leftovers *leftovers);

/* The same, in the order that they have. */
extern DataFileList rewrite_files(const RewriteInput *input, Leftovers *leftovers);

#endif /* PAIMON_FILE_REWRITE_H */
