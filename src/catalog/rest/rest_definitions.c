/*
 * rest_definitions.c
 *	  Listing the functions and views of a REST catalog.
 */
#include "catalog/rest/rest_client.h"

typedef struct Routes
{
	const char *plural; /* a segment, and the member that lists names */
	const char *details;
	const char *details_member;
	const char *pattern;
} Routes;

static const Routes routes_of[] = {
	[DEFINITION_FUNCTION] = {"functions", "function-details", "functionDetails",
							 "functionNamePattern"},
	[DEFINITION_VIEW] = {"views", "view-details", "viewDetails", "viewNamePattern"},
};

/* A PageCheck.  A 404 may be about the route, or about a database that was dropped just now. */
static bool
note_if_found(RestReply reply, const void *is_found)
{
	return *(bool *) is_found = reply.code != 404 && reply.code != 501;
}

/* For a catalog that is older than the route for details. */
static void
add_one_by_one(Catalog *catalog, RestCall call, const char *database, const char *plural,
			   Json *items)
{
	bool is_found = false;

	call.path = REST_PATH("databases", database, plural);

	StringList names =
		rest_pager_names(rest_pager_open(catalog, &call, plural, note_if_found, &is_found));

	for (int i = 0; i < names.count; i++)
	{
		RestCall single = {.path = REST_PATH("databases", database, plural, names.items[i]),
						   .action = call.action};

		require_intact(catalog_name_is_usable(names.items[i]),
					   "could not %s: the catalog listed the name \"%s\"", call.action,
					   names.items[i]);

		RestReply reply = rest_try(catalog, &single);

		if (!rest_reply_is_missing(reply))
			json_append(items, rest_expect(catalog, &single, reply));
	}
}

const Json *
rest_list_definitions(Catalog *catalog, DefinitionKind kind, const char *database,
					  const char *prefix)
{
	const Routes *routes = &routes_of[kind];
	RestCall call = {
		.path = REST_PATH("databases", database, routes->details),
		.action = string_format("list the %s of Paimon database \"%s\"", routes->plural, database),
	};
	Json *items = json_new_array();
	bool is_found = true;

	rest_call_add_pattern(&call, routes->pattern, prefix);

	RestPager *pager =
		rest_pager_open(catalog, &call, routes->details_member, note_if_found, &is_found);

	/* The array shares each item, which thus outlives its page. */
	for (const Json *item; rest_pager_next(pager, &item);)
		json_append(items, item);
	if (!is_found)
		add_one_by_one(catalog, call, database, routes->plural, items);
	return items;
}
