/*
 * pending_writes.h
 *	  How statements add to the current transaction's writes, and see them.
 */
#ifndef PAIMON_PENDING_WRITES_H
#define PAIMON_PENDING_WRITES_H

#include "access/attnum.h"

#include "bridge/source.h"
#include "table/write/removal/positional_change.h"

extern void pending_define_settings(void);

/*
 * For a statement that is about to write to a table that it has opened as that
 * user.  Raises if the table cannot be written, or not with these options.
 */
extern Statements *pending_statements(const Source *source, Oid userid, Oid relid);

/* The next three are for a statement that has called pending_statements(). */
extern PositionalChanges *pending_positional_changes(const Source *source);

/* Whether no statement that set it off, nor any that it has set off, writes to the table. */
extern bool pending_is_undisturbed(const Source *source, CommandId command);

/* The buckets are all that the statement sees of some partitions.  It must be undisturbed. */
extern void pending_drop_partitions(const Source *source, BucketList buckets, CommandId command);

/* Whether the transaction has begun to write to the table, even if it has rolled that back. */
extern bool pending_has_table(const TableDir *dir);

/* Adds to a latest version what the transaction did before the active snapshot was taken. */
extern void pending_add_visible_files(const Source *source);

/* A parallel worker cannot see the leader's writes, unless the leader plans its scan. */
extern void pending_forbid_in_worker(void);

#endif /* PAIMON_PENDING_WRITES_H */
