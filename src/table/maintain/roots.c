/*
 * roots.c
 *	  The files from which all others are reached: snapshots, long-lived changelogs and tags.
 */
#include "table/maintain/roots.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "io/uri.h"

#define MAX_PREFETCHED_ROOT MIB

typedef struct WholeRead
{
	InputFile *file;
	Bytes contents;
} WholeRead;

const char *
root_kind_name(RootKind kind)
{
	static const char *const names[] = {
		[ROOT_SNAPSHOT] = "snapshot", [ROOT_CHANGELOG] = "changelog", [ROOT_TAG] = "tag"};

	return names[kind];
}

bool
table_dir_is_remote(const TableDir *dir)
{
	return !file_is_local(dir->root);
}

static int
compare_ids(const void *a, const void *b, void *arg)
{
	return THREE_WAY(((const Root *) a)->id, ((const Root *) b)->id);
}

RootList
roots_list(const TableDir *dir, RootKind kind)
{
	FileList files = table_dir_list(dir, root_kind_name(kind));
	RootList roots = {mem_new_array(Root, files.count), 0};

	for (int i = 0; i < files.count; i++)
	{
		Root root = {kind, dir, files.items[i], 0};

		if (kind == ROOT_TAG || text_parse_integer(root.file.name, &root.id))
			roots.items[roots.count++] = root;
	}
	sort_stably(roots.items, roots.count, sizeof(Root), compare_ids, NULL);
	return roots;
}

static const TableSnapshot *
parse_root(const Root *root, Bytes contents)
{
	ErrorScope scope;

	error_scope_enter(&scope, "Paimon metadata file", root->file.uri);

	const TableSnapshot *snapshot = snapshot_from_json(json_parse(contents));

	error_scope_leave(&scope);
	require_intact(root->kind == ROOT_TAG || snapshot->id == root->id,
				   "file \"%s\" holds snapshot %" PRId64, root->file.uri, snapshot->id);
	return snapshot;
}

const TableSnapshot *
root_read(const Root *root)
{
	Bytes contents;

	return file_try_load(root->dir->io, root->file.uri, &contents) ? parse_root(root, contents)
																   : NULL;
}

static void
read_whole(void *arg)
{
	WholeRead *read = arg;

	read->contents = file_read(read->file, 0, read->file->size);
}

/* The file may have gone, or have another size than it was listed with. */
static const TableSnapshot *
read_prefetched(const Root *root, InputFile *file)
{
	WholeRead read = {.file = file};
	Failure failure;

	if (failure_catch(read_whole, &read, &failure))
		return parse_root(root, read.contents);
	if (failure.kind != FAIL_MISSING_FILE && failure.kind != FAIL_DAMAGED)
		failure_raise(&failure);
	return root_read(root);
}

void
roots_read(const Root *roots, int count, const TableSnapshot **snapshots)
{
	InputFile *files[ROOT_WINDOW] = {0};

	for (int i = 0; count > 1 && table_dir_is_remote(roots->dir) && i < count; i++)
	{
		const FileStatus *listed = &roots[i].file;

		if (listed->size == 0 || listed->size > MAX_PREFETCHED_ROOT)
			continue;
		files[i] = file_open(roots[i].dir->io, listed->uri, listed->size);
		file_prefetch(files[i], &(ByteRange){0, listed->size}, 1);
	}
	for (int i = 0; i < count; i++)
	{
		check_interrupts();
		snapshots[i] = files[i] ? read_prefetched(&roots[i], files[i]) : root_read(&roots[i]);
	}
}
