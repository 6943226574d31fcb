/*
 * owned_table.h
 *	  Who may change a Paimon table's definition, or maintain it.
 */
#ifndef PAIMON_OWNED_TABLE_H
#define PAIMON_OWNED_TABLE_H

#include "storage/lockdefs.h"

#include "bridge/source.h"

typedef struct OwnedTable
{
	Oid relid;
	Source *source; /* the table as it is now, whatever the transaction has seen of it */
	bool allows_shared_writes;
} OwnedTable;

extern Oid relation_owner(Oid relid);

/* Whether the current user may alter and drop the relation. */
extern bool relation_is_owned(Oid relid);

/*
 * Locks the foreign table, and raises unless the current user may do that through it.
 * The action is for messages: "maintain a table".
 */
extern void require_table_owner(Oid relid, LOCKMODE lock, const char *action);

/* For maintenance.  It also raises if the transaction has written to the table. */
extern OwnedTable owned_table_open(Oid relid);

#endif /* PAIMON_OWNED_TABLE_H */
