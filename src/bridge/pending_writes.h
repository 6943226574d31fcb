/*
 * pending_writes.h
 *	  The Paimon tables that the current transaction has written to.
 */
#ifndef PAIMON_PENDING_WRITES_H
#define PAIMON_PENDING_WRITES_H

#include "access/attnum.h"

#include "bridge/source.h"
#include "table/write/statements.h"

extern void pending_define_settings(void);

/*
 * For a statement that is about to write to a table that it has opened as that
 * user.  Raises if the table cannot be written, or not with these options.
 */
extern Statements *pending_statements(const Source *source, Oid userid, bool allows_shared_writes);

/* Whether the transaction has begun to write to the table, even if it has rolled that back. */
extern bool pending_has_table(const TableDir *dir);

/* Adds to a latest version what the transaction wrote before the active snapshot was taken. */
extern void pending_add_visible_files(const Source *source);

/* A parallel worker cannot see the leader's writes, unless the leader plans its scan. */
extern void pending_forbid_in_worker(void);

#endif /* PAIMON_PENDING_WRITES_H */
