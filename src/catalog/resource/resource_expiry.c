/*
 * resource_expiry.c
 *	  Removing old versions of resources, and the files that nothing needs.
 *
 * Versions leave their histories first, so none is ever listed without its file
 * and none can be restored while its file goes.  Then all that can point to a
 * file is read again, and the files that nothing points to are deleted.  Those
 * that a crash leaves behind are found by their names the next time.
 */
#include "catalog/resource/resource_expiry.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "catalog/resource/resource_files.h"
#include "catalog/resource/resource_references.h"
#include "catalog/resource/resource_versions.h"

/* A file that no history lists may be an upload's that is about to be listed, for this long. */
#define GRACE_MILLIS MILLIS_PER_DAY

typedef struct Expiry
{
	Catalog *catalog;
	const ExpiryRequest *request;
	const FileReferences *references;
	const char *database; /* the one whose files are listed */
	FileList files;
	ExpiredList found;
} Expiry;

static bool
is_due(const Expiry *expiry, const ResourceHistory *history, int index)
{
	const ResourceVersion *version = &history->versions[index];

	check_interrupts();
	return index < history->nversions - expiry->request->retain_min &&
		   version->created_millis < expiry->request->older_than_millis &&
		   history_aliases_of(history, version->number).count == 0 &&
		   !references_find_function(expiry->references, version->uri);
}

static bool
has_due_version(const Expiry *expiry, const ResourceHistory *history)
{
	for (int i = 0; i < history->nversions; i++)
	{
		if (is_due(expiry, history, i))
			return true;
	}
	return false;
}

static void
remove_due_versions(ResourceHistory *history, void *arg)
{
	Expiry *expiry = arg;
	int kept = 0;

	for (int i = 0; i < history->nversions; i++)
	{
		if (is_due(expiry, history, i))
			*array_push(expiry->found.items, expiry->found.count) =
				(Expired){history->resource->id, history->versions[i]};
		else
			history->versions[kept++] = history->versions[i];
	}
	history->nversions = kept;
}

static bool
is_left_over(const Expiry *expiry, const ResourceHistory *history, const FileStatus *file)
{
	StoredFileKind kind = stored_file_kind(file->name, history->resource->id.name);
	int64_t settled_millis = clock_millis() - GRACE_MILLIS;

	/* What release 0.1.0 stored before the current version has been replaced. */
	if (kind == STORED_UNVERSIONED)
		settled_millis = GREATER(settled_millis, history_current(history)->created_millis);
	return kind != STORED_BY_OTHERS && !file->is_directory && file->modified_millis != 0 &&
		   file->modified_millis <= settled_millis &&
		   file->modified_millis < expiry->request->older_than_millis &&
		   !references_find(expiry->references, file->uri);
}

static void
find_leftovers(Expiry *expiry, const ResourceHistory *history)
{
	ResourceName id = history->resource->id;

	if (!string_equal(expiry->database, id.database))
	{
		expiry->database = id.database;
		expiry->files = file_list(catalog_file_io(expiry->catalog),
								  stored_files_directory(expiry->catalog, id.database));
	}
	for (int i = 0; i < expiry->files.count; i++)
	{
		const FileStatus *file = &expiry->files.items[i];

		check_interrupts_at(i);
		if (is_left_over(expiry, history, file) &&
			stored_file_is_deletable(expiry->catalog, file->uri))
			*array_push(expiry->found.items, expiry->found.count) =
				(Expired){id, {.uri = file->uri, .size = file->size}};
	}
}

static void
expire_one(Expiry *expiry, const Resource *resource)
{
	ResourceHistory *history = history_load(expiry->catalog, resource);

	if (!history)
		return;
	find_leftovers(expiry, history);
	if (expiry->request->is_dry_run)
		remove_due_versions(history, expiry);
	else if (has_due_version(expiry, history))
		resource_edit_history(expiry->catalog, resource->id, remove_due_versions, expiry);
}

/* Takes off the list the leftovers that something has come to point to. */
static void
delete_files(Expiry *expiry)
{
	const FileReferences *references = references_collect(expiry->catalog);
	Arena *arena = arena_create("paimon_fdw expired file");
	Arena *caller = arena_switch(arena);
	ExpiredList *found = &expiry->found;
	int count = 0;

	for (int i = 0; i < found->count; i++)
	{
		const ResourceVersion *version = &found->items[i].version;
		bool is_free = stored_file_is_deletable(expiry->catalog, version->uri) &&
					   !references_find(references, version->uri);

		if (is_free)
			file_delete(catalog_file_io(expiry->catalog), version->uri);
		if (is_free || version->number != 0)
			found->items[count++] = found->items[i];
		arena_reset(arena);
	}
	found->count = count;
	arena_switch(caller);
	arena_delete(arena);
}

static NameFilter
filter_of(const char *name)
{
	return (NameFilter){name ? name : "", name != NULL};
}

ExpiredList
resource_expire(Catalog *catalog, const ExpiryRequest *request)
{
	ResourceQuery query = {filter_of(request->database), filter_of(request->name), false};
	Expiry expiry = {.catalog = catalog, .request = request};

	resource_require_location(catalog);
	if (!request->is_dry_run)
		file_io_require_writable(catalog_file_io(catalog));
	if (request->database)
		catalog_load_database(catalog, request->database);
	if (request->database && request->name &&
		!resource_load(catalog, (ResourceName){request->database, request->name}))
		fail_no_resource((ResourceName){request->database, request->name});

	/* If something cannot be read, this raises before anything has changed. */
	expiry.references = references_collect(catalog);

	ResourceCursor *cursor = resource_cursor_open(catalog, query);

	for (const Resource *resource; (resource = resource_cursor_next(cursor)) != NULL;)
	{
		if (resource->uri)
			expire_one(&expiry, resource_copy(resource));
	}
	if (!request->is_dry_run && expiry.found.count > 0)
		delete_files(&expiry);
	return expiry.found;
}
