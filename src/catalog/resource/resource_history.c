/*
 * resource_history.c
 *	  The versions and aliases of a resource: LOCATION/.history/DATABASE/NAME.CREATED.json.
 *
 * CREATED is the time at which the entry was created.  So a resource inherits
 * nothing from a namesake that another client dropped, or that is in another catalog.
 */
#include "catalog/resource/resource_history.h"

#include "base/memory.h"
#include "catalog/catalog_impl.h"
#include "catalog/filesystem/lease.h"
#include "catalog/resource/resource_files.h"
#include "io/crypto.h"

#define HISTORY_DIRECTORY ".history"
#define HISTORY_SUFFIX ".json"
#define FORMAT_VERSION 1
#define MAX_LOAD_ATTEMPTS 100

/* A longer name is cut and followed by its digest, to fit a file's name. */
#define MAX_NAME_IN_PATH 128

static const char *
root_directory(const Catalog *catalog)
{
	return uri_join(resource_require_location(catalog), HISTORY_DIRECTORY);
}

static const char *
path_of(const Catalog *catalog, ResourceName id, const char *suffix)
{
	const char *name = percent_encode(id.name);

	if (strlen(name) > MAX_NAME_IN_PATH)
		name = string_format("%.*s~%s", MAX_NAME_IN_PATH, name,
							 bytes_to_hex(digest_sha256(bytes_of_string(name))));
	return uri_join(root_directory(catalog),
					string_format("%s/%s%s", percent_encode(id.database), name, suffix));
}

const char *
history_lock_uri(const Catalog *catalog, ResourceName id)
{
	return path_of(catalog, id, ".lock");
}

bool
history_is_off_limits(const Failure *failure)
{
	return failure->kind == FAIL_FORBIDDEN || failure->kind == FAIL_UNAUTHENTICATED ||
		   failure->kind == FAIL_BAD_OPTION;
}

static ResourceVersion
version_from_json(const Json *json)
{
	int64_t number = json_require_integer(json, "version");

	require_intact(number > 0 && number < INT32_MAX, "version %" PRId64 " is out of range", number);
	return (ResourceVersion){
		.number = (int) number,
		.uri = json_require_string(json, "uri"),
		.size = json_get_integer(json, "size", UNKNOWN_SIZE),
		.sha256 = json_get_string(json, "sha256", NULL),
		.created_millis = json_get_integer(json, "createdAt", 0),
		.created_by = json_get_string(json, "createdBy", NULL),
	};
}

static Json *
version_to_json(const ResourceVersion *version)
{
	Json *json = json_new_object();

	json_put(json, "version", json_new_integer(version->number));
	json_put(json, "uri", json_new_string(version->uri));
	json_put(json, "size", version->size >= 0 ? json_new_integer(version->size) : NULL);
	json_put(json, "sha256", json_new_string(version->sha256));
	json_put(json, "createdAt", json_new_integer(version->created_millis));
	json_put(json, "createdBy", json_new_string(version->created_by));
	return json;
}

static const ResourceVersion *
find_version(const ResourceHistory *history, int64_t number)
{
	for (int i = history->nversions - 1; i >= 0; i--)
	{
		if (history->versions[i].number == number)
			return &history->versions[i];
	}
	return NULL;
}

static void
parse_text(void *arg)
{
	ResourceHistory *history = arg;
	const Json *json = json_parse(history->text);
	int64_t format = json_require_integer(json, "formatVersion");

	if (format > FORMAT_VERSION)
		fail(FAIL_UNSUPPORTED, "history format version %" PRId64 " is not supported", format);

	const Json *versions = json_require(json, "versions");
	const Json *aliases = json_member(json, "aliases");
	StringList names = json_keys(aliases);

	history->stored_id =
		(ResourceName){json_require_string(json, "database"), json_require_string(json, "name")};
	require_intact(json_length(versions) > 0, "a history has no versions");
	for (int i = 0; i < json_length(versions); i++)
	{
		ResourceVersion version = version_from_json(json_item(versions, i));

		check_interrupts_at(i);
		require_intact(i == 0 || version.number > history_current(history)->number,
					   "version %d is out of order", version.number);
		*array_push(history->versions, history->nversions) = version;
	}
	for (int i = 0; i < names.count; i++)
	{
		int64_t number = json_require_integer(aliases, names.items[i]);

		check_interrupts();
		require_intact(find_version(history, number), "alias \"%s\" names no version",
					   names.items[i]);
		*array_push(history->aliases, history->naliases) =
			(ResourceAlias){names.items[i], (int) number};
	}
	if (json_member(json, "pending"))
		history->pending = version_from_json(json_member(json, "pending"));
}

