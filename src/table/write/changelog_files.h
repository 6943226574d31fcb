/*
 * changelog_files.h
 *	  Joining the small changelog files of a transaction that reads between its writes.
 */
#ifndef PAIMON_CHANGELOG_FILES_H
#define PAIMON_CHANGELOG_FILES_H

#include "table/commit/manifests.h"
#include "table/write/pending_files.h"
#include "table/write/write_layout.h"

/*
 * The records to commit for the changelog files in the list, in the current arena.
 * Each bucket's are together, oldest first.  Adds the URIs of those that it has joined.
 */
extern DataFileList join_changelog_files(const WriteLayout *layout, PendingFileList files,
										 Leftovers *leftovers, StringList *replaced);

#endif /* PAIMON_CHANGELOG_FILES_H */
