/*
 * rest_resources.c
 *	  Resources of a REST catalog.
 *
 * The routes have no conditional change, so of two clients that change the same
 * thing at the same moment, the later wins.
 */
#include "catalog/resource/resource_store.h"

#include "base/memory.h"
#include "catalog/rest/rest_client.h"

static const char *
action_on(const char *verb, ResourceName id)
{
	return string_format("%s resource \"%s\" in Paimon database \"%s\"", verb, id.name,
						 id.database);
}

/*
 * A 404 that names no kind of object may be about a resource or about its route.
 * The listing of all resources names no object, so it tells the two apart.
 */
static bool
has_resource_routes(Catalog *catalog)
{
	RestCall call = {.path = REST_PATH("resources"), .action = "list resources"};

	properties_set(&call.query, "maxResults", "1");

	RestReply reply = rest_try(catalog, &call);

	if (reply.code == 404 || reply.code == 501)
		return false;
	if (reply.code != 403)
		rest_expect(catalog, &call, reply);
	return true;
}

/* This function and the next have the signature of a PageCheck. */
static bool
require_routes(RestReply reply, const void *arg)
{
	Catalog *catalog = (Catalog *) arg;

	if (reply.code == 501 || (reply.code == 404 && !reply.subject &&
							  !(reply.is_protocol_error && has_resource_routes(catalog))))
		fail_with(
			FAIL_UNSUPPORTED, reply.detail,
			"A server whose \"warehouse\" is a directory or bucket keeps resources without a catalog's help.",
			"the catalog of server \"%s\" does not support resources",
			catalog->config.policy.server);
	return true;
}

/* False if the reply says that something is missing. */
static bool
is_found(RestReply reply, const void *catalog)
{
	return require_routes(reply, catalog) && !rest_reply_is_missing(reply);
}

/* NULL if there is no such resource. */
static const Json *
fetch_entry(Catalog *catalog, ResourceName id)
{
	RestCall call = {
		.path = REST_PATH("databases", id.database, "resources", id.name),
		.action = action_on("load", id),
	};
	RestReply reply = rest_try(catalog, &call);

	return is_found(reply, catalog) ? rest_expect(catalog, &call, reply) : NULL;
}

typedef struct Entry
{
	ResourceName id;
	const Json *json;
	Resource *resource;
} Entry;

static void
parse_entry(void *arg)
{
	Entry *entry = arg;
	ErrorScope scope;

	error_scope_enter(&scope, "catalog's entry for resource", entry->id.name);
	entry->resource = resource_from_json(entry->id, entry->json);
	error_scope_leave(&scope);

	/* Clients do not send a size, and catalogs say 0 when they have none. */
	if (entry->resource->size <= 0)
		entry->resource->size = UNKNOWN_SIZE;
}

static Resource *
rest_load(Catalog *catalog, ResourceName id)
{
	Entry entry = {id, fetch_entry(catalog, id), NULL};

	if (entry.json)
		parse_entry(&entry);
	return entry.resource;
}

static bool
is_stored_as(Catalog *catalog, const Resource *resource)
{
	const Resource *stored = rest_load(catalog, resource->id);

	return stored && string_equal(stored->uri, resource->uri) &&
		   string_equal(stored->type, resource->type) &&
		   string_equal(stored->comment ? stored->comment : "",
						resource->comment ? resource->comment : "");
}

static bool
rest_create(Catalog *catalog, const Resource *resource)
{
	Json *body = json_new_object();

	json_put(body, "name", json_new_string(resource->id.name));
	json_put(body, "comment", json_new_string(resource->comment));
	json_put(body, "uri", json_new_string(resource->uri));
	json_put(body, "resourceType", json_new_string(resource->type));

	RestCall call = {
		.method = "POST",
		.path = REST_PATH("databases", resource->id.database, "resources"),
		.body = body,
		.action = action_on("create", resource->id),
	};
	RestReply reply = rest_try(catalog, &call);

	if (!is_found(reply, catalog))
		fail_no_database(resource->id.database, reply.detail);

	/* The duplicate may be the work of an attempt whose reply was lost. */
	if (reply.code == 409)
		return reply.was_repeated && is_stored_as(catalog, resource);
	rest_expect(catalog, &call, reply);
	return true;
}

static void
add_change(Json *changes, const char *action, const char *key, const char *value)
{
	Json *change = json_new_object();

	json_put(change, "action", json_new_string(action));
	json_put(change, key, json_new_string(value));
	json_append(changes, change);
}

static bool
rest_replace(Catalog *catalog, const Resource *before, const Resource *after)
{
	Json *body = json_new_object();
	Json *changes = json_new_array();

	if (!string_equal(before->uri, after->uri))
		add_change(changes, "updateUri", "uri", after->uri);
	if (!string_equal(before->comment, after->comment))
		add_change(changes, "updateComment", "comment", after->comment);
	json_put(body, "changes", changes);

	RestCall call = {
		.method = "POST",
		.path = REST_PATH("databases", after->id.database, "resources", after->id.name),
		.body = body,
		.action = action_on("alter", after->id),
	};
	RestReply reply = rest_try(catalog, &call);

	if (!is_found(reply, catalog))
		return false;
	rest_expect(catalog, &call, reply);
	return true;
}

static bool
rest_drop(Catalog *catalog, ResourceName id)
{
	RestCall call = {
		.method = "DELETE",
		.path = REST_PATH("databases", id.database, "resources", id.name),
		.action = action_on("drop", id),
	};
	RestReply reply = rest_try(catalog, &call);

	if (!is_found(reply, catalog))
		return reply.was_repeated;
	rest_expect(catalog, &call, reply);
	return true;
}

