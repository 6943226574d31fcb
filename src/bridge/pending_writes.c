/*
 * pending_writes.c
 *	  The Paimon tables that the current transaction has written to.
 *
 * A table is a location and branch, whatever foreign tables name it.  Each has
 * one writer, whose files become one snapshot when the transaction commits.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/lake_lock.h"
#include "bridge/locked_rows.h"
#include "bridge/options.h"
#include "bridge/pending_writes.h"
#include "bridge/transaction.h"
#include "catalog/publish.h"
#include "table/commit/commit.h"
#include "table/commit/conflicts.h"
#include "table/write/data_file.h"
#include "table/write/removal/removal_check.h"
#include "table/write/removal/removal_commit.h"

/* A setting, because those are what parallel workers inherit, and are rolled back. */
#define HAS_WRITES_SETTING "paimon_fdw.transaction_has_writes"

/* An abort cannot be cancelled, so it stops removing a table's files after this long. */
#define CLEANUP_MILLIS 500

typedef struct PendingTable
{
	Arena *arena;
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

typedef struct Removal
{
	const PendingTable *table;
	PendingFileList files;
} Removal;

typedef struct Viewing
{
	PendingTable *table;
	TableVersion *version;
} Viewing;

static List *tables = NIL; /* in TopTransactionContext */
static bool has_writes = false;

void
pending_define_settings(void)
{
	DefineCustomBoolVariable(
		HAS_WRITES_SETTING, "Tells parallel workers that the transaction has written to Paimon.",
		NULL, &has_writes, false, PGC_SUSET,
		GUC_NO_SHOW_ALL | GUC_NO_RESET_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL, NULL,
		NULL);
}

/* A transaction may turn read-only after it has written, and must still finish those writes. */
static void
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
	const PendingTable *table = arg;

	table_commit_publish(table->commit, !transaction_has_published());
}

static void
publish_tables(void)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		PendingTable *table = lfirst(cell);

		if (!table->commit)
			continue;
		run_writable(publish_table, table);
		table->is_published = true;
		transaction_note_published(
			string_format("Paimon table \"%s\"", version_label(table->layout->version)));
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
	const Removal *removal = arg;
	const PendingTable *table = removal->table;
	StringList leftovers = table->commit ? table_commit_leftovers(table->commit) : (StringList){0};
	StringList uris = {0};
	int64_t deadline = clock_millis() + CLEANUP_MILLIS;

	for (int i = 0; i < leftovers.count; i++)
		string_list_add(&uris, leftovers.items[i]);
	if (table->removal_commit)
		removal_commit_add_leftovers(table->removal_commit, &uris);
	for (int i = 0; i < removal->files.count; i++)
		data_file_add_uris(table->layout, removal->files.items[i]->file, &uris);
	for (int done = 0; done < uris.count; done += DELETIONS_AT_ONCE)
	{
		if (done > 0 && clock_millis() > deadline)
			fail(FAIL_UNREACHABLE, "there was no time for the last %d", uris.count - done);

		Arena *caller = arena_switch(arena_create("paimon file removal"));

		file_delete_group(table->layout->version->table->dir.io, uris.items + done,
						  LESSER(uris.count - done, DELETIONS_AT_ONCE));
		arena_delete(arena_switch(caller));
	}
}

/* Never fails.  An exiting process removes nothing, since there any error would be fatal. */
static void
remove_files(const PendingTable *table, PendingFileList files)
{
	if ((files.count == 0 && !table->removal_commit) || proc_exit_inprogress)
		return;

	Removal removal = {table, files};
	Arena *caller = arena_switch(table->arena);
	uint32 holdoff = InterruptHoldoffCount;
	uint32 cancel_holdoff = QueryCancelHoldoffCount;

	PG_TRY();
	{
		run_writable(delete_files, &removal);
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

static PendingTable *
find_table(const TableDir *dir)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		PendingTable *table = lfirst(cell);

		if (table_dir_equal(dir, &table->layout->version->table->dir))
			return table;
	}
	return NULL;
}

bool
pending_has_table(const TableDir *dir)
{
	return find_table(dir) != NULL;
}

/* Merging moves rows, whose addresses a running statement may yet use. */
static bool
may_merge(const void *arg, const PendingFile *pending)
{
	const PendingTable *table = arg;
	const AddressedFile *known = removals_find_file(table->removals, pending->file);

	return !positional_changes_may_see(&table->changes, pending->stamp.command) &&
		   !(known && known->newest);
}

static void
hide_removed_files(void *arg, TableVersion *view)
{
	view->removed = removals_seen_in(((PendingTable *) arg)->removals, view, InvalidCommandId);
}

