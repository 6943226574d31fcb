/*
 * resource_drop.c
 *	  Dropping a resource with its history, and on request its files.
 *
 * The entry goes first, and whatever fails after that is only a warning.  A file
 * goes only if it lies where we store files, and everything that could point to
 * it has been read and points elsewhere.
 */
#include "catalog/resource/resource_drop.h"

#include "catalog/resource/resource_files.h"
#include "catalog/resource/resource_references.h"
#include "catalog/resource/resource_store.h"
#include "catalog/resource/resource_usage.h"

typedef struct Drop
{
	Catalog *catalog;
	ResourceName id;
	const Resource *resource; /* NULL if its entry is malformed */
	const ResourceHistory *history;
	const FileReferences *references;
} Drop;

static void
load_entry(void *arg)
{
	Drop *drop = arg;

	drop->resource = resource_load(drop->catalog, drop->id);
}

static void
remove_history(void *arg)
{
	Drop *drop = arg;

	drop->history = history_read(drop->catalog, drop->resource);
	if (drop->history->text.length > 0)
		file_delete(drop->catalog->io, drop->history->uri);
}

static void
warn_of_users(void *arg)
{
	const Drop *drop = arg;
	FunctionFiles users = resource_users(catalog_function_files(drop->catalog), drop->history);
	StringList names = {0};

	for (int i = 0; i < users.count; i++)
		string_list_add(
			&names, string_format("\"%s.%s\"", users.items[i].database, users.items[i].function));
	if (names.count > 0)
		warn_with(NULL, "dropped resource \"%s\" is in use by %s %s", drop->id.name,
				  names.count == 1 ? "function" : "functions", string_list_join(names, ", "));
}

static void
clean_up(Drop *drop)
{
	Failure failure;

	drop->history = history_begin(drop->catalog, drop->resource);
	if (!failure_catch(remove_history, drop, &failure) && !history_is_off_limits(&failure))
		warn_with(failure.detail, "could not remove the history of resource \"%s\": %s",
				  drop->id.name, failure.message);
	if (!failure_catch(warn_of_users, drop, &failure) && failure.kind != FAIL_FORBIDDEN)
		warn_with(failure.detail, "could not tell whether a function uses resource \"%s\": %s",
				  drop->id.name, failure.message);
}

/* To a REST catalog, FAIL_UNSUPPORTED is about its routes, and not about the entry's format. */
static bool
can_drop_unread(const Catalog *catalog, FailureKind kind)
{
	return kind == FAIL_DAMAGED || kind == FAIL_LIMIT || kind == FAIL_FORBIDDEN ||
		   (kind == FAIL_UNSUPPORTED && catalog->config.kind != CATALOG_REST);
}

bool
resource_drop(Catalog *catalog, ResourceName id, const Resource *seen)
{
	Drop drop = {.catalog = catalog, .id = id, .resource = seen};
	Failure failure;

	file_io_require_writable(catalog->io);
	if (!seen && !failure_catch(load_entry, &drop, &failure) &&
		!can_drop_unread(catalog, failure.kind))
		failure_raise(&failure);
	if (!entry_drop(catalog, id, seen))
		return false;
	if (drop.resource)
		clean_up(&drop);
	return true;
}

static void
collect_references(void *arg)
{
	Drop *drop = arg;

	drop->references = references_collect(drop->catalog);
}

static void
warn_kept(const Drop *drop, const ResourceVersion *version, const char *reason)
{
	if (version == history_current(drop->history))
		warn_with(reason, "resource \"%s\" was dropped, but its file was kept", drop->id.name);
	else
		warn_with(reason, "resource \"%s\" was dropped, but the file of version %d was kept",
				  drop->id.name, version->number);
}

static void
delete_files(Drop *drop)
{
	Failure failure;

	for (int i = drop->history->nversions - 1; i >= 0; i--)
	{
		const ResourceVersion *version = &drop->history->versions[i];
		const char *user;

		if (!stored_file_is_ours(drop->catalog, version->uri))
		{
			if (version == history_current(drop->history))
				warn_kept(drop, version,
						  string_format("\"%s\" is not under the server's resource_location.",
										uri_redact(version->uri)));
		}
		else if (!drop->references && !failure_catch(collect_references, drop, &failure))
		{
			warn_kept(drop, version,
					  string_format("Something else may point to it, and %s.", failure.message));
			return;
		}
		else if ((user = references_find(drop->references, version->uri)) != NULL)
			warn_kept(drop, version, string_format("%s points to it.", user));
		else if (version == history_current(drop->history) ||
				 stored_file_is_deletable(drop->catalog, version->uri))
			file_delete(drop->catalog->io, version->uri);
	}
}

bool
resource_purge(Catalog *catalog, ResourceName id)
{
	file_io_require_writable(catalog->io);

	Drop drop = {.catalog = catalog, .id = id, .resource = resource_load(catalog, id)};

	if (!drop.resource || !entry_drop(catalog, id, drop.resource))
		return false;
	clean_up(&drop);
	delete_files(&drop);
	return true;
}
