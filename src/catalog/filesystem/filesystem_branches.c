/*
 * filesystem_branches.c
 *	  Branches and rollbacks as changes to a table's metadata files.
 *
 * None of this is atomic.  The files change in such an order that the table is
 * one of its true versions after each step, and that a second run finishes the
 * work.  Manifests and data files are never touched.
 */
#include "catalog/admin_ops.h"

#include "base/memory.h"
#include "catalog/publish.h"

static const char *
id_name(int64_t id)
{
	return string_format("%" PRId64, id);
}

static TableDir
branch_dir(const CatalogTable *table, const char *branch)
{
	return (TableDir){table->dir.io, table->dir.root, branch};
}

static void
remove_file(const TableDir *dir, const char *kind, const char *name)
{
	Arena *caller = arena_switch(arena_create("paimon metadata removal"));

	/* A commit may take the name at once, so the request must not be repeated. */
	check_interrupts();
	file_delete_once(dir->io, table_dir_path(dir, kind, name));
	arena_delete(arena_switch(caller));
}

/* Readers go by a listing until the hint is written again. */
static void
remove_hint(const TableDir *dir, const char *kind, const char *hint)
{
	const char *sibling = table_dir_path(dir, kind, "1");

	file_delete(dir->io,
				string_format("%.*s/%s", (int) (strrchr(sibling, '/') - sibling), sibling, hint));
}

/* False if the file is there with other contents. */
static bool
store_once(const TableDir *dir, const char *kind, const char *name, Bytes contents)
{
	const char *path = table_dir_path(dir, kind, name);
	Bytes found;

	return file_store(dir->io, path, contents, WRITE_NEW) ||
		   (file_try_load(dir->io, path, &found) && bytes_equal(found, contents));
}

static Bytes
load_file(const TableDir *dir, const char *kind, const char *name)
{
	const char *path = table_dir_path(dir, kind, name);
	Bytes contents;

	if (!file_try_load(dir->io, path, &contents))
		fail_with(FAIL_CONFLICT, NULL, "Try again.", "file \"%s\" was removed meanwhile", path);
	return contents;
}

static bool
copy_file(const TableDir *from, const TableDir *to, const char *kind, const char *name)
{
	Arena *caller = arena_switch(arena_create("paimon metadata copy"));

	check_interrupts();

	bool is_copied = store_once(to, kind, name, load_file(from, kind, name));

	arena_delete(arena_switch(caller));
	return is_copied;
}

/* The contents of a snapshot's file, even if it was read from a tag. */
static Bytes
snapshot_contents(const TableSnapshot *snapshot)
{
	StringList keys = json_keys(snapshot->json);
	Json *json = json_new_object();

	for (int i = 0; i < keys.count; i++)
	{
		if (!string_equal(keys.items[i], "tagCreateTime") &&
			!string_equal(keys.items[i], "tagTimeRetained"))
			json_put(json, keys.items[i], json_member(snapshot->json, keys.items[i]));
	}
	return bytes_of_string(json_format_pretty(json));
}

/* Whether the branch has no files of that kind, but for the named one, which may be NULL. */
static bool
has_no_other(const TableDir *branch, const char *kind, const char *name)
{
	FileList files = table_dir_list(branch, kind);

	return files.count == 0 || (files.count == 1 && string_equal(files.items[0].name, name));
}

/*
 * A branch exists once it has a schema, and is whole once it has the oldest.  So
 * the schemas come last, newest first: it never shows without its rows or columns.
 */
static bool
filesystem_create_branch(const CatalogTable *table, const char *name, const char *tag)
{
	TableDir branch = branch_dir(table, name);
	const TableSnapshot *start =
		tag ? snapshot_from_json(json_parse(load_file(&table->dir, "tag", tag))) : NULL;
	int64_t newest = start ? start->schema_id : table->schema->id;
	IdList schemas = table_dir_list_ids(&table->dir, "schema");
	IdList present = table_dir_list_ids(&branch, "schema");

	require_intact(schemas.count > 0, "directory \"%s\" has no schema", table->dir.root);
	if (present.count > 0 && present.items[0] <= schemas.items[0])
		return false;
	catalog_require_atomic_commits(table);

	/* What is there must be the beginning of this very branch. */
	bool is_ours = (present.count == 0 || present.items[present.count - 1] == newest) &&
				   has_no_other(&branch, "tag", tag) &&
				   has_no_other(&branch, "snapshot", start ? id_name(start->id) : NULL);

	if (is_ours && start)
		is_ours = copy_file(&table->dir, &branch, "tag", tag) &&
				  store_once(&branch, "snapshot", id_name(start->id), snapshot_contents(start));
	for (int i = schemas.count - 1; is_ours && i >= 0; i--)
	{
		if (schemas.items[i] <= newest)
			is_ours = copy_file(&table->dir, &branch, "schema", id_name(schemas.items[i]));
	}
	if (!is_ours)
		fail_with(FAIL_EXISTS, "Its creation or removal may have been interrupted.",
				  "Remove it with paimon.drop_branch, or choose another name.",
				  "branch \"%s\" of Paimon table \"%s.%s\" already exists in part", name,
				  table->name.database, table->name.table);
	return true;
}

