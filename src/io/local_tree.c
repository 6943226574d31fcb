/*
 * local_tree.c
 *	  Removing a local directory with all that is in it.
 *
 * Each step is taken relative to an open directory and refuses symbolic links,
 * so not even one that appears meanwhile can lead outside.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "io/store.h"

static void remove_entry(const Location *tree, int parent, const char *name, StringList spared,
						 int depth);

static void
close_directory(void *arg)
{
	DIR **directory = arg;

	if (*directory)
		closedir(*directory);
}

/* NULL if the entry is anything but a directory.  The current arena closes it. */
static DIR *
open_directory(const Location *tree, int parent, const char *name)
{
	DIR **directory = mem_new(DIR *);

	arena_on_release(close_directory, directory);

	int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (descriptor < 0 && (errno == ENOTDIR || errno == ELOOP || errno == ENOENT))
		return NULL;
	if (descriptor >= 0 && (*directory = fdopendir(descriptor)) == NULL)
		close(descriptor);
	if (*directory == NULL)
		local_fail("remove directory", tree);
	return *directory;
}

static void
remove_contents(const Location *tree, DIR *directory, StringList spared, int depth)
{
	StringList names = {0};
	const struct dirent *entry;

	if (depth > MAX_TREE_DEPTH)
		fail(FAIL_LIMIT, "directory \"%s\" is more than %d levels deep", tree->text,
			 MAX_TREE_DEPTH);

	/* Some file systems skip entries if others are removed while they are listed. */
	while (errno = 0, (entry = readdir(directory)) != NULL)
	{
		const char *name = entry->d_name;

		check_interrupts();
		if (!string_equal(name, ".") && !string_equal(name, "..") &&
			string_list_find(spared, name) < 0)
			string_list_add(&names, string_copy(name));
	}
	if (errno != 0)
		local_fail("remove directory", tree);
	for (int i = 0; i < names.count; i++)
		remove_entry(tree, dirfd(directory), names.items[i], (StringList){0}, depth + 1);
}

static void
remove_entry(const Location *tree, int parent, const char *name, StringList spared, int depth)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw directory removal"));
	DIR *directory = open_directory(tree, parent, name);
	bool stays = directory && spared.count > 0;

	check_interrupts();
	if (directory)
		remove_contents(tree, directory, spared, depth);
	if (!stays && unlinkat(parent, name, directory ? AT_REMOVEDIR : 0) != 0 && errno != ENOENT)
		local_fail("remove directory", tree);
	arena_delete(arena_switch(outer));
}

void
local_remove_tree(const Location *location, StringList spared)
{
	io_counters.requests++;
	remove_entry(location, AT_FDCWD, location->uri.path, spared, 0);
}