/* The table is opened anew, since it and its credentials must outlast the statement. */
static PendingTable *
add_table(const Source *source, Oid userid)
{
	static const TransactionParticipant participant = {
		.has_work = has_work,
		.check = prepare_tables,
		.publish = publish_tables,
		.follow_up = follow_up_tables,
		.end_level = end_level,
		.end = end_transaction,
	};
	Arena *arena = arena_create("paimon table writes");
	Arena *caller = arena_switch(arena);
	PendingTable *table = mem_new(PendingTable);

	table->arena = arena;
	table->serverid = source->name.serverid;
	table->userid = userid;
	table->layout = write_layout_of(source_reopen(source, userid));
	table->writer = table_writer_create(table->layout);
	table->statements = statements_create(table->layout, table->writer);
	table->changes.removals = table->removals = removals_create();
	table_writer_guard_merges(table->writer, (MergeGuard){may_merge, table});
	table_writer_set_view_hook(table->writer, hide_removed_files, table);
	transaction_join(&participant);
	arena_switch(TopTransactionContext);
	tables = lappend(tables, table);
	arena_set_parent(arena, TopTransactionContext);
	arena_switch(caller);
	return table;
}

/* Rows go out with the first writer's credentials, so a later writer's must be as good. */
static void
require_equal_access(const PendingTable *table, const Source *source, Oid userid)
{
	const CatalogTable *first = table->layout->version->table;
	const CatalogTable *later = source->version->table;

	if ((table->serverid == source->name.serverid && table->userid == userid) ||
		catalog_shares_credentials(first, later))
		return;
	if (catalog_arbitrates(first) || catalog_arbitrates(later))
		fail(
			FAIL_UNSUPPORTED,
			"cannot write to Paimon table \"%s\" through two servers or user mappings in one transaction",
			source_label(&source->name));
	catalog_probe_store(later);
}

static CommandId
active_command(void)
{
	return ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : InvalidCommandId;
}

Statements *
pending_statements(const Source *source, Oid userid, Oid relid)
{
	bool allows_shared_writes = table_option_is_on(relid, "shared_writes");
	const TableVersion *version = source->version;
	PendingTable *table = find_table(&version->table->dir);

	if (IsolationIsSerializable())
		fail_with(FAIL_UNSUPPORTED, NULL, "Use REPEATABLE READ.",
				  "cannot write to a Paimon table in a SERIALIZABLE transaction");
	file_io_require_writable(version->table->dir.io);
	if (table)
		require_equal_access(table, source, userid);
	else
		table = add_table(source, userid);
	if (version->schema->id != table->layout->version->schema->id ||
		version->schema->time_millis != table->layout->version->schema->time_millis)
		fail_with(FAIL_CONFLICT, NULL, "Retry the transaction.",
				  "Paimon table \"%s\" was altered while this transaction wrote to it",
				  source_label(&source->name));
	require_no_other_writer(version, allows_shared_writes);
	table->allows_shared_writes |= allows_shared_writes;
	table->is_maintained |= table_option_is_on(relid, "auto_maintenance");
	table_writer_set_budget(table->writer,
							(size_t) maintenance_work_mem * 1024 / Max(list_length(tables), 1));
	if (!has_writes)
		set_config_option(HAS_WRITES_SETTING, "on", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
	table->last_command = Max(table->last_command, active_command());
	positional_changes_flush(&table->changes);

	/* Even an INSERT may look up keys, and must not find those of a dropped partition. */
	if (table->layout->is_keyed)
		unconstify(TableVersion *, version)->removed =
			removals_seen_in(table->removals, version, active_command());
	return table->statements;
}

PositionalChanges *
pending_positional_changes(const Source *source)
{
	return &find_table(&source->version->table->dir)->changes;
}

bool
pending_is_undisturbed(const Source *source, CommandId command)
{
	const PendingTable *table = find_table(&source->version->table->dir);

	return table->last_command <= command && !statements_have_outer(table->statements, command);
}

void
pending_drop_partitions(const Source *source, BucketList buckets, CommandId command)
{
	PendingTable *table = find_table(&source->version->table->dir);
	WriteStamp stamp = {command, GetCurrentTransactionNestLevel(), read_point_of(source->version)};

	removals_drop_partitions(table->removals, source->version, buckets,
							 table_writer_visible_files(table->writer, command), stamp);
}

static void
list_visible_files(void *arg)
{
	Viewing *viewing = arg;
	PendingTable *table = viewing->table;
	TableVersion *version = viewing->version;
	CommandId command = active_command();

	positional_changes_flush(&table->changes);
	statements_flush(table->statements, command);
	version->removed = removals_seen_in(table->removals, version, command);
	version->pending =
		version_remaining_files(version, table_writer_visible_files(table->writer, command));
	version->pending = table_writer_place(table->writer, version);
}

void
pending_add_visible_files(const Source *source)
{
	for (const TableVersion *version = source->version; version; version = version->other_branch)
	{
		PendingTable *table = version->is_latest ? find_table(&version->table->dir) : NULL;

		if (!table || source->name.listing)
			continue;

		Viewing viewing = {table, unconstify(TableVersion *, version)};

		run_writable(list_visible_files, &viewing);
	}
}

void
pending_forbid_in_worker(void)
{
	if (has_writes && IsParallelWorker())
		fail_with(
			FAIL_UNSUPPORTED, NULL, "Mark the function PARALLEL RESTRICTED.",
			"cannot read a Paimon table from a function in a parallel worker after writing to one");
}
