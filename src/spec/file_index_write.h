/*
 * file_index_write.h
 *	  Building the bloom filter and bitmap indexes that a table's options ask for.
 */
#ifndef PAIMON_FILE_INDEX_WRITE_H
#define PAIMON_FILE_INDEX_WRITE_H

#include "base/properties.h"
#include "vector/batch.h"

/* FAIL_BAD_ARGUMENT for "file-index.*" options that Java would refuse. */
extern void file_index_check_options(const Properties *options, const DataType *row_type);

/* A finished data file. */
typedef struct IndexedFile
{
	int64_t row_count;

	/* All its rows, in order, with the fields of that row type. */
	BatchReader *(*read)(const void *arg, const DataType *columns);
	const void *arg;
} IndexedFile;

/*
 * Empty if there is nothing to index.  Readers do without an index that is
 * missing, so other kinds of index, and those that grow too large, are left out.
 */
extern Bytes file_index_build(const Properties *options, const DataType *row_type,
							  IndexedFile file);

#endif /* PAIMON_FILE_INDEX_WRITE_H */
