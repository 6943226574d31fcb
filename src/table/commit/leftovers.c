/*
 * leftovers.c
 *	  Files that nothing refers to until a snapshot is published.
 */
#include "table/commit/leftovers.h"

#include "base/error.h"

typedef struct UnusedFiles
{
	FileIO *io;
	StringList uris;
} UnusedFiles;

void
leftovers_add(Leftovers *leftovers, const char *uri)
{
	Arena *caller = arena_switch(leftovers->arena);

	string_list_add(&leftovers->uris, string_copy(uri));
	arena_switch(caller);
}

void
leftovers_collect(const Leftovers *leftovers, StringList *uris)
{
	for (int i = 0; i < leftovers->uris.count; i++)
		string_list_add(uris, leftovers->uris.items[i]);
}

static void
delete_unused(void *arg)
{
	const UnusedFiles *files = arg;

	file_delete_group(files->io, files->uris);
}

void
remove_unused_files(FileIO *io, StringList uris)
{
	Arena *caller = arena_current();
	Failure failure;

	if (!failure_catch(delete_unused, &(UnusedFiles){io, uris}, &failure))
		warn_with("No snapshot refers to them.", "could not remove unused files: %s",
				  failure.message);
	arena_switch(caller);
}