/* Fills in what the text holds. */
static void
parse_history(ResourceHistory *history)
{
	Failure failure;

	if (!failure_catch(parse_text, history, &failure))
		fail_with(
			failure.kind, failure.detail,
			failure.kind == FAIL_DAMAGED
				? "Repair the file, or delete it to give up the resource's old versions and aliases."
				: NULL,
			"could not read resource history \"%s\": %s", history->uri, failure.message);
}

static Bytes
format_history(const ResourceHistory *history)
{
	Json *json = json_new_object();
	Json *versions = json_new_array();
	Json *aliases = json_new_object();

	for (int i = 0; i < history->nversions; i++)
		json_append(versions, version_to_json(&history->versions[i]));
	for (int i = 0; i < history->naliases; i++)
		json_put(aliases, history->aliases[i].name, json_new_integer(history->aliases[i].version));
	json_put(json, "formatVersion", json_new_integer(FORMAT_VERSION));
	json_put(json, "database", json_new_string(history->resource->id.database));
	json_put(json, "name", json_new_string(history->resource->id.name));
	json_put(json, "versions", versions);
	json_put(json, "aliases", aliases);
	json_put(json, "pending", history->pending.uri ? version_to_json(&history->pending) : NULL);
	return bytes_of_string(string_format("%s\n", json_format_pretty(json)));
}

void
history_append(ResourceHistory *history, ResourceVersion version)
{
	version.number = history->nversions > 0 ? history_current(history)->number + 1 : 1;
	*array_push(history->versions, history->nversions) = version;
	history->pending = (ResourceVersion){0};
}

void
history_describe_file(const ResourceHistory *history, ResourceVersion *version)
{
	for (int i = 0; i < history->nversions && !version->sha256; i++)
	{
		const ResourceVersion *known = &history->versions[i];

		if (known->size >= 0 && string_equal(known->uri, version->uri))
		{
			version->size = known->size;
			version->sha256 = known->sha256;
		}
	}
}

static bool
agrees_with_entry(const ResourceHistory *history)
{
	return history->nversions > 0 &&
		   string_equal(history_current(history)->uri, history->resource->uri);
}

/* A pending version counts only if the entry was switched to it. */
static ResourceHistory *
reconcile(ResourceHistory *history)
{
	const Resource *entry = history->resource;
	ResourceVersion version = history->pending;

	history->pending = (ResourceVersion){0};
	if (agrees_with_entry(history))
		return history;
	if (!string_equal(version.uri, entry->uri))
	{
		version = (ResourceVersion){
			.uri = entry->uri,
			.size = entry->size,
			.created_millis =
				entry->modified_millis != 0 ? entry->modified_millis : entry->audit.updated_millis,
			.created_by = entry->audit.updated_by,
		};
		history_describe_file(history, &version);
	}
	history_append(history, version);
	return history;
}

static ResourceHistory *
empty_history(const Catalog *catalog, const Resource *resource)
{
	ResourceHistory *history = mem_new(ResourceHistory);
	const char *suffix = string_format(".%" PRId64 HISTORY_SUFFIX, resource->audit.created_millis);

	history->resource = resource;
	history->uri = resource_location(catalog) ? path_of(catalog, resource->id, suffix) : NULL;
	return history;
}

ResourceHistory *
history_begin(const Catalog *catalog, const Resource *resource)
{
	return reconcile(empty_history(catalog, resource));
}

typedef struct Fetch
{
	FileIO *io;
	ResourceHistory *history;
} Fetch;

static void
fetch_now(void *arg)
{
	const Fetch *fetch = arg;

	if (file_try_load(fetch->io, fetch->history->uri, &fetch->history->text))
		parse_history(fetch->history);
}

