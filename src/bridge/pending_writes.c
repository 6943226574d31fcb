/*
 * pending_writes.c
 *	  How statements add to the current transaction's writes, and see them.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "base/error.h"
#include "bridge/options.h"
#include "bridge/pending_tables.h"
#include "bridge/pending_writes.h"
#include "catalog/publish.h"
#include "table/commit/conflicts.h"
#include "table/write/removal/removal_check.h"

/* It is a setting because parallel workers inherit settings, and a rollback resets them. */
#define HAS_WRITES_SETTING "paimon_fdw.transaction_has_writes"

typedef struct Viewing
{
	PendingTable *table;
	TableVersion *version;
} Viewing;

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

bool
pending_has_table(const TableDir *dir)
{
	return pending_table_find(dir) != NULL;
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
	Arena *arena = arena_create("paimon table writes");
	Arena *caller = arena_switch(arena);
	PendingTable *table = mem_new(PendingTable);

	table->arena = arena;
	table->identity = table_dir_identity(&source->version->table->dir);
	table->serverid = source->name.serverid;
	table->userid = userid;
	table->layout = write_layout_of(source_reopen(source, userid));
	table->writer = table_writer_create(table->layout);
	table->changes.removals = table->removals = removals_create();
	table->statements = statements_create(table->layout, table->writer, table->removals);
	table_writer_guard_merges(table->writer, (MergeGuard){may_merge, table});
	table_writer_set_view_hook(table->writer, hide_removed_files, table);
	pending_tables_add(table);
	arena_switch(caller);
	return table;
}

/* All files are written with the first writer's credentials, so later ones need as much access. */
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
	PendingTable *table = pending_table_find(&version->table->dir);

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
							(size_t) maintenance_work_mem * 1024 / pending_tables_count());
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
	return &pending_table_find(&source->version->table->dir)->changes;
}

bool
pending_is_undisturbed(const Source *source, CommandId command)
{
	const PendingTable *table = pending_table_find(&source->version->table->dir);

	return table->last_command <= command && !statements_have_outer(table->statements, command);
}

void
pending_drop_partitions(const Source *source, BucketList buckets, CommandId command)
{
	PendingTable *table = pending_table_find(&source->version->table->dir);
	WriteStamp stamp = {command, GetCurrentTransactionNestLevel()};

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
		PendingTable *table = version->is_latest ? pending_table_find(&version->table->dir) : NULL;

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
