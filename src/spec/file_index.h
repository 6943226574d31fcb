/*
 * file_index.h
 *	  The optional bloom filter and bitmap indexes of a data file.
 */
#ifndef PAIMON_FILE_INDEX_H
#define PAIMON_FILE_INDEX_H

#include "io/file_io.h"
#include "vector/predicate.h"

/*
 * False only if the index shows that no row can match.  The predicate's columns
 * are those of row_type, which has the names and types of the file's own schema.
 */
extern bool file_index_may_match(InputFile *file, const DataType *row_type,
								 const Predicate *predicate);

#endif /* PAIMON_FILE_INDEX_H */
