/*
 * delete_index.h
 *	  Which of an Iceberg snapshot's delete files apply to a data file.
 */
#ifndef PAIMON_DELETE_INDEX_H
#define PAIMON_DELETE_INDEX_H

#include "compute/key_table.h"
#include "table/iceberg/iceberg_files.h"

/* The equality delete files of one partition, or of the whole table, that have the same columns. */
typedef struct EqualityGroup
{
	LiveEntryList files;
	int64_t last_sequence;
	const void *partition; /* the same for all groups of one; NULL for the whole table's */

	/* For delete_filter.c.  The keys are NULL until they are loaded. */
	bool is_too_large; /* to be loaded whole */
	Arena *arena;
	KeyTable *keys;
	int64_t *sequences; /* for each key, of its last deletion */
} EqualityGroup;

typedef struct FileDeletes
{
	const LiveEntry *vector; /* may be NULL; it replaces all position delete files */
	LiveEntryList positions;
	EqualityGroup **groups;
	int ngroups;
} FileDeletes;

typedef struct DeleteIndex DeleteIndex;

/* NULL if no delete file bears on the request. */
extern DeleteIndex *delete_index_load(const ScanRequest *request);

/* Of a file from iceberg_data_file().  Planning needs to know of just one position delete file. */
extern FileDeletes delete_index_find(const DeleteIndex *index, const DataFile *file,
									 int most_positions);

/* The columns of a position delete file. */
#define FIELD_ID_DELETED_PATH (INT32_MAX - 101)
#define FIELD_ID_DELETED_POSITION (INT32_MAX - 102)

#endif /* PAIMON_DELETE_INDEX_H */
