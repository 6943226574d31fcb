/*
 * pending_tables.h
 *	  The Paimon tables that the current transaction has written to, until it ends.
 */
#ifndef PAIMON_PENDING_TABLES_H
#define PAIMON_PENDING_TABLES_H

#include "table/commit/commit.h"
#include "table/write/removal/positional_change.h"
#include "table/write/removal/removal_commit.h"

typedef struct PendingTable
{
	Arena *arena;
	const char *identity; /* by table_dir_identity() */
	Oid serverid;
	Oid userid;
	bool allows_shared_writes;
	bool is_maintained;
	const WriteLayout *layout;
	TableWriter *writer;
	Statements *statements;
	CommandId last_command; /* the latest that has begun to write */
	Removals *removals;
	PositionalChanges changes;

	/* NULL until the transaction commits. */
	RemovalCommit *removal_commit;
	TableCommit *commit;
	bool is_published;
} PendingTable;

/* Its changes are committed or discarded with the transaction, which takes over its arena. */
extern void pending_tables_add(PendingTable *table);

extern int pending_tables_count(void);

/* NULL if the transaction has not begun to write to it. */
extern PendingTable *pending_table_find(const TableDir *dir);

/* A transaction may turn read-only after it has written, and must still finish those writes. */
extern void run_writable(void (*action)(void *), void *arg);

#endif /* PAIMON_PENDING_TABLES_H */