/* The cheapest way to answer a query. */
typedef enum Route
{
	ROUTE_UNCHOSEN,
	ROUTE_SINGLE,  /* D/resources/NAME */
	ROUTE_NAMES,   /* D/resources */
	ROUTE_DETAILS, /* D/resource-details, for each database */
	ROUTE_GLOBAL,  /* resources, and the single route for any details */
} Route;

typedef struct RestCursor
{
	ResourceCursor base;
	Route route;
	StringList databases; /* of ROUTE_GLOBAL, one that stands for all */
	int next_database;
	Arena *pager_arena;
	RestPager *pager; /* for the database before that one */
} RestCursor;

static void
choose_route(RestCursor *cursor)
{
	const ResourceQuery *query = &cursor->base.query;
	Arena *caller = arena_switch(cursor->base.arena);
	Route route;

	if (query->database.is_exact)
		route = query->name.is_exact ? ROUTE_SINGLE
				: query->names_only	 ? ROUTE_NAMES
									 : ROUTE_DETAILS;
	else
		route = query->name.is_exact || query->names_only ? ROUTE_GLOBAL : ROUTE_DETAILS;

	if (route == ROUTE_DETAILS && !query->database.is_exact)
		cursor->databases = catalog_list_databases(cursor->base.catalog, query->database.prefix);
	else
		string_list_add(&cursor->databases, query->database.prefix);
	cursor->pager_arena = arena_create("paimon_fdw resource listing");
	cursor->route = route;
	arena_switch(caller);
}

static void
open_pager(RestCursor *cursor, const char *database)
{
	Catalog *catalog = cursor->base.catalog;
	Arena *caller = arena_switch(cursor->pager_arena);
	RestCall call = {
		.path = REST_PATH("databases", database,
						  cursor->route == ROUTE_NAMES ? "resources" : "resource-details"),
		.action = string_format("list the resources of Paimon database \"%s\"", database),
	};
	RestCall global = {.path = REST_PATH("resources"), .action = "list resources"};
	PageCheck check = is_found;

	if (cursor->route == ROUTE_GLOBAL)
	{
		call = global;
		check = require_routes; /* it names no database that could be missing */
		rest_call_add_pattern(&call, "databaseNamePattern", database);
	}
	rest_call_add_pattern(&call, "resourceNamePattern", cursor->base.query.name.prefix);
	cursor->pager = rest_pager_open(catalog, &call, "resources", check, catalog);
	arena_switch(caller);
}

static bool
next_item(RestCursor *cursor, const Json **item)
{
	while (!cursor->pager || !rest_pager_next(cursor->pager, item))
	{
		cursor->pager = NULL;
		arena_reset(cursor->pager_arena);
		if (cursor->next_database == cursor->databases.count)
			return false;

		const char *database = cursor->databases.items[cursor->next_database++];

		if (cursor->route == ROUTE_GLOBAL || catalog_name_is_usable(database))
			open_pager(cursor, database);
	}
	return true;
}

static const char *
usable_name(const Json *json)
{
	return json_holds_string(json) && catalog_name_is_usable(json_as_string(json))
			   ? json_as_string(json)
			   : NULL;
}

/* A part that the item lacks is NULL. */
static ResourceName
id_of_item(const RestCursor *cursor, const Json *item)
{
	const char *database = cursor->databases.items[cursor->next_database - 1];
	const Json *object = json_holds_object(item) ? item : NULL;

	if (cursor->route == ROUTE_GLOBAL)
		return (ResourceName){usable_name(json_member(object, "database")),
							  usable_name(json_member(object, "object"))};
	return (ResourceName){
		database, usable_name(cursor->route == ROUTE_NAMES ? item : json_member(object, "name"))};
}

static Resource *
name_alone(ResourceName id)
{
	Resource *resource = mem_new(Resource);

	*resource = (Resource){.id = id, .size = UNKNOWN_SIZE};
	return resource;
}

/* A malformed entry keeps its row, since the routes that list only names would show it too. */
static const Resource *
listed_resource(ResourceCursor *cursor, ResourceName id, const Json *json)
{
	Entry entry = {id, json, NULL};
	Failure failure;

	if (!json || failure_catch(parse_entry, &entry, &failure))
		return entry.resource;
	cursor->has_met_malformed = true;
	warn_with(string_format("In the catalog's reply, %s.", failure.message),
			  "showing only the name of malformed resource \"%s\" in Paimon database \"%s\"",
			  id.name, id.database);
	return name_alone(id);
}

static const Resource *
rest_next(ResourceCursor *base)
{
	RestCursor *cursor = (RestCursor *) base;
	const ResourceQuery *query = &base->query;
	const Resource *resource = NULL;
	const Json *item;

	if (cursor->route == ROUTE_UNCHOSEN)
		choose_route(cursor);
	if (cursor->route == ROUTE_SINGLE)
	{
		ResourceName id = {query->database.prefix, query->name.prefix};

		base->is_exhausted = true;
		return listed_resource(base, id, fetch_entry(base->catalog, id));
	}
	while (!resource && next_item(cursor, &item))
	{
		ResourceName id = id_of_item(cursor, item);

		if (!id.database || !id.name)
		{
			base->has_met_malformed = true;
			warn_with(NULL, "skipping a resource that the catalog listed without a usable name");
		}
		else if (!resource_query_accepts(query, id))
			continue;
		else if (query->names_only)
			resource = name_alone(id);
		else
			resource = listed_resource(
				base, id, cursor->route == ROUTE_DETAILS ? item : fetch_entry(base->catalog, id));
	}
	return resource;
}

const ResourceStore rest_resources = {
	.load = rest_load,
	.create = rest_create,
	.replace = rest_replace,
	.drop = rest_drop,
	.cursor_size = sizeof(RestCursor),
	.next = rest_next,
};
