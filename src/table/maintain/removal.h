/*
 * removal.h
 *	  Files that are to be removed, which are looked for first so that a dry run is exact.
 */
#ifndef PAIMON_REMOVAL_H
#define PAIMON_REMOVAL_H

#include "table/version.h"

/* Those of the URIs that are files now, in their order. */
extern FileList files_that_exist(FileIO *io, StringList uris);

/* In any order, and side by side where the store can. */
extern void files_remove(FileIO *io, FileList files);

#endif /* PAIMON_REMOVAL_H */
