/*
 * data_file.h
 *	  Writing one data file, and the manifest record that describes it.
 */
#ifndef PAIMON_DATA_FILE_H
#define PAIMON_DATA_FILE_H

#include "spec/manifest.h"
#include "table/write/write_layout.h"

/* The record of a new, empty file.  It borrows the partition. */
extern DataFile *data_file_create(const WriteLayout *layout, Bytes partition, int bucket);

extern const char *data_file_uri(const WriteLayout *layout, const DataFile *file);

/* Takes columns of the layout's file type. */
extern FileWriter *data_file_open(const WriteLayout *layout, const DataFile *file);

/* Fills in the record's size, row count and statistics, which go in the current arena. */
extern void data_file_finish(const WriteLayout *layout, DataFile *file, FileWriter *writer);

/* The record of a copy of a keyed file, with the shift added to its sequence numbers. */
extern DataFile *data_file_renumbered(const DataFile *file, int64_t shift);
extern void data_file_write_renumbered(const WriteLayout *layout, const DataFile *original,
									   DataFile *copy);

#endif /* PAIMON_DATA_FILE_H */
