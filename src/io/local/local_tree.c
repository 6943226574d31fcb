/*
 * local_tree.c
 *	  Reading a local directory, and removing one with all that is in it.
 *
 * Each step of a removal is taken relative to an open directory and refuses symbolic links,
 * so not even one that appears meanwhile can lead outside.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "io/store.h"

static void
close_directory(void *arg)
{
	DIR **stream = arg;

	if (*stream)
		closedir(*stream);
}

bool
local_read_directory(const Location *location, const char *action, int parent, const char *name,
					 LocalDirectory *directory)
{
	DIR **stream = mem_new(DIR *);
	const struct dirent *entry;

	arena_on_release(close_directory, stream);

	int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (descriptor < 0 && (errno == ENOTDIR || errno == ELOOP || errno == ENOENT))
		return false;
	if (descriptor >= 0 && (*stream = fdopendir(descriptor)) == NULL)
		close(descriptor);
	if (*stream == NULL)
		local_fail(action, location);

	*directory = (LocalDirectory){.descriptor = descriptor};
	while (errno = 0, (entry = readdir(*stream)) != NULL)
	{
		check_interrupts();
		if (!string_equal(entry->d_name, ".") && !string_equal(entry->d_name, ".."))
			string_list_add(&directory->names, string_copy(entry->d_name));
	}
	if (errno != 0)
		local_fail(action, location);
	return true;
}

static void
remove_entry(const Location *tree, int parent, const char *name, StringList spared, int depth)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw directory removal"));
	LocalDirectory directory = {0};
	bool is_directory = local_read_directory(tree, "remove directory", parent, name, &directory);
	bool stays = is_directory && spared.count > 0;

	check_interrupts();
	if (is_directory && depth > MAX_TREE_DEPTH)
		fail(FAIL_LIMIT, "directory \"%s\" is more than %d levels deep", tree->text,
			 MAX_TREE_DEPTH);
	for (int i = 0; i < directory.names.count; i++)
	{
		const char *child = directory.names.items[i];

		if (string_list_find(spared, child) < 0)
			remove_entry(tree, directory.descriptor, child, (StringList){0}, depth + 1);
	}
	if (!stays && unlinkat(parent, name, is_directory ? AT_REMOVEDIR : 0) != 0 && errno != ENOENT)
		local_fail("remove directory", tree);
	arena_delete(arena_switch(outer));
}

void
local_remove_tree(const Location *location, StringList spared)
{
	io_counters.requests++;
	remove_entry(location, AT_FDCWD, location->uri.path, spared, 0);
}
