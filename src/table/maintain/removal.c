/*
 * removal.c
 *	  Files that are to be removed, which are looked for first so that a dry run is exact.
 */
#include "table/maintain/removal.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/progress.h"

#define FILES_PER_REPORT 256

/* An object store lists a thousand files in the time that it takes to examine one. */
#define MIN_FILES_FOR_LISTING 4

typedef struct Directory
{
	const char *uri;
	FileStatus **wanted;
	int nwanted;
} Directory;

static int
compare_names(const void *name, const void *status)
{
	return strcmp(name, ((const FileStatus *) status)->name);
}

/* Sets the size of each wanted file that exists. */
static void
examine(FileIO *io, const Directory *directory)
{
	bool is_listed = directory->nwanted >= MIN_FILES_FOR_LISTING && !file_is_local(directory->uri);
	FileList listing = is_listed ? file_list(io, directory->uri) : (FileList){0};
	Arena *scratch = arena_create("paimon file status");
	Arena *caller = arena_switch(scratch);

	for (int i = 0; i < directory->nwanted; i++)
	{
		FileStatus *file = directory->wanted[i];
		FileStatus status;
		const FileStatus *found = NULL;

		check_interrupts();
		if (listing.count > 0)
			found = bsearch(file->name, listing.items, listing.count, sizeof(FileStatus),
							compare_names);
		else if (!is_listed && file_stat(io, file->uri, &status))
			found = &status;
		if (found && !found->is_directory)
			file->size = found->size;
		arena_reset(scratch);
	}
	arena_switch(caller);
}

FileList
files_that_exist(FileIO *io, StringList uris)
{
	FileList files = {mem_new_array(FileStatus, uris.count), 0};
	Arena *scratch = arena_create("paimon directories");
	Arena *caller = arena_switch(scratch);
	HashMap *by_uri = hash_map_create();
	Directory **directories = NULL;
	int ndirectories = 0;

	for (int i = 0; i < uris.count; i++)
	{
		const char *slash = strrchr(uris.items[i], '/');
		Bytes parent = bytes_of(uris.items[i], slash - uris.items[i]);
		void **slot = hash_map_slot(by_uri, parent);
		Directory *directory = *slot;

		check_interrupts_at(i);
		if (!directory)
		{
			*slot = directory = mem_new(Directory);
			directory->uri = string_of_bytes(parent);
			*array_push(directories, ndirectories) = directory;
		}
		files.items[i] =
			(FileStatus){.uri = uris.items[i], .name = slash + 1, .size = UNKNOWN_SIZE};
		*array_push(directory->wanted, directory->nwanted) = &files.items[i];
	}
	for (int i = 0; i < ndirectories; i++)
	{
		arena_switch(arena_create("paimon directory"));
		examine(io, directories[i]);
		arena_delete(arena_switch(scratch));
	}
	arena_switch(caller);
	arena_delete(scratch);
	for (int i = 0; i < uris.count; i++)
	{
		if (files.items[i].size != UNKNOWN_SIZE)
			files.items[files.count++] = files.items[i];
	}
	return files;
}

void
files_remove(FileIO *io, FileList files)
{
	for (int first = 0; first < files.count; first += FILES_PER_REPORT)
	{
		const char *uris[FILES_PER_REPORT];
		int count = LESSER(files.count - first, FILES_PER_REPORT);

		check_interrupts();
		progress_report("removing files", first, files.count);
		for (int i = 0; i < count; i++)
			uris[i] = files.items[first + i].uri;
		file_delete_group(io, (StringList){uris, count});
	}
}
