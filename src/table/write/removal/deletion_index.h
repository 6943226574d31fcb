/*
 * deletion_index.h
 *	  Changing a table's deletion vectors, by writing new index files.
 */
#ifndef PAIMON_DELETION_INDEX_H
#define PAIMON_DELETION_INDEX_H

#include "spec/roaring.h"
#include "table/commit/manifests.h"

typedef struct DeletionIndex DeletionIndex;

/* For changes to that version's vectors.  It lives in the arena that is current now. */
extern DeletionIndex *deletion_index_begin(const TableVersion *version);

/*
 * Adds those positions to the file's stored vector, if it has one.  At most once for
 * a file, which may be a new one.  Both arguments must last until the index is written.
 */
extern void deletion_index_add(DeletionIndex *index, const DataFile *file, const Roaring *rows);

/* Retires the vector of a file that is being removed, if it has one. */
extern void deletion_index_forget(DeletionIndex *index, const DataFile *file);

/* Writes the new index files.  The set gets them, and those that they replace. */
extern void deletion_index_write(DeletionIndex *index, ChangeSet *changes, Leftovers *leftovers);

#endif /* PAIMON_DELETION_INDEX_H */
