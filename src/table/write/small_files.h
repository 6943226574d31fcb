/*
 * small_files.h
 *	  Merging the small files of a transaction that reads between its writes.
 */
#ifndef PAIMON_SMALL_FILES_H
#define PAIMON_SMALL_FILES_H

#include "table/write/pending_files.h"
#include "table/write/sequences.h"

/* Merges what is due.  Every file must be finished.  After an error they are all still sound. */
extern void small_files_merge(const WriteLayout *layout, PendingFiles *files, Sequences *sequences);

/* Removes the files that were merged.  A failure is only a warning. */
extern void small_files_remove_parts(const WriteLayout *layout, const PendingFiles *files);

#endif /* PAIMON_SMALL_FILES_H */
