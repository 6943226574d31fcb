/*
 * resource_purge.c
 *	  Dropping a resource together with its file.
 *
 * The file goes only if it lies where we store files, and every other resource
 * of the catalog has been read and points elsewhere.
 */
#include "catalog/resource/resource_content.h"

#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_store.h"
#include "io/uri.h"

typedef struct Purge
{
	Catalog *catalog;
	const char *uri;
	const char *obstacle; /* why the file must stay, as a sentence; or NULL */
} Purge;

/* A FileIO that is allowed nothing else knows how to tell, ".." and links included. */
static void
require_stored_by_us(void *arg)
{
	const Purge *purge = arg;
	AccessPolicy policy = purge->catalog->config.policy;
	Properties options = {0};

	policy.warehouse = resource_storage_location(purge->catalog);
	if (!policy.warehouse)
		fail(FAIL_BAD_OPTION, "server \"%s\" has no place to store resources", policy.server);
	properties_set(&options, "allowed_locations", "");
	file_io_require_allowed(file_io_create(&options, &policy), purge->uri);
}

static void
note_if_user(Purge *purge, const Resource *other)
{
	if (!purge->obstacle && other && other->uri && location_leads_to(other->uri, purge->uri))
		purge->obstacle = string_format("Resource \"%s\" in Paimon database \"%s\" points to it.",
										other->id.name, other->id.database);
}

static void
find_other_user(void *arg)
{
	Purge *purge = arg;
	ResourceQuery all = {.database.prefix = "", .name.prefix = ""};
	ResourceCursor *cursor = resource_cursor_open(purge->catalog, all);
	const Resource *other;

	for (int i = 0; i < resource_changes_count(); i++)
		note_if_user(purge, resource_changes_result(i));
	while (!purge->obstacle && (other = resource_cursor_next(cursor)) != NULL)
		note_if_user(purge, other);
	if (!purge->obstacle && cursor->has_met_malformed)
		purge->obstacle = "A resource whose entry is malformed may point to it.";
}

bool
resource_purge(Catalog *catalog, ResourceName id)
{
	file_io_require_writable(catalog->io);

	const Resource *resource = resource_load(catalog, id);

	if (!resource || !resource_drop(catalog, id, resource))
		return false;

	Purge purge = {catalog, resource->uri, NULL};
	Failure failure;

	if (!failure_catch(require_stored_by_us, &purge, &failure))
		purge.obstacle = string_format("\"%s\" is not under the server's resource_location.",
									   uri_redact(resource->uri));
	else if (!failure_catch(find_other_user, &purge, &failure))
		purge.obstacle = string_format("Other resources may point to it, and %s.", failure.message);

	if (purge.obstacle)
		warn_with(purge.obstacle, "resource \"%s\" was dropped, but its file was kept", id.name);
	else
		file_delete(catalog->io, resource->uri);
	return true;
}
