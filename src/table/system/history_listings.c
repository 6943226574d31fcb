/*
 * history_listings.c
 *	  sys.resource_versions, resource_version_contents and resource_usage.
 */
#include "catalog/resource/resource_usage.h"
#include "table/system/internal.h"
#include "table/system/resource_listings.h"

typedef struct HistoryWalk
{
	ResourceCursor *cursor;
	Arena *arena; /* for the resource in hand */
	const ResourceHistory *history;
	int next_row;
	FunctionFiles files;
	FunctionFiles users; /* of the resource in hand */
} HistoryWalk;

static void
begin_histories(ListingScan *scan)
{
	HistoryWalk *walk = scan->state = mem_new(HistoryWalk);

	walk->cursor = resource_cursor_open(scan->catalog, resource_listing_query(scan, false));
	walk->arena = arena_create("paimon_fdw listed history");
}

/* False at the end. */
static bool
next_history(ListingScan *scan)
{
	HistoryWalk *walk = scan->state;
	Arena *caller = arena_switch(walk->arena);
	const Resource *resource;

	walk->history = NULL;
	walk->next_row = 0;
	do
	{
		arena_reset(walk->arena);
		resource = resource_cursor_next(walk->cursor);
		if (resource && resource->uri)
			walk->history = history_load(scan->catalog, resource);
	} while (resource && !walk->history);
	if (walk->history && walk->files.count > 0)
		walk->users = resource_users(walk->files, walk->history);
	arena_switch(caller);
	return walk->history != NULL;
}

static const ListingColumn version_columns[] = {
	{"database_name", "STRING"},  {"name", "STRING"},
	{"version", "INT"},			  {"uri", "STRING"},
	{"size", "BIGINT"},			  {"sha256", "STRING"},
	{"created_at", LISTING_TIME}, {"created_by", "STRING"},
	{"aliases", LISTING_STRINGS}, {"is_current", "BOOLEAN"},
	{"content", "BYTES"}, /* of resource_version_contents only */
};

static bool
next_version(ListingScan *scan, Value *row)
{
	HistoryWalk *walk = scan->state;

	while (!walk->history || walk->next_row == walk->history->nversions)
	{
		if (!next_history(scan))
			return false;
	}

	const ResourceVersion *version = &walk->history->versions[walk->next_row++];
	StringList aliases = history_aliases_of(walk->history, version->number);

	resource_listing_fill_name(row, walk->history->resource);
	row[2] = value_of_integer(version->number);
	row[3] = value_of_string(version->uri);
	if (version->size >= 0)
		row[4] = value_of_integer(version->size);
	row[5] = value_of_string(version->sha256);
	row[6] = listing_time(version->created_millis);
	row[7] = value_of_string(version->created_by);
	row[8] = value_of_strings(&aliases);
	row[9] = value_of_integer(version == history_current(walk->history));
	return true;
}

static Value
fetch_version(ListingScan *scan, const Value *row)
{
	return resource_listing_content(scan, row, string_format("@%d", (int) row[2].integer));
}

static const ListingColumn usage_columns[] = {
	{"database_name", "STRING"},
	{"name", "STRING"},
	{"function_database", "STRING"},
	{"function_name", "STRING"},
};

static void
begin_usage(ListingScan *scan)
{
	begin_histories(scan);
	((HistoryWalk *) scan->state)->files = catalog_function_files(scan->catalog);
}

static bool
next_usage(ListingScan *scan, Value *row)
{
	HistoryWalk *walk = scan->state;

	while (!walk->history || walk->next_row == walk->users.count)
	{
		if (walk->files.count == 0 || !next_history(scan))
			return false;
	}

	const FunctionFile *user = &walk->users.items[walk->next_row++];

	resource_listing_fill_name(row, walk->history->resource);
	row[2] = value_of_string(user->database);
	row[3] = value_of_string(user->function);
	return true;
}

const Listing resource_versions_listing = {
	"resource_versions", version_columns, COUNT_OF(version_columns) - 1,
	begin_histories,	 next_version,	  NULL};
const Listing resource_version_contents_listing = {"resource_version_contents",
												   version_columns,
												   COUNT_OF(version_columns),
												   begin_histories,
												   next_version,
												   fetch_version};
const Listing resource_usage_listing =
	LISTING("resource_usage", usage_columns, begin_usage, next_usage);
