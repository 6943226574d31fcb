/*
 * resource_references.c
 *	  Everything that points to a file, and so keeps it from being deleted.
 */
#include "catalog/resource/resource_references.h"

#include "base/hash_map.h"
#include "catalog/definitions.h"
#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_store.h"

/* From each location, as it is written and as it resolves, to what points there. */
struct FileReferences
{
	Arena *arena;
	HashMap *of_functions;
	HashMap *of_resources;
};

static void
add_reference(const FileReferences *references, HashMap *map, StringList spellings,
			  const char *owner)
{
	Arena *caller = arena_switch(references->arena);

	for (int i = 0; i < spellings.count; i++)
	{
		void **slot = hash_map_slot(map, bytes_of_string(spellings.items[i]));

		if (!*slot)
			*slot = string_copy(owner);
	}
	arena_switch(caller);
}

static void
add_entry(const FileReferences *references, const Resource *entry)
{
	if (entry && entry->uri)
		add_reference(references, references->of_resources, location_spellings(entry->uri),
					  string_format("Resource \"%s\" in Paimon database \"%s\"", entry->id.name,
									entry->id.database));
}

static void
add_version(void *arg, ResourceName id, const char *uri)
{
	const FileReferences *references = arg;

	add_reference(references, references->of_resources, location_spellings(uri),
				  string_format("A version of resource \"%s\" in Paimon database \"%s\"", id.name,
								id.database));
}

FileReferences *
references_collect(Catalog *catalog)
{
	FileReferences *references = mem_new(FileReferences);

	*references = (FileReferences){arena_current(), hash_map_create(), hash_map_create()};

	Arena *scratch = arena_create("paimon_fdw file references");
	Arena *caller = arena_switch(scratch);
	ResourceQuery all = {.database.prefix = "", .name.prefix = ""};
	ResourceCursor *cursor = resource_cursor_open(catalog, all);

	for (int i = 0; i < resource_changes_count(); i++)
		add_entry(references, resource_changes_result(i));

	/* Entries come first: a URI that leaves one meanwhile is in its history by then. */
	for (const Resource *entry; (entry = resource_cursor_next(cursor)) != NULL;)
		add_entry(references, entry);
	if (cursor->has_met_malformed)
		fail_with(FAIL_DAMAGED, "It may point to any file.",
				  "Repair it, or remove it with paimon.drop_resource().",
				  "the entry of a resource is malformed");
	history_visit_all_files(catalog, add_version, references);

	FunctionFiles files = catalog_function_files(catalog);

	for (int i = 0; i < files.count; i++)
		add_reference(references, references->of_functions, files.items[i].spellings,
					  string_format("Function \"%s\" in Paimon database \"%s\"",
									files.items[i].function, files.items[i].database));
	arena_switch(caller);
	arena_delete(scratch);
	return references;
}

static const char *
find_in(const HashMap *map, const char *uri)
{
	StringList spellings = location_spellings(uri);

	for (int i = 0; i < spellings.count; i++)
	{
		const char *path = spellings.items[i];

		/* The file itself, and each directory above it, with and without its slash. */
		for (size_t length = strlen(path); length > 0; length--)
		{
			bool is_whole = path[length] == '\0' || path[length] == '/' || path[length - 1] == '/';
			const char *owner = is_whole ? hash_map_get(map, bytes_of(path, length)) : NULL;

			if (owner)
				return owner;
		}
	}
	return NULL;
}

const char *
references_find_function(const FileReferences *references, const char *uri)
{
	return find_in(references->of_functions, uri);
}

const char *
references_find(const FileReferences *references, const char *uri)
{
	const char *owner = find_in(references->of_resources, uri);

	return owner ? owner : references_find_function(references, uri);
}
