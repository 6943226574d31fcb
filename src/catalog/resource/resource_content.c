/*
 * resource_content.c
 *	  The files that resources point to.
 *
 * A stored file is never changed, and stays when its resource moves on to a new
 * one, because somebody may still be reading it.
 */
#include "catalog/resource/resource_content.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/catalog_impl.h"
#include "catalog/resource/resource_changes.h"
#include "io/uri.h"

#define DEFAULT_DIRECTORY ".resource-files"

/* Leaves room for the headers of a value, a row and a message. */
#define MAX_VALUE_BYTES (MAX_ALLOCATION - 64 * KIB)

/* Of a resource's name, this much ends the name of its file. */
#define MAX_NAME_IN_FILE 200

const Resource *
resource_require(Catalog *catalog, ResourceName id)
{
	const Resource *resource = resource_find(catalog, id);

	if (!resource)
		fail_no_resource(id);
	return resource;
}

InputFile *
resource_open(Catalog *catalog, const Resource *resource)
{
	ErrorScope scope;

	/* The entry's size is not trusted, since the file can change without it. */
	error_scope_enter(&scope, "file of resource", resource->id.name);

	InputFile *file = file_open(catalog->io, resource->uri, UNKNOWN_SIZE);

	error_scope_leave(&scope);
	return file;
}

ByteRange
resource_clip_range(const InputFile *file, const Resource *resource, ByteRange range)
{
	range.offset = LESSER(range.offset, file->size);
	range.length = LESSER(range.length, file->size - range.offset);
	if (range.length > MAX_VALUE_BYTES)
		fail_with(FAIL_LIMIT,
				  string_format("It would take %" PRId64
								" bytes, and a bytea holds less than 1 GB.",
								range.length),
				  "Read it in chunks with paimon.stream_resource().",
				  "resource \"%s\" is too large to read at once", resource->id.name);
	return range;
}

const char *
resource_storage_location(const Catalog *catalog)
{
	const char *warehouse = catalog->config.policy.warehouse;

	return properties_get(&catalog->config.options, "resource_location",
						  warehouse ? uri_join(warehouse, DEFAULT_DIRECTORY) : NULL);
}

static const char *
new_file_uri(const Catalog *catalog, ResourceName id)
{
	const char *location = resource_storage_location(catalog);
	size_t length = strlen(id.name);

	if (!location)
		fail_with(FAIL_BAD_OPTION, NULL, "Set its option \"resource_location\".",
				  "server \"%s\" has no place to store resources", catalog->config.policy.server);
	return uri_join(location, string_format("%s/%s-%s", percent_encode(id.database), random_uuid(),
											id.name + length - LESSER(length, MAX_NAME_IN_FILE)));
}

typedef struct Upload
{
	Catalog *catalog;
	const Resource *resource;
	bool replace;
} Upload;

/* Whether there is an entry to replace.  Raises if there is one that must not be. */
static bool
finds_entry(const Upload *upload)
{
	const Resource *resource = upload->resource;
	const Resource *current = resource_load(upload->catalog, resource->id);

	if (current && !upload->replace)
		fail_resource_exists(resource->id);
	if (current && !string_equal(current->type, resource->type))
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Drop the resource first.",
				  "the type of resource \"%s\" is %s, and cannot be changed", resource->id.name,
				  current->type);
	return current != NULL;
}

static void
publish_upload(void *arg)
{
	const Upload *upload = arg;
	const Resource *resource = upload->resource;
	ResourceUpdate update = {
		.uri = resource->uri,
		.size = resource->size,
		.modified_millis = resource->modified_millis,
		.sets_comment = resource->comment != NULL,
		.comment = resource->comment,
	};

	/* Losing a race to create it leaves one to replace, and the other way round. */
	for (int attempt = 0; attempt < 3; attempt++)
	{
		if (finds_entry(upload)
				? resource_alter(upload->catalog, resource->id, &update) != CHANGE_NO_TARGET
				: resource_create(upload->catalog, resource))
			return;
	}
	fail_with(FAIL_CONFLICT, NULL, "Try again.",
			  "resource \"%s\" is being created and dropped concurrently", resource->id.name);
}

void
resource_put(Catalog *catalog, const Resource *resource, Bytes content, bool replace)
{
	Resource draft = *resource;
	Failure failure;

	file_io_require_writable(catalog->io);
	draft.uri = new_file_uri(catalog, resource->id);
	draft.size = (int64_t) content.length;
	draft.modified_millis = clock_millis();

	Upload upload = {catalog, resource_prepare(catalog, &draft), replace};

	if (!finds_entry(&upload))
		catalog_load_database(catalog, resource->id.database);
	if (!file_store(catalog->io, draft.uri, content, WRITE_NEW))
		fail(FAIL_IO, "file \"%s\" already exists", draft.uri);
	if (failure_catch(publish_upload, &upload, &failure))
		return;

	/* After any other failure the entry may have been written, so the file must stay. */
	if (failure.kind == FAIL_EXISTS || failure.kind == FAIL_BAD_ARGUMENT ||
		failure.kind == FAIL_FORBIDDEN)
		file_delete(catalog->io, draft.uri);
	failure_raise(&failure);
}
