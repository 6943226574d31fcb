/*
 * temp_file.h
 *	  A temporary file, which counts against temp_file_limit.
 *
 * The server closes and removes it after an error. Otherwise the caller does.
 */
#ifndef PAIMON_TEMP_FILE_H
#define PAIMON_TEMP_FILE_H

#include "base/base.h"

typedef struct TempFile TempFile;

extern TempFile *temp_file_create(void);

/* One that outlasts errors and subtransactions.  It ends with the current arena, and only so. */
extern TempFile *temp_file_create_in_arena(void);

/* Returns the offset at which the bytes begin. */
extern int64_t temp_file_append(TempFile *file, Bytes bytes);
extern void temp_file_read(TempFile *file, int64_t offset, void *target, size_t length);
extern const char *temp_file_path(const TempFile *file);
extern void temp_file_close(TempFile *file);

#endif /* PAIMON_TEMP_FILE_H */
