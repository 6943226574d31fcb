/*
 * files_in_use.h
 *	  The names of the files that any version of any of a table's branches refers to.
 */
#ifndef PAIMON_FILES_IN_USE_H
#define PAIMON_FILES_IN_USE_H

#include "table/maintain/file_walk.h"

typedef struct FilesInUse FilesInUse;

/* It starts empty, and lives in the arena that is current now. */
extern FilesInUse *files_in_use_create(const TableVersion *version, WalkMode mode);

/*
 * Adds the files of every root that was not seen before, but for those whose URIs
 * are keys of the map, which may be NULL.  Raises if any of that cannot be read.
 */
extern void files_in_use_collect(FilesInUse *used, const HashMap *ignored);

/* Adds those of snapshots that are about to become long-lived changelogs. */
extern void files_in_use_add_changelogs(FilesInUse *used, RootList snapshots);

extern bool file_is_in_use(const FilesInUse *used, const char *name);

/* The main branch, and then each other that has a directory. */
extern TableDir *table_branches(const TableDir *dir, int *count);

#endif /* PAIMON_FILES_IN_USE_H */
