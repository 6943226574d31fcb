/*
 * resource_listings.c
 *	  sys.resources and sys.resource_contents.
 */
#include "table/system/resource_listings.h"

#include "base/memory.h"
#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_content.h"

static const ListingColumn resource_columns[] = {
	[RESOURCE_DATABASE_NAME] = {"database_name", "STRING"},
	[RESOURCE_NAME] = {"name", "STRING"},
	[RESOURCE_TYPE] = {"resource_type", "STRING"},
	[RESOURCE_URI] = {"uri", "STRING"},
	[RESOURCE_COMMENT] = {"comment", "STRING"},
	[RESOURCE_SIZE] = {"size", "BIGINT"},
	[RESOURCE_LAST_MODIFIED] = {"last_modified", LISTING_TIME},
	[RESOURCE_OWNER] = {"owner", "STRING"},
	[RESOURCE_CREATED_AT] = {"created_at", LISTING_TIME},
	[RESOURCE_CREATED_BY] = {"created_by", "STRING"},
	[RESOURCE_UPDATED_AT] = {"updated_at", LISTING_TIME},
	[RESOURCE_UPDATED_BY] = {"updated_by", "STRING"},
	[RESOURCE_PROPERTIES] = {"properties", LISTING_JSON},
};

/* It starts as the other does. */
static const ListingColumn content_columns[] = {
	{"database_name", "STRING"},
	{"name", "STRING"},
	{"content", "BYTES"},
};

static void
open_scan(ListingScan *scan, bool names_only)
{
	ResourceQuery query = {listing_name_filter(scan, RESOURCE_DATABASE_NAME),
						   listing_name_filter(scan, RESOURCE_NAME), names_only};

	scan->state = resource_scan_open(scan->catalog, query);
}

static const Resource *
next_name(ListingScan *scan, Value *row)
{
	const Resource *resource = resource_scan_next(scan->state);

	if (resource)
	{
		row[RESOURCE_DATABASE_NAME] = value_of_string(resource->id.database);
		row[RESOURCE_NAME] = value_of_string(resource->id.name);
	}
	return resource;
}

static void
begin_resources(ListingScan *scan)
{
	bool names_only = true;

	for (int column = RESOURCE_NAME + 1; column < RESOURCE_COLUMN_COUNT; column++)
		names_only &= !scan->wanted[column];
	open_scan(scan, names_only);
}

static bool
next_resource(ListingScan *scan, Value *row)
{
	const Resource *resource = next_name(scan, row);

	if (!resource)
		return false;
	row[RESOURCE_TYPE] = value_of_string(resource->type);
	row[RESOURCE_URI] = value_of_string(resource->uri);
	row[RESOURCE_COMMENT] = value_of_string(resource->comment);
	if (resource->size >= 0)
		row[RESOURCE_SIZE] = value_of_integer(resource->size);
	row[RESOURCE_LAST_MODIFIED] = listing_time(resource->modified_millis);
	listing_fill_audit(&row[RESOURCE_OWNER], &resource->audit);
	row[RESOURCE_PROPERTIES] = value_of_string(resource_properties_json(resource));
	return true;
}

static void
begin_contents(ListingScan *scan)
{
	open_scan(scan, true);
}

static bool
next_content(ListingScan *scan, Value *row)
{
	return next_name(scan, row) != NULL;
}

/* NULL for a resource that was dropped since it was listed. */
static Value
fetch_content(ListingScan *scan, const Value *row)
{
	ResourceName id = {string_of_bytes(row[RESOURCE_DATABASE_NAME].bytes),
					   string_of_bytes(row[RESOURCE_NAME].bytes)};
	const Resource *resource = resource_find(scan->catalog, id);

	if (!resource)
		return NULL_VALUE;

	InputFile *file = resource_open(scan->catalog, resource);
	ByteRange range = resource_clip_range(file, resource, (ByteRange){0, INT64_MAX});

	return value_of_bytes(file_read(file, range.offset, range.length));
}

const Listing resources_listing = {
	.name = "resources",
	.columns = resource_columns,
	.ncolumns = COUNT_OF(resource_columns),
	.begin = begin_resources,
	.next = next_resource,
};

const Listing resource_contents_listing = {
	.name = "resource_contents",
	.columns = content_columns,
	.ncolumns = COUNT_OF(content_columns),
	.begin = begin_contents,
	.next = next_content,
	.fetch_last = fetch_content,
};
