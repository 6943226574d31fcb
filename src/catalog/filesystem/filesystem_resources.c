/*
 * filesystem_resources.c
 *	  Resources of a filesystem catalog: WAREHOUSE/.resources/DATABASE/NAME.json.
 *
 * An entry is created by an atomic create, and replaced or dropped under the
 * lease NAME.lock.  Readers take no lease: they see the old entry or the new.
 */
#include "catalog/resource/resource_store.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "catalog/filesystem/lease.h"
#include "io/uri.h"

#define RESOURCE_DIRECTORY ".resources"
#define ENTRY_SUFFIX ".json"
#define FORMAT_VERSION 1

static const char *
root_directory(const Catalog *catalog)
{
	return uri_join(catalog->config.policy.warehouse, RESOURCE_DIRECTORY);
}

static const char *
database_directory(const Catalog *catalog, const char *database)
{
	if (catalog->config.kind == CATALOG_HIVE)
		database = string_lower(database);
	return uri_join(root_directory(catalog), path_segment("database", database));
}

static const char *
path_of(const Catalog *catalog, ResourceName id, const char *suffix)
{
	return uri_join(database_directory(catalog, id.database),
					string_format("%s%s", path_segment("resource", id.name), suffix));
}

typedef struct Entry
{
	ResourceName id;
	const char *path;
	Bytes text;
	Resource *resource;
} Entry;

static bool
fetch_entry(Catalog *catalog, ResourceName id, Entry *entry)
{
	*entry = (Entry){.id = id, .path = path_of(catalog, id, ENTRY_SUFFIX)};
	return file_try_load(catalog->io, entry->path, &entry->text);
}

/* The file's name is the resource's, whatever the file says, so a copy is a new resource. */
static void
parse_entry(void *arg)
{
	Entry *entry = arg;
	ErrorScope scope;

	error_scope_enter(&scope, "resource entry", entry->path);

	const Json *json = json_parse(entry->text);
	int64_t version = json_get_integer(json, "formatVersion", FORMAT_VERSION);

	if (version > FORMAT_VERSION)
		fail(FAIL_UNSUPPORTED, "resource format version %" PRId64 " is not supported", version);
	entry->resource = resource_from_json(entry->id, json);
	error_scope_leave(&scope);
}

static Resource *
filesystem_load(Catalog *catalog, ResourceName id)
{
	Entry entry;

	if (fetch_entry(catalog, id, &entry))
		parse_entry(&entry);
	return entry.resource;
}

static Json *
time_or_null(int64_t millis)
{
	return millis != 0 ? json_new_integer(millis) : NULL;
}

/* To replace an entry, the caller must hold its lease. */
static bool
store_entry(Catalog *catalog, const Resource *resource, Audit audit, WriteMode mode)
{
	Json *json = json_new_object();

	json_put(json, "formatVersion", json_new_integer(FORMAT_VERSION));
	json_put(json, "name", json_new_string(resource->id.name));
	json_put(json, "resourceType", json_new_string(resource->type));
	json_put(json, "uri", json_new_string(resource->uri));
	json_put(json, "comment", json_new_string(resource->comment));
	json_put(json, "size", resource->size >= 0 ? json_new_integer(resource->size) : NULL);
	json_put(json, "lastModifiedTime", time_or_null(resource->modified_millis));
	json_put(json, "owner", json_new_string(audit.owner));
	json_put(json, "createdAt", time_or_null(audit.created_millis));
	json_put(json, "createdBy", json_new_string(audit.created_by));
	json_put(json, "updatedAt", time_or_null(audit.updated_millis));
	json_put(json, "updatedBy", json_new_string(audit.updated_by));
	json_put(json, "properties", json_new_properties(&resource->properties));
	return file_store(mode == WRITE_NEW ? catalog->io : lease_begin_write(),
					  path_of(catalog, resource->id, ENTRY_SUFFIX),
					  bytes_of_string(string_format("%s\n", json_format_pretty(json))), mode);
}

static bool
filesystem_create(Catalog *catalog, const Resource *resource)
{
	const char *role = catalog->config.role;
	int64_t now = clock_millis();

	catalog_load_database(catalog, resource->id.database);
	return store_entry(catalog, resource, (Audit){role, now, role, now, role}, WRITE_NEW);
}

static bool
filesystem_replace(Catalog *catalog, const Resource *before, const Resource *after)
{
	Audit audit = before->audit;

	audit.updated_millis = clock_millis();
	audit.updated_by = catalog->config.role;
	return store_entry(catalog, after, audit, WRITE_REPLACE);
}

