/*
 * resource_content.c
 *	  Reading the files that resources point to.
 */
#include "catalog/resource/resource_content.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "catalog/catalog_impl.h"
#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_files.h"
#include "io/crypto.h"

#define MAX_READ_ATTEMPTS 20

typedef struct Reading
{
	Catalog *catalog;
	ResourceName id;
	ResourceContent content;
	bool is_by_version; /* so the history has been consulted */
	void (*read)(const ResourceContent *content, void *arg);
	void *arg;
} Reading;

Resource *
resource_at_version(const Resource *resource, const ResourceVersion *version)
{
	Resource *copy = resource_copy(resource);

	if (!string_equal(version->uri, resource->uri))
	{
		copy->uri = version->uri;
		copy->modified_millis = version->size >= 0 ? version->created_millis : 0;
		copy->size = version->size;
	}
	return copy;
}

/* Leaves the resource NULL if there is none. */
static void
resolve(void *arg)
{
	Reading *reading = arg;
	Catalog *catalog = reading->catalog;
	const char *name = reading->id.name;
	const char *at = strrchr(name, '@');

	/* We create no name with an "@", but another client may have. */
	reading->content = (ResourceContent){.resource = resource_find(catalog, reading->id)};
	reading->is_by_version = !reading->content.resource && at;
	if (!reading->is_by_version)
		return;

	ResourceName id = {reading->id.database, string_of_bytes(bytes_of(name, at - name))};
	const Resource *entry = resource_load(catalog, id);
	const ResourceHistory *history = entry ? history_load(catalog, entry) : NULL;

	if (history)
	{
		const ResourceVersion *version = history_select(history, at + 1);
		Resource *resource = resource_at_version(history->resource, version);

		if (version->sha256)
			resource->size = version->size;
		reading->content = (ResourceContent){resource, version->sha256, NULL};
	}
}

const Resource *
resource_require(Catalog *catalog, ResourceName id)
{
	Reading reading = {.catalog = catalog, .id = id};

	resolve(&reading);
	if (!reading.content.resource)
		fail_no_resource(id);
	return reading.content.resource;
}

bool
resource_selects_version(Catalog *catalog, ResourceName id)
{
	Reading reading = {.catalog = catalog, .id = id};
	Failure failure;

	if (!failure_catch(resolve, &reading, &failure) && failure.kind != FAIL_NOT_FOUND)
		failure_raise(&failure);
	return reading.is_by_version && reading.content.resource;
}

static void
look_up_checksum(void *arg)
{
	Reading *reading = arg;
	Resource *resource = resource_copy(reading->content.resource);
	const ResourceVersion *version = history_current(history_read(reading->catalog, resource));

	resource->size = version->size;
	reading->content = (ResourceContent){resource, version->sha256, NULL};
}

static void
open_and_read(void *arg)
{
	Reading *reading = arg;
	ResourceContent *content = &reading->content;
	const char *slash = strrchr(content->resource->uri, '/');
	Failure failure;

	/* Only a file that we stored has a checksum.  Who may not read the history goes without. */
	if (!reading->is_by_version && slash && stored_file_kind(slash + 1, NULL) == STORED_VERSIONED &&
		!failure_catch(look_up_checksum, reading, &failure) && !history_is_off_limits(&failure))
		failure_raise(&failure);

	const Resource *resource = content->resource;

	/* Without a checksum the size is not trusted, since the file may change. */
	content->file = file_open(reading->catalog->io, resource->uri, UNKNOWN_SIZE);
	require_intact(!content->sha256 || content->file->size == resource->size,
				   "file \"%s\" has %" PRId64 " bytes, but was stored with %" PRId64,
				   content->file->uri, content->file->size, resource->size);
	reading->read(content, reading->arg);
}

bool
resource_try_read(Catalog *catalog, ResourceName id,
				  void (*read)(const ResourceContent *content, void *arg), void *arg)
{
	Reading reading = {.catalog = catalog, .id = id, .read = read, .arg = arg};
	Failure failure;

	resolve(&reading);
	for (int attempt = 1; reading.content.resource; attempt++)
	{
		const char *uri = reading.content.resource->uri;
		ErrorScope scope;

		if (failure_catch(open_and_read, &reading, &failure))
			return true;
		error_scope_enter(&scope, "file of resource", id.name);
		if (failure.kind != FAIL_MISSING_FILE || attempt == MAX_READ_ATTEMPTS)
			fail_at_resource_file(catalog, uri, failure);
		resolve(&reading);
		if (reading.content.resource && string_equal(reading.content.resource->uri, uri))
			failure_raise(&failure);
		error_scope_leave(&scope);
	}
	return false;
}

void
resource_read(Catalog *catalog, ResourceName id,
			  void (*read)(const ResourceContent *content, void *arg), void *arg)
{
	if (!resource_try_read(catalog, id, read, arg))
		fail_no_resource(id);
}

typedef struct Streaming
{
	int64_t chunk_size;
	FileStream *stream;
} Streaming;

static void
open_stream(const ResourceContent *content, void *arg)
{
	Streaming *streaming = arg;

	streaming->stream = file_stream_open(content->file, streaming->chunk_size, content->sha256);
}

FileStream *
resource_stream(Catalog *catalog, ResourceName id, int64_t chunk_size)
{
	Streaming streaming = {chunk_size, NULL};

	resource_read(catalog, id, open_stream, &streaming);
	return streaming.stream;
}

ByteRange
content_clip_range(const ResourceContent *content, ByteRange range)
{
	range.offset = LESSER(range.offset, content->file->size);
	range.length = LESSER(range.length, content->file->size - range.offset);
	if (range.length > MAX_VALUE_BYTES)
		fail_with(FAIL_LIMIT,
				  string_format("It would take %" PRId64
								" bytes, and a bytea holds less than 1 GB.",
								range.length),
				  "Read it in chunks with paimon.stream_resource().",
				  "resource \"%s\" is too large to read at once", content->resource->id.name);
	return range;
}

void
content_verify(const ResourceContent *content, Bytes bytes)
{
	if (!content->sha256 || (int64_t) bytes.length != content->file->size)
		return;

	Sha256 *sha = sha256_begin();

	sha256_add(sha, bytes);
	file_require_checksum(content->file, sha256_finish(sha), content->sha256);
}
