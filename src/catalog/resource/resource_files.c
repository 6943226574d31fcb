/*
 * resource_files.c
 *	  The files that we store for resources: LOCATION/DATABASE/vUUID-NAME.
 *
 * Release 0.1.0 named them without the "v".  A stored file is never changed.
 */
#include "catalog/resource/resource_files.h"

#include "base/random.h"
#include "catalog/catalog_impl.h"

#define DEFAULT_DIRECTORY ".resource-files"
#define UUID_SHAPE "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx-"

/* Of a resource's name, this much ends the name of its file. */
#define MAX_NAME_IN_FILE 200

const char *
resource_location(const Catalog *catalog)
{
	const char *warehouse = catalog->config.policy.warehouse;

	return properties_get(&catalog->config.options, "resource_location",
						  warehouse ? uri_join(warehouse, DEFAULT_DIRECTORY) : NULL);
}

const char *
resource_require_location(const Catalog *catalog)
{
	const char *location = resource_location(catalog);

	if (!location)
		fail_with(FAIL_BAD_OPTION, NULL, "Set its option \"resource_location\".",
				  "server \"%s\" has no place to store resources", catalog->config.policy.server);
	return location;
}

const char *
stored_files_directory(const Catalog *catalog, const char *database)
{
	return uri_join(resource_require_location(catalog), percent_encode(database));
}

static const char *
name_in_file(const char *name)
{
	size_t length = strlen(name);

	return name + length - LESSER(length, MAX_NAME_IN_FILE);
}

const char *
stored_file_new_uri(const Catalog *catalog, ResourceName id)
{
	return uri_join(stored_files_directory(catalog, id.database),
					string_format("v%s-%s", random_uuid(), name_in_file(id.name)));
}

StoredFileKind
stored_file_kind(const char *file_name, const char *resource_name)
{
	bool is_versioned = file_name[0] == 'v';
	const char *c = file_name + is_versioned;

	for (const char *shape = UUID_SHAPE; *shape; shape++, c++)
	{
		if (*shape == 'x' ? !ascii_is_digit(*c) && (*c < 'a' || *c > 'f') : *c != *shape)
			return STORED_BY_OTHERS;
	}
	if (resource_name && !string_equal(c, name_in_file(resource_name)))
		return STORED_BY_OTHERS;
	return is_versioned ? STORED_VERSIONED : STORED_UNVERSIONED;
}

typedef struct Placement
{
	const Catalog *catalog;
	const char *uri;
} Placement;

/* A FileIO that is allowed nothing else knows how to tell. */
static void
require_under_location(void *arg)
{
	const Placement *placement = arg;
	AccessPolicy policy = placement->catalog->config.policy;
	Properties options = {0};

	policy.warehouse = resource_require_location(placement->catalog);
	properties_set(&options, "allowed_locations", "");
	file_io_require_allowed(file_io_create(&options, &policy), placement->uri);
}

bool
stored_file_is_ours(const Catalog *catalog, const char *uri)
{
	Failure failure;

	return failure_catch(require_under_location, &(Placement){catalog, uri}, &failure);
}

bool
stored_file_is_deletable(const Catalog *catalog, const char *uri)
{
	return stored_file_is_ours(catalog, uri) &&
		   stored_file_kind(strrchr(uri_parse(uri).path, '/') + 1, NULL) != STORED_BY_OTHERS;
}

void
fail_at_resource_file(const Catalog *catalog, const char *uri, Failure failure)
{
	bool is_refusal = failure.kind == FAIL_FORBIDDEN || failure.kind == FAIL_UNAUTHENTICATED;
	bool may_lend_tokens = catalog->config.kind == CATALOG_REST;
	const char *missing =
		is_refusal && may_lend_tokens && uri ? file_io_missing_keys(catalog->io, uri) : NULL;

	if (missing)
		failure.hint = string_format(
			"The user mapping has no storage keys, and a catalog lends data tokens only for tables. Set %s in the mapping.",
			missing);
	failure_raise(&failure);
}
