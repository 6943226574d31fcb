/*
 * data_file.h
 *	  Writing one data file, and the manifest record that describes it.
 */
#ifndef PAIMON_DATA_FILE_H
#define PAIMON_DATA_FILE_H

#include "spec/manifest.h"
#include "table/commit/leftovers.h"
#include "table/write/row_buffer.h"
#include "vector/batch.h"

/* Where these take an arena, that is where the record and what it points to go. */

/* The record of a new, empty file. */
extern DataFile *data_file_create(const WriteLayout *layout, Bytes partition, int bucket,
								  Arena *arena);

/* The same for a changelog file, which differs in its name, and gets no index. */
extern DataFile *changelog_file_create(const WriteLayout *layout, Bytes partition, int bucket,
									   Arena *arena);

extern const char *data_file_uri(const WriteLayout *layout, const DataFile *file);

/* Adds that, and the URI of its index if that is a file of its own. */
extern void data_file_add_uris(const WriteLayout *layout, const DataFile *file, StringList *uris);

/* Notes the URIs that a file will have, before it is written. */
extern void leftovers_add_data_file(Leftovers *leftovers, const WriteLayout *layout,
									const DataFile *file);

extern void data_file_list_add_all(DataFileList *list, DataFileList more);

/* Whether the ranges of two keyed files share a key. */
extern bool data_files_overlap(const DataType *key_type, const DataFile *a, const DataFile *b);

/* Sets a keyed file's range to the keys of two of the buffer's rows. */
extern void data_file_set_keys(DataFile *file, const RowBuffer *buffer, int first_row, int last_row,
							   Arena *arena);

/* Takes columns of the layout's file type; if it is keyed, at most so many rows. */
extern FileWriter *data_file_open(const WriteLayout *layout, const DataFile *file, int64_t nrows);

/* Writes at most BATCH_ROWS of the buffer's rows.  The record's min_sequence must be set. */
extern void data_file_append(DataFile *file, FileWriter *writer, const RowBuffer *buffer,
							 const int32_t *rows, int count);

/* Fills in the record's size, row count and statistics, and writes the file's index. */
extern void data_file_finish(const WriteLayout *layout, DataFile *file, FileWriter *writer,
							 Arena *arena);

/* A finished file's records, in the layout's file type. */
extern BatchReader *data_file_read(const WriteLayout *layout, const DataFile *file);

/* The record of a copy of a file, whose sequence numbers start there.  It shares the index. */
extern DataFile *data_file_renumbered(const DataFile *file, int64_t sequence);

/* Only a keyed file has its numbers inside, and so needs this. */
extern void data_file_write_renumbered(const WriteLayout *layout, const DataFile *original,
									   DataFile *copy);

#endif /* PAIMON_DATA_FILE_H */
