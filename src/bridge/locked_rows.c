/*
 * locked_rows.c
 *	  What the current transaction has read FOR UPDATE or FOR SHARE.
 *
 * Every such table is checked before anything is published.  One that the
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
	const TableVersion *version;
	ReadSet *reads;
} LockedTable;

static List *tables = NIL; /* in TopTransactionContext */

static LockedTable *
find_table(const TableDir *dir)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		LockedTable *table = lfirst(cell);

		if (table_dir_equal(dir, &table->version->table->dir))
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

		if (table->reads->count > 0)
			require_unchanged_buckets(version_reload(table->version), table->reads);
	}
}

static void
end_transaction(void)
{
	tables = NIL;
}

ReadSet *
locked_rows_open(const Source *source, const TableVersion *version, Oid userid)
{
	static const TransactionParticipant participant = {
		.check = check_tables,
		.end = end_transaction,
	};
	LockedTable *table = find_table(&version->table->dir);

	if (table)
		return table->reads;

	Arena *arena = arena_create("paimon locked rows");
	Arena *caller = arena_switch(arena);
	const TableVersion *lasting = source_reopen(source, userid);

	table = mem_new(LockedTable);
	table->version = version == source->version ? lasting : lasting->other_branch;
	table->reads = read_set_create();
	transaction_join(&participant);
	arena_switch(TopTransactionContext);
	tables = lappend(tables, table);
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