static ResourceHistory *
fetch_history(Catalog *catalog, const Resource *resource)
{
	ResourceHistory *history = empty_history(catalog, resource);
	Failure failure;

	if (history->uri && !failure_catch(fetch_now, &(Fetch){catalog->io, history}, &failure))
		fail_at_resource_file(catalog, history->uri, failure);
	return history;
}

ResourceHistory *
history_read(Catalog *catalog, const Resource *resource)
{
	return reconcile(fetch_history(catalog, resource));
}

/*
 * An entry that disagrees with the file may merely be older than it.  A writer
 * changes the file before the entry, so the entry is known to be no older if
 * the file was the same before the entry was loaded.
 */
ResourceHistory *
history_load(Catalog *catalog, const Resource *resource)
{
	Bytes earlier = {0};

	for (int attempt = 0; attempt < MAX_LOAD_ATTEMPTS; attempt++)
	{
		ResourceHistory *history = fetch_history(catalog, resource);

		if (agrees_with_entry(history) || bytes_equal(history->text, earlier))
			return reconcile(history);
		earlier = history->text;
		resource = resource_load(catalog, resource->id);
		if (!resource)
			return NULL;
	}
	fail_with(FAIL_CONFLICT, NULL, "Try again.", "resource \"%s\" keeps changing while it is read",
			  resource->id.name);
}

void
history_store(const ResourceHistory *history)
{
	Bytes text = format_history(history);

	file_store(lease_begin_write(), history->uri, text, WRITE_REPLACE);
	lease_end_write();
}

void
history_store_first(Catalog *catalog, const ResourceHistory *history)
{
	file_store(catalog->io, history->uri, format_history(history), WRITE_NEW);
}

static NORETURN void
fail_not_in_history(const ResourceHistory *history, const char *what)
{
	ResourceName id = history->resource->id;

	fail_with(FAIL_NOT_FOUND, NULL, "paimon.resource_versions() lists its versions and aliases.",
			  "resource \"%s\" in Paimon database \"%s\" has no %s", id.name, id.database, what);
}

const ResourceVersion *
history_version(const ResourceHistory *history, int64_t number)
{
	const ResourceVersion *version = find_version(history, number);

	if (!version)
		fail_not_in_history(history, string_format("version %" PRId64, number));
	return version;
}

const ResourceVersion *
history_select(const ResourceHistory *history, const char *selector)
{
	int64_t number;

	for (int i = 0; i < history->naliases; i++)
	{
		if (string_equal(history->aliases[i].name, selector))
			return history_version(history, history->aliases[i].version);
	}
	if (!text_parse_integer(selector, &number))
		fail_not_in_history(history, string_format("alias \"%s\"", selector));
	return history_version(history, number);
}

StringList
history_aliases_of(const ResourceHistory *history, int number)
{
	StringList names = {0};

	for (int i = 0; i < history->naliases; i++)
	{
		if (history->aliases[i].version == number)
			string_list_add(&names, history->aliases[i].name);
	}
	string_list_sort(names);
	return names;
}

void
history_visit_all_files(Catalog *catalog,
						void (*visit)(void *arg, ResourceName id, const char *uri), void *arg)
{
	FileList databases = file_list(catalog->io, root_directory(catalog));
	Arena *arena = arena_create("paimon_fdw resource history");

	for (int i = 0; i < databases.count; i++)
	{
		if (!databases.items[i].is_directory)
			continue;

		FileList files = file_list(catalog->io, databases.items[i].uri);
		Arena *caller = arena_switch(arena);

		for (int j = 0; j < files.count; j++)
		{
			ResourceHistory history = {.uri = files.items[j].uri};

			arena_reset(arena);
			if (!string_ends_with(history.uri, HISTORY_SUFFIX) ||
				!file_try_load(catalog->io, history.uri, &history.text))
				continue;
			parse_history(&history);
			for (int k = 0; k < history.nversions; k++)
				visit(arg, history.stored_id, history.versions[k].uri);
			if (history.pending.uri)
				visit(arg, history.stored_id, history.pending.uri);
		}
		arena_switch(caller);
	}
	arena_delete(arena);
}