/* The reverse, so that the branch is gone before any of its snapshots is. */
static bool
filesystem_drop_branch(const CatalogTable *table, const char *name)
{
	TableDir branch = branch_dir(table, name);
	const char *root = table_dir_path(&table->dir, "branch", name);
	FileStatus status;

	if (!file_stat(branch.io, root, &status))
		return false;

	IdList schemas = table_dir_list_ids(&branch, "schema");

	for (int i = 0; i < schemas.count; i++)
		remove_file(&branch, "schema", id_name(schemas.items[i]));
	file_delete_tree(branch.io, root, (StringList){0});
	return true;
}

static void
discard_changelogs(const TableDir *dir, const Rewind *rewind)
{
	IdList ids = table_dir_list_ids(dir, "changelog");
	int64_t last_kept = rewind->earlier.count > 0 ? 0 : rewind->base->id;

	if (ids.count == 0 || ids.items[ids.count - 1] <= last_kept)
		return;
	remove_hint(dir, "changelog", "LATEST");
	remove_hint(dir, "changelog", "EARLIEST");
	for (int i = ids.count - 1; i >= 0 && ids.items[i] > last_kept; i--)
		remove_file(dir, "changelog", id_name(ids.items[i]));
}

/*
 * From both ends towards the base.  If the table lacks the base, that is put in
 * place before the last snapshot goes, so that the table is never empty.
 */
static bool
discard_snapshots(const TableDir *dir, const Rewind *rewind)
{
	const char *base = id_name(rewind->base->id);
	Bytes contents = snapshot_contents(rewind->base);
	int count = rewind->earlier.count + rewind->later.count;

	remove_hint(dir, "snapshot", "LATEST");
	if (!rewind->has_base)
		remove_hint(dir, "snapshot", "EARLIEST");
	for (int i = 0; i < count; i++)
	{
		int64_t id = i < rewind->earlier.count ? rewind->earlier.items[i]
											   : rewind->later.items[count - 1 - i];

		if (i == count - 1 && id == rewind->base->id)
			return file_store(dir->io, table_dir_path(dir, "snapshot", base), contents,
							  WRITE_REPLACE);
		if (i == count - 1 && !rewind->has_base && !store_once(dir, "snapshot", base, contents))
			return false;
		remove_file(dir, "snapshot", id_name(id));
	}
	return count > 0 || rewind->has_base || store_once(dir, "snapshot", base, contents);
}

/* Tags go first: left behind, they would name ids that later commits take. */
static bool
rewind_files(const CatalogTable *table, const Rewind *rewind)
{
	for (int i = 0; i < rewind->tags.count; i++)
		remove_file(&table->dir, "tag", rewind->tags.items[i]);
	discard_changelogs(&table->dir, rewind);
	return discard_snapshots(&table->dir, rewind);
}

static void
require_rewindable(const CatalogTable *table)
{
	filesystem_refuse_callbacks(table, "history");
	catalog_require_atomic_commits(table);
}

static void
filesystem_roll_back(const CatalogTable *table, const Rewind *rewind)
{
	require_rewindable(table);
	if (!rewind_files(table, rewind))
		fail_with(FAIL_CONFLICT, NULL, "Try again.", "snapshot %" PRId64 " was written meanwhile",
				  rewind->base->id);
}

/* Copies the branch's files of that kind with ids in (after, last], oldest first. */
static bool
copy_range(const TableDir *from, const TableDir *to, const char *kind, IdList ids, int64_t after,
		   int64_t last)
{
	for (int i = 0; i < ids.count; i++)
	{
		if (ids.items[i] > after && ids.items[i] <= last &&
			!copy_file(from, to, kind, id_name(ids.items[i])))
			return false;
	}
	return true;
}

static int64_t
newest_schema_id(const TableDir *dir)
{
	IdList ids = table_dir_list_ids(dir, "schema");

	return ids.count > 0 ? ids.items[ids.count - 1] : -1;
}

/* A schema is there before any snapshot that uses it, and stays until the last is gone. */
static bool
filesystem_fast_forward(const CatalogTable *table, const Rewind *rewind, const char *name)
{
	const TableDir *dir = &table->dir;
	TableDir branch = branch_dir(table, name);

	/* Listed in this order, each finds all that those before it refer to. */
	FileList tags = table_dir_list(&branch, "tag");
	IdList snapshots = table_dir_list_ids(&branch, "snapshot");
	IdList schemas = table_dir_list_ids(&branch, "schema");

	require_rewindable(table);
	if (!copy_range(&branch, dir, "schema", schemas, newest_schema_id(dir),
					rewind->base->schema_id) ||
		!rewind_files(table, rewind))
		return false;
	for (int i = rewind->schemas.count - 1; i >= 0; i--)
		remove_file(dir, "schema", id_name(rewind->schemas.items[i]));
	if (!copy_range(&branch, dir, "schema", schemas, newest_schema_id(dir), INT64_MAX) ||
		!copy_range(&branch, dir, "snapshot", snapshots, rewind->base->id, INT64_MAX))
		return false;

	/* A tag that the table has kept under one of these names is of the same snapshot. */
	for (int i = 0; i < tags.count; i++)
		copy_file(&branch, dir, "tag", tags.items[i].name);
	return true;
}

const BranchOps filesystem_branches = {
	.create = filesystem_create_branch,
	.drop = filesystem_drop_branch,
	.roll_back = filesystem_roll_back,
	.fast_forward = filesystem_fast_forward,
};
