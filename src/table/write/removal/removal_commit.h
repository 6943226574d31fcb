/*
 * removal_commit.h
 *	  Turning a transaction's removals into changes of files.
 */
#ifndef PAIMON_REMOVAL_COMMIT_H
#define PAIMON_REMOVAL_COMMIT_H

#include "table/commit/manifests.h"
#include "table/write/removal/removals.h"
#include "table/write/write_layout.h"

typedef struct RemovalCommit RemovalCommit;

/* It lives in the arena that is current now. */
extern RemovalCommit *removal_commit_create(const WriteLayout *layout, Removals *removals);

/* The transaction's own files, without the rows that it removed again. */
extern PendingFileList removal_commit_settle(RemovalCommit *commit, PendingFileList files);

/* For a ChangeAmendment whose argument is the RemovalCommit: adds what goes from that version. */
extern void removal_commit_amend(void *arg, const TableVersion *latest, ChangeSet *changes,
								 Leftovers *data_files, Leftovers *index_files);

/* Adds the URIs of the files that removal_commit_settle() has written. */
extern void removal_commit_add_leftovers(const RemovalCommit *commit, StringList *uris);

#endif /* PAIMON_REMOVAL_COMMIT_H */