static bool
entry_exists(Catalog *catalog, ResourceName id)
{
	FileStatus status;

	return file_stat(catalog->io, path_of(catalog, id, ENTRY_SUFFIX), &status);
}

static bool
filesystem_drop(Catalog *catalog, ResourceName id)
{
	/* An object store does not say whether a delete found anything. */
	if (!entry_exists(catalog, id))
		return false;
	return file_delete(lease_begin_write(), path_of(catalog, id, ENTRY_SUFFIX));
}

static void
filesystem_exclusively(Catalog *catalog, ResourceName id, void (*action)(void *), void *arg)
{
	if (entry_exists(catalog, id))
		lease_run(catalog->io, path_of(catalog, id, ".lock"), action, arg);
}

typedef struct FilesystemCursor
{
	ResourceCursor base;
	Arena *names_arena;	  /* NULL before the first call */
	StringList databases; /* those still to come */
	const char *database;
	StringList names; /* those of its names that are still to come */
} FilesystemCursor;

/* The names in a directory that pass the filter: of entries, or else of subdirectories. */
static StringList
list_names(Catalog *catalog, const char *directory, NameFilter filter, bool of_entries)
{
	const char *suffix = of_entries ? ENTRY_SUFFIX : "";
	StringList names = {0};

	if (filter.is_exact)
	{
		if (!strchr(filter.prefix, '/'))
			string_list_add(&names, filter.prefix);
		return names;
	}

	FileList files = file_list(catalog->io, directory);

	for (int i = 0; i < files.count; i++)
	{
		const FileStatus *file = &files.items[i];

		if (file->is_directory == of_entries || !string_ends_with(file->name, suffix))
			continue;

		Bytes stem = bytes_of(file->name, strlen(file->name) - strlen(suffix));
		const char *name = string_of_bytes(stem);

		if (!name_filter_accepts(filter, name))
			continue;
		if (utf8_valid_length(stem) == stem.length && catalog_name_is_usable(name))
			string_list_add(&names, name);
		else
			warn_with(NULL, "skipping \"%s\", whose name is not valid", file->uri);
	}
	string_list_sort(names);
	return names;
}

/* False if there is no further database. */
static bool
enter_next_database(FilesystemCursor *cursor)
{
	Catalog *catalog = cursor->base.catalog;
	Arena *caller = arena_switch(cursor->base.arena);

	if (!cursor->names_arena)
	{
		cursor->databases =
			list_names(catalog, root_directory(catalog), cursor->base.query.database, false);
		cursor->names_arena = arena_create("paimon_fdw resource names");
	}

	bool has_more = cursor->databases.count > 0;

	if (has_more)
	{
		cursor->database = *cursor->databases.items++;
		cursor->databases.count--;
		cursor->names = (StringList){0};
		arena_reset(cursor->names_arena);
		arena_switch(cursor->names_arena);
		cursor->names = list_names(catalog, database_directory(catalog, cursor->database),
								   cursor->base.query.name, true);
	}
	arena_switch(caller);
	return has_more;
}

static bool
next_id(FilesystemCursor *cursor, ResourceName *id)
{
	while (cursor->names.count == 0)
	{
		if (!enter_next_database(cursor))
			return false;
	}
	*id = (ResourceName){cursor->database, *cursor->names.items++};
	cursor->names.count--;
	return true;
}

/* Reads each entry even if only names are wanted, so that every query skips the same ones. */
static const Resource *
filesystem_next(ResourceCursor *base)
{
	FilesystemCursor *cursor = (FilesystemCursor *) base;
	ResourceName id;

	while (next_id(cursor, &id))
	{
		Entry entry;
		Failure failure;

		if (!fetch_entry(base->catalog, id, &entry))
			continue;
		if (failure_catch(parse_entry, &entry, &failure))
			return entry.resource;
		base->has_met_malformed = true;
		warn_with(string_format("File \"%s\": %s.", entry.path, failure.message),
				  "skipping malformed resource \"%s\" in Paimon database \"%s\"", id.name,
				  id.database);
	}
	return NULL;
}

const ResourceStore filesystem_resources = {
	.has_properties = true,
	.load = filesystem_load,
	.create = filesystem_create,
	.replace = filesystem_replace,
	.drop = filesystem_drop,
	.exclusively = filesystem_exclusively,
	.cursor_size = sizeof(FilesystemCursor),
	.next = filesystem_next,
};
