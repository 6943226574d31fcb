/*
 * locked_rows.c
 *	  The rows that the current transaction has changed, or read FOR UPDATE or FOR SHARE.
 *
 * A table with locks is checked before anything is published.  One that the
 * transaction writes is checked again by each attempt to commit to it.
 */
#include "postgres.h"

#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "bridge/locked_rows.h"
#include "bridge/transaction.h"
#include "table/commit/conflicts.h"

typedef struct LockedTable
{
	const char *identity;		 /* by table_dir_identity() */
	const TableVersion *version; /* NULL unless it has locks */
	ReadSet *reads;
} LockedTable;

static List *tables = NIL; /* in TopTransactionContext */

static LockedTable *
find_table(const TableDir *dir)
{
	const char *identity = tables != NIL ? table_dir_identity(dir) : NULL;
	ListCell *cell;

	foreach (cell, tables)
	{
		LockedTable *table = lfirst(cell);

		if (string_equal(table->identity, identity))
			return table;
	}
	return NULL;
}

static void
check_tables(void)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		const LockedTable *table = lfirst(cell);

		if (table->version)
			require_unchanged_reads(version_reload(table->version), table->reads);
	}
}

static void
end_level(int level, bool committed)
{
	ListCell *cell;

	foreach (cell, tables)
		read_set_end_level(((LockedTable *) lfirst(cell))->reads, level, committed);
}

static void
end_transaction(void)
{
	tables = NIL;
}

static LockedTable *
open_table(const TableDir *dir)
{
	static const TransactionParticipant participant = {
		.check = check_tables,
		.end_level = end_level,
		.end = end_transaction,
	};
	LockedTable *table = find_table(dir);

	if (table)
		return table;

	Arena *caller = arena_switch(TopTransactionContext);

	table = mem_new(LockedTable);
	table->identity = table_dir_identity(dir);
	table->reads = read_set_create();
	transaction_join(&participant);
	tables = lappend(tables, table);
	arena_switch(caller);
	return table;
}

ReadSet *
locked_rows_of_changes(const TableDir *dir)
{
	return open_table(dir)->reads;
}

ReadSet *
locked_rows_open(const Source *source, const TableVersion *version, Oid userid)
{
	LockedTable *table = open_table(&version->table->dir);

	if (table->version)
		return table->reads;

	Arena *arena = arena_create("paimon locked rows");
	Arena *caller = arena_switch(arena);
	const TableVersion *lasting = source_reopen(source, userid);

	table->version = version == source->version ? lasting : lasting->other_branch;
	arena_set_parent(arena, TopTransactionContext);
	arena_switch(caller);
	return table->reads;
}

const ReadSet *
locked_rows_find(const TableDir *dir)
{
	const LockedTable *table = find_table(dir);

	return table ? table->reads : NULL;
}
