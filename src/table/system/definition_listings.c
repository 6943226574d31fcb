/*
 * definition_listings.c
 *	  sys.functions and sys.views.
 */
#include "catalog/definitions.h"
#include "table/system/internal.h"

#define NAME_COLUMNS \
	{"database_name", "STRING"}, \
	{ \
		"name", "STRING" \
	}

static void
begin_definitions(ListingScan *scan, DefinitionKind kind)
{
	scan->state = definition_cursor_open(scan->catalog, kind, listing_name_filter(scan, 0),
										 listing_name_filter(scan, 1));
}

/* Fills the name, and the audit columns, which come last. */
static const Json *
next_definition(ListingScan *scan, Value *row)
{
	const Definition *definition = definition_cursor_next(scan->state);

	if (!definition)
		return NULL;
	row[0] = value_of_string(definition->database);
	row[1] = value_of_string(definition->name);
	listing_fill_audit(&row[scan->row_type->nfields - NAUDIT_COLUMNS], &definition->audit);
	return definition->json;
}

static Value
json_value(const Json *object, const char *key)
{
	const Json *member = json_member(object, key);

	return member ? value_of_string(json_format(member)) : NULL_VALUE;
}

static const ListingColumn function_columns[] = {
	NAME_COLUMNS,
	{"definitions", LISTING_JSON},
	{"input_params", LISTING_JSON},
	{"return_params", LISTING_JSON},
	{"deterministic", "BOOLEAN"},
	{"comment", "STRING"},
	{"options", LISTING_JSON},
	AUDIT_COLUMNS,
};

static void
begin_functions(ListingScan *scan)
{
	begin_definitions(scan, DEFINITION_FUNCTION);
}

static bool
next_function(ListingScan *scan, Value *row)
{
	const Json *function = next_definition(scan, row);

	if (!function)
		return false;
	row[2] = json_value(function, "definitions");
	row[3] = json_value(function, "inputParams");
	row[4] = json_value(function, "returnParams");
	row[5] = value_of_integer(json_get_boolean(function, "deterministic", false));
	row[6] = value_of_string(json_get_string(function, "comment", NULL));
	row[7] = json_value(function, "options");
	return true;
}

static const ListingColumn view_columns[] = {
	NAME_COLUMNS,
	{"query", "STRING"},
	{"dialects", LISTING_JSON},
	{"fields", LISTING_JSON},
	{"comment", "STRING"},
	{"options", LISTING_JSON},
	AUDIT_COLUMNS,
};

static void
begin_views(ListingScan *scan)
{
	begin_definitions(scan, DEFINITION_VIEW);
}

static bool
next_view(ListingScan *scan, Value *row)
{
	const Json *view = next_definition(scan, row);

	if (!view)
		return false;

	const Json *schema = json_member(view, "schema");

	row[2] = value_of_string(json_get_string(schema, "query", NULL));
	row[3] = json_value(schema, "dialects");
	row[4] = json_value(schema, "fields");
	row[5] = value_of_string(json_get_string(schema, "comment", NULL));
	row[6] = json_value(schema, "options");
	return true;
}

const Listing functions_listing =
	LISTING("functions", function_columns, begin_functions, next_function);
const Listing views_listing = LISTING("views", view_columns, begin_views, next_view);
