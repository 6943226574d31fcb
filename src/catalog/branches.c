/*
 * branches.c
 *	  Creating and dropping branches, and setting a history back or forward, on any catalog.
 */
#include "catalog/admin_ops.h"

#include "catalog/table_lock.h"

typedef struct HistoryChange
{
	const BranchOps *ops;
	const CatalogTable *table;
	const Rewind *rewind;
	const char *branch; /* NULL for a rollback */
	bool is_made;
} HistoryChange;

static const BranchOps *
begin_change(const CatalogTable *table)
{
	file_io_require_writable(table->catalog->io);
	return table->is_external ? &filesystem_branches : table->catalog->ops->admin->branches;
}

void
catalog_check_branch_name(const char *branch)
{
	catalog_check_object_name("branch", path_segment("branch", branch));
	catalog_check_new_name("branch", branch);
	if (!branch_normalize(branch))
		fail(FAIL_BAD_ARGUMENT, "branch name \"%s\" is reserved for the table itself", branch);
}

void
catalog_create_branch(const CatalogTable *table, const char *branch, const char *tag)
{
	const BranchOps *ops = begin_change(table);

	catalog_check_branch_name(branch);

	/* Other engines take a number for a snapshot's id. */
	if (branch[strspn(branch, "0123456789")] == '\0')
		fail(FAIL_BAD_ARGUMENT, "branch name \"%s\" must not be a number", branch);
	if (!ops->create(table, branch, tag))
		fail(FAIL_EXISTS, "branch \"%s\" of Paimon table \"%s.%s\" already exists", branch,
			 table->name.database, table->name.table);
}

bool
catalog_drop_branch(const CatalogTable *table, const char *branch, bool if_exists)
{
	const BranchOps *ops = begin_change(table);

	catalog_check_branch_name(branch);

	bool dropped = ops->drop(table, branch);

	if (!dropped && !if_exists)
		fail_no_branch((TableName){table->name.database, table->name.table, branch}, NULL);
	return dropped;
}

static void
change_locked(void *arg)
{
	HistoryChange *change = arg;

	if (change->branch)
		change->is_made = change->ops->fast_forward(change->table, change->rewind, change->branch);
	else
		change->ops->roll_back(change->table, change->rewind);
}

static bool
change_history(const CatalogTable *table, const Rewind *rewind, const char *branch)
{
	HistoryChange change = {begin_change(table), table, rewind, branch, false};

	catalog_run_locked((LockRequest){table->catalog, .name = table->name}, change_locked, &change);
	return change.is_made;
}

void
catalog_roll_back(const CatalogTable *table, const Rewind *rewind)
{
	change_history(table, rewind, NULL);
}

bool
catalog_fast_forward(const CatalogTable *table, const Rewind *rewind, const char *branch)
{
	return change_history(table, rewind, branch);
}
