/*
 * udf_functions.c
 *	  paimon.create_function and drop_function.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "api/resource_arguments.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "catalog/definitions.h"
#include "catalog/resource/resource_content.h"

PG_FUNCTION_INFO_V1(paimon_create_function);
PG_FUNCTION_INFO_V1(paimon_drop_function);

static const Json *
arg_json_object(FunctionCallInfo fcinfo, int position)
{
	arg_require(fcinfo, position);

	const char *text = DatumGetCString(DirectFunctionCall1(jsonb_out, PG_GETARG_DATUM(position)));
	const char *problem;
	const Json *json = json_try_parse(bytes_of_string(string_from_server(text)), &problem);

	if (!json_holds_object(json))
		fail(FAIL_BAD_ARGUMENT, "argument \"definition\" must be a JSON object");
	return json;
}

/* (server, database, name, definition, resources, if_not_exists) */
Datum
paimon_create_function(PG_FUNCTION_ARGS)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);
	const char *database = arg_string(fcinfo, 1);
	const char *name = arg_string(fcinfo, 2);
	const Json *definition = arg_json_object(fcinfo, 3);
	StringList resources = arg_strings(fcinfo, 4);
	const Resource **files = mem_new_array(const Resource *, resources.count);

	for (int i = 0; i < resources.count; i++)
		files[i] = resource_require(catalog, (ResourceName){database, resources.items[i]});

	bool created =
		catalog_create_function(catalog, database, name, definition, files, resources.count);

	if (!created && !arg_flag(fcinfo, 5))
		fail(FAIL_EXISTS, "function \"%s\" already exists in Paimon database \"%s\"", name,
			 database);
	PG_RETURN_BOOL(created);
}

/* (server, database, name, if_exists) */
Datum
paimon_drop_function(PG_FUNCTION_ARGS)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);
	const char *database = arg_string(fcinfo, 1);
	const char *name = arg_string(fcinfo, 2);
	bool dropped = catalog_drop_function(catalog, database, name);

	if (!dropped && !arg_flag(fcinfo, 3))
		fail(FAIL_NOT_FOUND, "function \"%s\" does not exist in Paimon database \"%s\"", name,
			 database);
	PG_RETURN_BOOL(dropped);
}
