/*
 * pending_tables.c
 *	  The Paimon tables that the current transaction has written to, until it ends.
 *
 * A table is a location and branch, whatever foreign tables name it.  Each has
 * one writer, whose files become one snapshot when the transaction commits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/lake_lock.h"
#include "bridge/locked_rows.h"
#include "bridge/pending_tables.h"
#include "bridge/transaction.h"
#include "table/write/data_file.h"

/* An abort cannot be cancelled, so it stops removing a table's files after this long. */
#define CLEANUP_MILLIS 500

typedef struct Discarded
{
	const PendingTable *table;
	PendingFileList files;
} Discarded;

static List *tables = NIL; /* in TopTransactionContext */

void
run_writable(void (*action)(void *), void *arg)
{
	bool was_read_only = XactReadOnly;

	XactReadOnly = false;
	PG_TRY();
	{
		action(arg);
	}
	PG_FINALLY();
	{
		XactReadOnly = was_read_only;
	}
	PG_END_TRY();
}

static bool
is_changed(const PendingTable *table)
{
	return !table_writer_is_empty(table->writer) || !removals_are_empty(table->removals);
}

static bool
has_work(void)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		if (is_changed(lfirst(cell)))
			return true;
	}
	return false;
}

static void
prepare_table(void *arg)
{
	PendingTable *table = arg;
	const TableDir *dir = &table->layout->version->table->dir;
	Arena *caller = arena_switch(table->arena);

	table->removal_commit = removal_commit_create(table->layout, table->removals);

	PendingFileList files =
		removal_commit_settle(table->removal_commit, table_writer_finish(table->writer));
	ChangeAmendment amendment = {removal_commit_amend, table->removal_commit};

	lake_lock_for_commit(dir);
	table->commit = table_commit_create(table->writer, files, locked_rows_find(dir), &amendment,
										table->allows_shared_writes);
	table_commit_prepare(table->commit);
	arena_switch(caller);
}

static void
prepare_tables(void)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		PendingTable *table = lfirst(cell);

		if (is_changed(table))
			run_writable(prepare_table, table);
	}
}

static void
publish_table(void *arg)
{
	PendingTable *table = arg;

	if (table_commit_publish(table->commit, !transaction_has_published()))
		transaction_note_published(
			string_format("Paimon table \"%s\"", version_label(table->layout->version)));
	table->is_published = true;
}

static void
publish_tables(void)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		PendingTable *table = lfirst(cell);

		if (table->commit)
			run_writable(publish_table, table);
	}
}

static void
follow_up_table(void *arg)
{
	const PendingTable *table = arg;

	table_commit_follow_up(table->commit, table->is_maintained);
}

static void
follow_up_tables(void)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		if (((const PendingTable *) lfirst(cell))->is_published)
			run_writable(follow_up_table, lfirst(cell));
	}
}

static void
delete_files(void *arg)
{
	const Discarded *discarded = arg;
	const PendingTable *table = discarded->table;
	StringList uris = table->commit ? table_commit_leftovers(table->commit) : (StringList){0};
	int64_t deadline = clock_millis() + CLEANUP_MILLIS;

	if (table->removal_commit)
		removal_commit_add_leftovers(table->removal_commit, &uris);
	for (int i = 0; i < discarded->files.count; i++)
		data_file_add_uris(table->layout, discarded->files.items[i]->file, &uris);
	file_delete_group_by(table->layout->version->table->dir.io, uris, deadline);
}

/* Never fails.  An exiting process removes nothing, since there any error would be fatal. */
static void
remove_files(const PendingTable *table, PendingFileList files)
{
	if ((files.count == 0 && !table->removal_commit) || proc_exit_inprogress)
		return;

	Discarded discarded = {table, files};
	Arena *caller = arena_switch(table->arena);
	uint32 holdoff = InterruptHoldoffCount;
	uint32 cancel_holdoff = QueryCancelHoldoffCount;

	PG_TRY();
	{
		run_writable(delete_files, &discarded);
	}
	PG_CATCH();
	{
		arena_switch(table->arena);

		const ErrorData *error = CopyErrorData();

		FlushErrorState();
		InterruptHoldoffCount = holdoff;
		QueryCancelHoldoffCount = cancel_holdoff;
		ereport(WARNING, errmsg("could not remove the files of discarded rows: %s", error->message),
				errdetail("No snapshot refers to them."));
	}
	PG_END_TRY();
	arena_switch(caller);
}

static void
end_level(int level, bool committed)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		PendingTable *table = lfirst(cell);

		positional_changes_end_level(&table->changes, level);
		removals_end_level(table->removals, level, committed);
		statements_end_level(table->statements, level, committed);
		if (committed)
			table_writer_release(table->writer, level);
		else
			remove_files(table, table_writer_roll_back(table->writer, level));
	}
}

static void
end_transaction(void)
{
	List *ending = tables;
	ListCell *cell;

	tables = NIL;
	foreach (cell, ending)
	{
		const PendingTable *table = lfirst(cell);
		CommitState state = table->commit ? table_commit_state(table->commit) : COMMIT_UNSENT;

		if (!table->commit || table_commit_has_failed(table->commit))
			remove_files(table, table_writer_roll_back(table->writer, 0));
		else if (state != COMMIT_REJECTED && !table->is_published)
			warn_with("Its system table $snapshots tells.",
					  "the changes to Paimon table \"%s\" may have been published",
					  version_label(table->layout->version));
	}
}

PendingTable *
pending_table_find(const TableDir *dir)
{
	const char *identity = tables != NIL ? table_dir_identity(dir) : NULL;
	ListCell *cell;

	foreach (cell, tables)
	{
		PendingTable *table = lfirst(cell);

		if (string_equal(table->identity, identity))
			return table;
	}
	return NULL;
}

int
pending_tables_count(void)
{
	return list_length(tables);
}

void
pending_tables_add(PendingTable *table)
{
	static const TransactionParticipant participant = {
		.has_work = has_work,
		.check = prepare_tables,
		.publish = publish_tables,
		.follow_up = follow_up_tables,
		.end_level = end_level,
		.end = end_transaction,
	};

	transaction_join(&participant);

	Arena *caller = arena_switch(TopTransactionContext);

	tables = lappend(tables, table);
	arena_set_parent(table->arena, TopTransactionContext);
	arena_switch(caller);
}
