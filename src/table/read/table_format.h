/*
 * table_format.h
 *	  What a table of another format than Paimon's must supply to be scanned.
 */
#ifndef PAIMON_TABLE_FORMAT_H
#define PAIMON_TABLE_FORMAT_H

#include "table/read/file_reader.h"

/* Where a file's rows get one column from. */
typedef struct ColumnOrigin
{
	bool is_stored;
	Field stored;	/* under the file's names, and in the type to decode */
	Value constant; /* for all the rows, if it is not stored */
} ColumnOrigin;

/*
 * A format plans splits of single files, each with an external path and with its
 * statistics in Paimon's form.  Skipping, decoding, filtering and sharing the
 * splits between processes are then the same for every table.
 */
typedef struct TableFormat
{
	const char *name;

	/* Makes the scan's format_state. */
	void *(*begin)(const ScanRequest *request);

	/* Passes each file that may match to table_scan_plan_file(). */
	void (*plan)(const BranchScan *scan, SplitList *splits);

	/* An origin for each field of the row type. */
	const ColumnOrigin *(*find_columns)(const BranchScan *scan, const DataFile *file,
										InputFile *input, const DataType *row_type);

	/* Like file_reader_open(), and also drops the rows that no deletion vector stands for. */
	BatchReader *(*open_file)(BranchScan *scan, FileHandle *handle, const FileRequest *request);
} TableFormat;

/* For messages.  The version may be NULL. */
static inline const char *
format_name_of(const TableVersion *version)
{
	return version && version->format ? version->format->name : "Paimon";
}

/* Adds the file as a split, unless it is in another shard or cannot match. */
extern void table_scan_plan_file(const BranchScan *scan, SplitFile *file, SplitList *splits);

#endif /* PAIMON_TABLE_FORMAT_H */
