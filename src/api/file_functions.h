/*
 * file_functions.h
 *	  A file's bytes as an SQL value.
 */
#ifndef PAIMON_FILE_FUNCTIONS_H
#define PAIMON_FILE_FUNCTIONS_H

#include "io/file_io.h"

/*
 * The range, cut off at the end of the file.  One that is too long for a bytea
 * is FAIL_LIMIT, with the hint, before any of it is read.
 */
extern bytea *bytea_from_file(InputFile *file, int64 start, int64 length, const char *hint);

#endif /* PAIMON_FILE_FUNCTIONS_H */
