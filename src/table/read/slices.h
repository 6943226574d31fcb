/*
 * slices.h
 *	  Data evolution: rows whose columns are in different files.
 */
#ifndef PAIMON_SLICES_H
#define PAIMON_SLICES_H

#include "table/read/file_reader.h"

/* The id after that of the file's last row. */
extern int64_t slice_end(const DataFile *file);

/* The one file that gives the column for all of the split's rows, or NULL. */
extern const SplitFile *slices_whole_column(const TableVersion *version, const Split *split,
											const Field *field);

/* There is a handle for each of the split's files. */
extern BatchReader *slices_reader_open(BranchScan *scan, const Split *split, FileHandle *handles);

#endif /* PAIMON_SLICES_H */
