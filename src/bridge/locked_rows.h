/*
 * locked_rows.h
 *	  The rows that the current transaction has changed, or read FOR UPDATE or FOR SHARE.
 *
 * Paimon has no locks.  Instead, a transaction that has written anything cannot
 * commit once another has changed one of those rows.
 */
#ifndef PAIMON_LOCKED_ROWS_H
#define PAIMON_LOCKED_ROWS_H

#include "bridge/source.h"
#include "table/commit/read_set.h"

/* The transaction's set for a table, to which the keys of rows that it changes are added. */
extern ReadSet *locked_rows_of_changes(const TableDir *dir);

/* The same set, for locks in a version of a source that was opened as that user. */
extern ReadSet *locked_rows_open(const Source *source, const TableVersion *version, Oid userid);

/* NULL if the table has none. */
extern const ReadSet *locked_rows_find(const TableDir *dir);

#endif /* PAIMON_LOCKED_ROWS_H */
