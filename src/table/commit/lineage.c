/*
 * lineage.c
 *	  Whether a snapshot file that was just created belongs to the table's history.
 *
 * Creating snapshot N + 1 succeeds whenever that name is free.  For a slow writer
 * it may be free because others took it and it has expired since, or because a
 * rollback has removed N.  Both remove N before they free N + 1 or finish, so a
 * writer that still finds N afterwards is safe.
 */
#include "table/commit/lineage.h"

#include "base/error.h"
#include "table/live_files.h"

bool
snapshot_is_same(const TableSnapshot *a, const TableSnapshot *b)
{
	return a && b && a->id == b->id && a->time_millis == b->time_millis &&
		   string_equal(a->base_list.name, b->base_list.name) &&
		   string_equal(a->delta_list.name, b->delta_list.name);
}

static NORETURN void
fail_expired(const TableSnapshot *snapshot)
{
	fail(FAIL_MISSING_FILE, "the snapshots around %" PRId64 " have already expired", snapshot->id);
}

/* Whether the next snapshot starts from the files that this one added. */
static bool
is_parent(const TableVersion *version, const TableSnapshot *snapshot, const TableSnapshot *next)
{
	BucketList added = version_added_files(version, &snapshot->delta_list, 1);
	BucketList inherited = version_added_files(version, &next->base_list, 1);
	const DataFile *witness = NULL;

	for (int i = 0; !witness && i < added.count; i++)
		witness = added.items[i]->nfiles > 0 ? added.items[i]->files[0] : NULL;
	if (!witness)
		fail_expired(snapshot);
	for (int i = 0; i < inherited.count; i++)
	{
		for (int j = 0; j < inherited.items[i]->nfiles; j++)
		{
			const DataFile *file = inherited.items[i]->files[j];

			if (string_equal(file->name, witness->name) && file->level == witness->level)
				return true;
		}
	}
	return false;
}

/* For a snapshot whose predecessor is missing or, with was_replaced, another commit. */
static bool
is_in_history(const TableVersion *base, const TableSnapshot *snapshot, bool was_replaced)
{
	const TableDir *dir = &base->table->dir;
	IdList ids = table_dir_list_ids(dir, "snapshot");
	const TableSnapshot *next = table_dir_snapshot(dir, snapshot->id + 1);

	if (next)
		return is_parent(base, snapshot, next);
	if (ids.count == 0 || !snapshot_is_same(table_dir_snapshot(dir, snapshot->id), snapshot))
		fail_expired(snapshot);

	/* Snapshots expire oldest first.  So unless it is the only one, it lies across a gap. */
	return !was_replaced && ids.count == 1;
}

bool
lineage_confirm(const TableVersion *base, const TableSnapshot *snapshot)
{
	const TableDir *dir = &base->table->dir;
	const TableSnapshot *previous =
		base->snapshot ? table_dir_snapshot(dir, base->snapshot->id) : NULL;

	if (snapshot_is_same(previous, base->snapshot) ||
		is_in_history(base, snapshot, previous != NULL))
		return true;
	file_delete_once(dir->io,
					 table_dir_path(dir, "snapshot", string_format("%" PRId64, snapshot->id)));
	return false;
}
