/*
 * resource_functions.c
 *	  The SQL functions for the entries of resources.
 *
 * Those that read see the transaction's changes to sys.resources.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"

#include "api/resource_arguments.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_drop.h"
#include "catalog/resource/resource_versions.h"

PG_FUNCTION_INFO_V1(paimon_create_resource);
PG_FUNCTION_INFO_V1(paimon_get_resource);
PG_FUNCTION_INFO_V1(paimon_list_resources);
PG_FUNCTION_INFO_V1(paimon_alter_resource);
PG_FUNCTION_INFO_V1(paimon_drop_resource);

/* (..., resource_type, uri, comment, if_not_exists, properties) */
Datum
paimon_create_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);
	Resource resource = {
		.id = target.id,
		.type = arg_string(fcinfo, 3),
		.uri = arg_string(fcinfo, 4),
		.comment = arg_string_or_null(fcinfo, 5),
		.size = UNKNOWN_SIZE,
		.properties = arg_properties(fcinfo, 7),
	};
	bool created = resource_create(target.catalog, &resource);

	if (!created && !arg_flag(fcinfo, 6))
		fail_resource_exists(target.id);
	PG_RETURN_BOOL(created);
}

Datum
paimon_get_resource(PG_FUNCTION_ARGS)
{
	return resource_result(fcinfo, arg_resource(fcinfo), NULL);
}

typedef struct ResourceList
{
	Catalog *catalog;
	ResourceScan *scan;
	text *pattern; /* may be NULL */

	/*
	 * An empty list must become an error if this database does not exist.  NULL once
	 * it has a row.
	 */
	const char *unconfirmed_database;
} ResourceList;

static NameFilter
filter_of_pattern(const char *pattern)
{
	size_t literal = strcspn(pattern, "%_\\");

	return (NameFilter){pnstrdup(pattern, literal), pattern[literal] == '\0'};
}

static void *
begin_list(FunctionCallInfo fcinfo)
{
	ResourceList *list = mem_new(ResourceList);
	const char *database = arg_string_or_null(fcinfo, 1);
	const char *pattern = arg_string_or_null(fcinfo, 2);
	ResourceQuery query = {
		.database = {database ? database : "", database != NULL},
		.name = filter_of_pattern(pattern ? pattern : "%"),
	};

	list->catalog = arg_catalog(fcinfo, 0);
	list->scan = resource_scan_open(list->catalog, query);
	list->pattern = pattern ? PG_GETARG_TEXT_P_COPY(2) : NULL;
	list->unconfirmed_database = database;
	return list;
}

static bool
is_like(const char *name, text *pattern)
{
	return DatumGetBool(DirectFunctionCall2Coll(textlike, C_COLLATION_OID,
												CStringGetTextDatum(string_to_server(name)),
												PointerGetDatum(pattern)));
}

static bool
next_listed(void *state, ResultRow *row)
{
	ResourceList *list = state;
	Arena *arena = arena_create("paimon_fdw listed resource");
	Arena *caller = arena_switch(arena);
	const Resource *resource;

	while ((resource = resource_scan_next(list->scan)) != NULL)
	{
		list->unconfirmed_database = NULL;
		if (!list->pattern || is_like(resource->id.name, list->pattern))
			break;
		arena_reset(arena);
	}
	arena_switch(caller);
	if (resource)
		row_add_resource(row, resource);
	else if (list->unconfirmed_database)
		catalog_load_database(list->catalog, list->unconfirmed_database);
	arena_delete(arena);
	return resource != NULL;
}

/* (server, database, pattern) */
Datum
paimon_list_resources(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_list, next_listed);
}

/* (..., uri, comment, clear_comment, if_exists, set_properties, remove_properties) */
Datum
paimon_alter_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);
	ResourceUpdate update = {
		.uri = arg_string_or_null(fcinfo, 3),
		.sets_comment = !PG_ARGISNULL(4) || arg_flag(fcinfo, 5),
		.comment = arg_string_or_null(fcinfo, 4),
		.properties = arg_properties(fcinfo, 7),
	};
	StringList removed = arg_strings(fcinfo, 8);

	if (update.comment && arg_flag(fcinfo, 5))
		fail(FAIL_BAD_ARGUMENT, "a comment cannot be both set and cleared");
	for (int i = 0; i < removed.count; i++)
	{
		check_interrupts();
		if (properties_get(&update.properties, removed.items[i], NULL))
			fail(FAIL_BAD_ARGUMENT, "property \"%s\" cannot be both set and removed",
				 removed.items[i]);
		*array_push(update.properties.items, update.properties.count) =
			(Property){removed.items[i], NULL};
	}

	ChangeOutcome outcome = resource_alter(target.catalog, target.id, &update);

	if (outcome == CHANGE_NO_TARGET && !arg_flag(fcinfo, 6))
		fail_no_resource(target.id);
	PG_RETURN_BOOL(outcome == CHANGE_MADE);
}

/* (..., if_exists, purge) */
Datum
paimon_drop_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);
	bool dropped = arg_flag(fcinfo, 4) ? resource_purge(target.catalog, target.id)
									   : resource_drop(target.catalog, target.id, NULL);

	if (!dropped && !arg_flag(fcinfo, 3))
		fail_no_resource(target.id);
	PG_RETURN_BOOL(dropped);
}
