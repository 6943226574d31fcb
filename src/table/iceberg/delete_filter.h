/*
 * delete_filter.h
 *	  A data file's rows, less those that Iceberg's delete files remove.
 */
#ifndef PAIMON_DELETE_FILTER_H
#define PAIMON_DELETE_FILTER_H

#include "table/iceberg/delete_index.h"
#include "table/read/file_reader.h"

/* The equality deletes that a scan has loaded.  It starts zeroed, but for the arena. */
typedef struct LoadedGroups
{
	Arena *arena;
	EqualityGroup **items;
	int count;
} LoadedGroups;

/* Like file_reader_open(), which applies the deletion vector if there is one. */
extern BatchReader *delete_filter_open(BranchScan *scan, FileHandle *handle,
									   const FileRequest *request, FileDeletes deletes,
									   LoadedGroups *loaded);

#endif /* PAIMON_DELETE_FILTER_H */
