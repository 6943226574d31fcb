/*
 * resource_upload.c
 *	  Storing the content of a resource.
 *
 * The file is whole before anything points to it, and no lock is held while it is written.
 */
#include "catalog/resource/resource_upload.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "catalog/resource/resource_files.h"
#include "catalog/resource/resource_versions.h"
#include "io/crypto.h"

typedef struct Upload
{
	Catalog *catalog;
	Resource *resource;
	bool replace;
	ByteSource source;
	bool is_reading; /* so a failure is the source's */
	NewFile file;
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

static Bytes
next_piece(Upload *upload)
{
	upload->is_reading = true;

	Bytes piece = upload->source.next(upload->source.arg);

	upload->is_reading = false;
	return piece;
}

static void
store_file(void *arg)
{
	Upload *upload = arg;
	Resource *resource = upload->resource;
	Arena *arena = arena_create("paimon_fdw stored resource");
	Arena *caller = arena_switch(arena);
	OutputFile *file = file_create(catalog_file_io(upload->catalog), resource->uri, WRITE_UNIQUE);
	Sha256 *sha = sha256_begin();

	file_set_source(file, upload->source.file);
	resource->size = 0;
	for (Bytes piece; (piece = next_piece(upload)).length > 0;)
	{
		sha256_add(sha, piece);
		file_write(file, piece);
		resource->size += (int64_t) piece.length;
	}
	if (!file_finish(file))
		fail(FAIL_IO, "file \"%s\" already exists", resource->uri);
	resource->modified_millis = clock_millis();
	arena_switch(caller);
	upload->file = (NewFile){resource, bytes_to_hex(sha256_finish(sha)), false};
	arena_delete(arena);
}

static void
publish_file(void *arg)
{
	Upload *upload = arg;

	/* Losing a race to create it leaves one to replace, and the other way round. */
	for (int attempt = 0; attempt < 3; attempt++)
	{
		if (finds_entry(upload) ? resource_switch_to_file(upload->catalog, &upload->file)
								: resource_create_with_file(upload->catalog, &upload->file))
			return;
	}
	fail_with(FAIL_CONFLICT, NULL, "Try again.",
			  "resource \"%s\" is being created and dropped concurrently",
			  upload->resource->id.name);
}

static void
delete_file(void *arg)
{
	const Upload *upload = arg;

	file_delete(catalog_file_io(upload->catalog), upload->resource->uri);
}

ResourceVersion
resource_put(Catalog *catalog, const Resource *resource, bool replace, ByteSource source)
{
	Resource draft = *resource;
	Failure failure;
	Failure ignored;

	file_io_require_writable(catalog_file_io(catalog));
	draft.uri = stored_file_new_uri(catalog, resource->id);

	Upload upload = {catalog, resource_prepare(catalog, &draft), replace, .source = source};

	if (!finds_entry(&upload))
		catalog_load_database(catalog, resource->id.database);
	if (!failure_catch(store_file, &upload, &failure))
		fail_at_resource_file(catalog, upload.is_reading ? NULL : draft.uri, failure);
	if (failure_catch(publish_file, &upload, &failure))
		return (ResourceVersion){.uri = upload.resource->uri,
								 .size = upload.resource->size,
								 .sha256 = upload.file.sha256,
								 .created_millis = upload.resource->modified_millis};

	/* Unless the catalog refused, the entry may have been written, so the file must stay. */
	if (!upload.file.may_be_in_use || failure.kind == FAIL_EXISTS ||
		failure.kind == FAIL_BAD_ARGUMENT || failure.kind == FAIL_FORBIDDEN)
		failure_catch(delete_file, &upload, &ignored);
	failure_raise(&failure);
}
