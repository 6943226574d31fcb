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

ResourceQuery
resource_listing_query(const ListingScan *scan, bool names_only)
{
	return (ResourceQuery){listing_name_filter(scan, RESOURCE_DATABASE_NAME),
						   listing_name_filter(scan, RESOURCE_NAME), names_only};
}

void
resource_listing_fill_name(Value *row, const Resource *resource)
{
	row[RESOURCE_DATABASE_NAME] = value_of_string(resource->id.database);
	row[RESOURCE_NAME] = value_of_string(resource->id.name);
}

static void
begin_resources(ListingScan *scan)
{
	bool names_only = true;

	for (int column = RESOURCE_NAME + 1; column < RESOURCE_COLUMN_COUNT; column++)
		names_only &= !scan->wanted[column];
	scan->state = resource_scan_open(scan->catalog, resource_listing_query(scan, names_only));
}

static bool
next_resource(ListingScan *scan, Value *row)
{
	const Resource *resource = resource_scan_next(scan->state);

	if (!resource)
		return false;
	resource_listing_fill_name(row, resource);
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

typedef struct ContentScan
{
	ResourceScan *resources; /* NULL once they are all listed */
	ResourceName *selected;	 /* the NAME@VERSION and NAME@ALIAS that the conditions ask for */
	int nselected;
} ContentScan;

static void
add_selected(const ListingScan *scan, const char *name)
{
	ContentScan *contents = scan->state;
	const char *at = strrchr(name, '@');

	if (!at)
		return;

	ResourceQuery query = resource_listing_query(scan, true);

	query.name = (NameFilter){string_of_bytes(bytes_of(name, at - name)), true};

	ResourceCursor *cursor = resource_cursor_open(scan->catalog, query);

	for (const Resource *resource; (resource = resource_cursor_next(cursor)) != NULL;)
	{
		ResourceName id = {string_copy(resource->id.database), name};

		/* A view that hides a resource by its name would not hide it under this one. */
		if (scan->context->is_for_another)
			fail_with(FAIL_UNSUPPORTED, NULL, "Define the view on sys.resource_version_contents.",
					  "cannot read \"%s\" through another role's view of sys.resource_contents",
					  name);
		if (resource_selects_version(scan->catalog, id))
			*array_push(contents->selected, contents->nselected) = id;
	}
}

static void
begin_contents(ListingScan *scan)
{
	ContentScan *contents = scan->state = mem_new(ContentScan);
	const Predicate *names = predicate_find_list(scan->predicate, RESOURCE_NAME);

	contents->resources = resource_scan_open(scan->catalog, resource_listing_query(scan, true));
	for (int i = 0; names && i < names->nliterals; i++)
		add_selected(scan, string_of_bytes(names->literals[i].bytes));
}

static bool
next_content(ListingScan *scan, Value *row)
{
	ContentScan *contents = scan->state;
	const Resource *resource = contents->resources ? resource_scan_next(contents->resources) : NULL;

	if (resource)
	{
		resource_listing_fill_name(row, resource);
		return true;
	}
	contents->resources = NULL;
	if (contents->nselected == 0)
		return false;
	contents->nselected--;
	resource_listing_fill_name(row, &(Resource){.id = *contents->selected++});
	return true;
}

static void
read_whole(const ResourceContent *content, void *value)
{
	ByteRange range = content_clip_range(content, (ByteRange){0, INT64_MAX});
	Bytes bytes = file_read(content->file, range.offset, range.length);

	content_verify(content, bytes);
	*(Value *) value = value_of_bytes(bytes);
}

Value
resource_listing_content(ListingScan *scan, const Value *row, const char *suffix)
{
	ResourceName id = {string_of_bytes(row[RESOURCE_DATABASE_NAME].bytes),
					   string_format("%s%s", string_of_bytes(row[RESOURCE_NAME].bytes), suffix)};
	Value value = NULL_VALUE;

	resource_try_read(scan->catalog, id, read_whole, &value);
	return value;
}

static Value
fetch_content(ListingScan *scan, const Value *row)
{
	return resource_listing_content(scan, row, "");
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
