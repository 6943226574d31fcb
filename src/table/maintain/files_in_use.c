/*
 * files_in_use.c
 *	  The names of the files that any version of any of a table's branches refers to.
 *
 * Names hold a UUID, so they tell files apart without their directories, whose
 * spelling depends on options and on the engine.
 *
 * Others commit and expire while we look.  A root that has gone may have passed
 * its files on to one that we have not listed, so then we look again.
 */
#include "table/maintain/files_in_use.h"

#include "base/error.h"
#include "base/progress.h"
#include "catalog/publish.h"
#include "io/uri.h"

#define MAX_PASSES 10

struct FilesInUse
{
	const TableVersion *version;
	FileWalk *walk;
	HashMap *names;
	HashMap *seen_roots; /* by root_identity() */
};

typedef struct RootWalk
{
	FilesInUse *used;
	const Root *root;
	RootKind kind; /* that it counts as */
	const TableSnapshot *snapshot;
} RootWalk;

static void
add_name(void *arg, const TableFile *file)
{
	FilesInUse *used = arg;

	*hash_map_slot(used->names, bytes_of_string(file->name)) = used;

	/* An external path need not end in the file's name. */
	if (file->external_path && strchr(file->external_path, '/'))
		*hash_map_slot(used->names, bytes_of_string(strrchr(file->external_path, '/') + 1)) = used;
}

FilesInUse *
files_in_use_create(const TableVersion *version, WalkMode mode)
{
	FilesInUse *used = mem_new(FilesInUse);

	*used = (FilesInUse){version, file_walk_create(version, mode, add_name, used),
						 hash_map_create(), hash_map_create()};
	return used;
}

bool
file_is_in_use(const FilesInUse *used, const char *name)
{
	return hash_map_get(used->names, bytes_of_string(name)) != NULL;
}

TableDir *
table_branches(const TableDir *dir, int *count)
{
	FileList listed = table_dir_list(dir, "branch");
	TableDir *branches = mem_new_array(TableDir, listed.count + 1);

	branches[0] = (TableDir){dir->io, dir->root, NULL};
	for (int i = 0; i < listed.count; i++)
		branches[i + 1] = (TableDir){dir->io, dir->root, listed.items[i].name};
	*count = listed.count + 1;
	return branches;
}

/* A name alone comes round again after a rollback, or when a tag is moved. */
static Bytes
root_identity(const Root *root)
{
	return bytes_of_string(string_format("%" PRId64 " %" PRId64 " %s", root->file.size,
										 root->file.modified_millis, root->file.uri));
}

static void
walk_root(void *arg)
{
	const RootWalk *step = arg;

	file_walk_add(step->used->walk, step->kind, step->root->dir, step->snapshot);
}

static NORETURN void
report_broken_root(const Root *root, const Failure *cause)
{
	const char *what = string_format("%s %s", root_kind_name(root->kind), root->file.name);
	const char *hint = "Remove it with paimon.expire_snapshots, or restore the file.";

	if (root->dir->branch)
	{
		what = string_format("%s of branch \"%s\"", what, root->dir->branch);
		hint = "Remove the branch with paimon.drop_branch, or restore the file.";
	}
	else if (root->kind == ROOT_TAG)
		hint = "Remove it with paimon.drop_tag, or restore the file.";
	fail_with(FAIL_MISSING_FILE, string_format("The cause was: %s.", cause->message), hint,
			  "cannot tell which files %s needs", what);
}

/* False if it has gone, or was replaced. */
static bool
add_root(RootWalk *step)
{
	Failure failure;

	if (!step->snapshot)
		return false;
	if (failure_catch(walk_root, step, &failure))
		return true;
	if (failure.kind != FAIL_MISSING_FILE)
	{
		ErrorScope scope;

		error_scope_enter(&scope, "Paimon metadata file", step->root->file.uri);
		failure_raise(&failure);
	}

	const TableSnapshot *now = root_read(step->root);

	if (now && string_equal(now->delta_list.name, step->snapshot->delta_list.name))
		report_broken_root(step->root, &failure);
	return false;
}

