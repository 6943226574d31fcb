/*
 * files.h
 *	  A file's bytes as an SQL value.
 */
#ifndef PAIMON_FILES_H
#define PAIMON_FILES_H

#include "io/file_io.h"

/*
 * The range, cut off at the end of the file.  One that is too long for a bytea
 * is FAIL_LIMIT, with the hint, before any of it is read.
 */
extern bytea *bytea_from_file(InputFile *file, int64 start, int64 length, const char *hint);

#endif /* PAIMON_FILES_H */
