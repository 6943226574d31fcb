/*
 * file_reader.h
 *	  One data file's rows, as the table's columns.
 */
#ifndef PAIMON_FILE_READER_H
#define PAIMON_FILE_READER_H

#include "base/error.h"
#include "spec/deletion_vector.h"
#include "spec/row_kind.h"
#include "table/read/scan.h"

/* A file of a split, which may be opened ahead of its turn. */
typedef struct FileHandle
{
	const SplitFile *member;
	InputFile *input;		   /* NULL until then */
	InputFile *deletion_input; /* likewise */
	int spelling;			   /* of the input's partition directory */
} FileHandle;

typedef struct FileRequest
{
	const DataType *row_type;	/* by field id; may have system fields */
	const Predicate *predicate; /* over it; only matching rows are returned */
	const SkipCondition *skip;	/* over the scan's row type, with which this one starts; or NULL */
	bool drops_retractions;
	bool keeps_deleted; /* leaves the deletion vector to the caller */
	ByteRange portion;
	int batch_rows;
} FileRequest;

/* Starts fetching what opening will read.  False if the store is local, and needs no notice. */
extern bool file_handle_prefetch(const BranchScan *scan, FileHandle *handle);

/* NULL if none of the file's rows are deleted. */
extern const DeletionVector *file_handle_deletions(const BranchScan *scan, FileHandle *handle);

/* Positions are the file's own. */
extern BatchReader *file_reader_open(BranchScan *scan, FileHandle *handle,
									 const FileRequest *request);

/* The kind of a row, from a vector of _VALUE_KIND. */
static inline RowKind
row_kind_at(const Vector *kinds, int row)
{
	int32_t kind = vector_is_null(kinds, row) ? -1 : VECTOR_AT(int32_t, kinds, row);

	require_intact(kind >= ROW_INSERT && kind <= ROW_DELETE, "a record has no valid _VALUE_KIND");
	return kind;
}

#endif /* PAIMON_FILE_READER_H */