/* False if one of them has gone. */
static bool
add_roots(FilesInUse *used, RootList roots, RootKind kind)
{
	Arena *window = arena_create("paimon roots");
	Arena *caller = arena_switch(window);
	bool is_complete = true;

	for (int first = 0; first < roots.count; first += ROOT_WINDOW)
	{
		const TableSnapshot *snapshots[ROOT_WINDOW];
		int count = LESSER(roots.count - first, ROOT_WINDOW);

		progress_report("finding files in use", first, roots.count);
		roots_read(roots.items + first, count, snapshots);
		if (kind != ROOT_CHANGELOG)
			file_walk_prefetch(used->walk, snapshots, count);
		for (int i = 0; i < count; i++)
		{
			RootWalk step = {used, &roots.items[first + i], kind, snapshots[i]};

			if (!add_root(&step))
				is_complete = false;
			else if (kind == step.root->kind)
				*hash_map_slot(used->seen_roots, root_identity(step.root)) = used;
		}
		arena_reset(window);
	}
	arena_switch(caller);
	arena_delete(window);
	return is_complete;
}

void
files_in_use_add_changelogs(FilesInUse *used, RootList snapshots)
{
	/* If another has expired one, its changelog is found by the next collection. */
	add_roots(used, snapshots, ROOT_CHANGELOG);
}

/* A branch whose snapshots we cannot see would seem to need nothing. */
static void
require_visible_history(const FilesInUse *used, const TableDir *dir, RootList snapshots)
{
	const TableVersion *version = used->version;
	const char *directory = table_dir_directory(dir, "snapshot");
	int64_t last = snapshots.count > 0 ? snapshots.items[snapshots.count - 1].id : 0;
	FileStatus status;

	if (string_equal(dir->branch, version->table->dir.branch) && version->snapshot &&
		version->snapshot->id > last)
	{
		const TableSnapshot *latest = catalog_latest_snapshot(version->table);

		if (latest && latest->id > last && catalog_arbitrates(version->table))
			fail_with(FAIL_UNSUPPORTED, string_format("Its latest is not in \"%s\".", directory),
					  NULL, "cannot remove the files of a table whose catalog keeps its snapshots");
		fail(FAIL_CONFLICT, "the snapshots in \"%s\" were replaced meanwhile", directory);
	}
	if (last == 0 && file_stat(dir->io, uri_join(directory, "LATEST"), &status))
		fail_with(FAIL_MISSING_FILE, "It has a file LATEST.", NULL,
				  "directory \"%s\" has lost its snapshots", directory);
}

static bool
add_branch(FilesInUse *used, const TableDir *dir, const HashMap *ignored)
{
	bool is_complete = true;

	for (RootKind kind = 0; kind < ROOT_KINDS; kind++)
	{
		RootList listed = roots_list(dir, kind);
		RootList unseen = {listed.items, 0};

		if (kind == ROOT_SNAPSHOT)
			require_visible_history(used, dir, listed);
		for (int i = 0; i < listed.count; i++)
		{
			const Root *root = &listed.items[i];

			/* A tag may be moved within the second that a store's times count in. */
			if (!(ignored && hash_map_get(ignored, bytes_of_string(root->file.uri))) &&
				(kind == ROOT_TAG || !hash_map_get(used->seen_roots, root_identity(root))))
				unseen.items[unseen.count++] = *root;
		}
		is_complete &= add_roots(used, unseen, kind);
	}
	return is_complete;
}

/* Branches are made from the main one's tags, so they are listed after those. */
static bool
add_table(FilesInUse *used, const HashMap *ignored)
{
	const TableDir *dir = &used->version->table->dir;
	bool is_complete = add_branch(used, &(TableDir){dir->io, dir->root, NULL}, ignored);
	int count;
	const TableDir *branches = table_branches(dir, &count);

	for (int i = 1; i < count; i++)
		is_complete &= add_branch(used, &branches[i], ignored);
	return is_complete;
}

void
files_in_use_collect(FilesInUse *used, const HashMap *ignored)
{
	for (int pass = 0; pass < MAX_PASSES; pass++)
	{
		Arena *caller = arena_switch(arena_create("paimon files in use"));
		bool is_complete = add_table(used, ignored);

		arena_delete(arena_switch(caller));
		if (is_complete)
			return;
	}
	fail_with(FAIL_CONFLICT, NULL, "Try again.",
			  "the snapshots of \"%s\" expire faster than they can be read",
			  used->version->table->dir.root);
}
