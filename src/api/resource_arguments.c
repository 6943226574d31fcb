/*
 * resource_arguments.c
 *	  What the SQL functions for resources share.
 */
#include "postgres.h"

#include "api/resource_arguments.h"
#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_content.h"

NamedResource
arg_resource(FunctionCallInfo fcinfo)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);
	const char *database = arg_string(fcinfo, 1);

	return (NamedResource){catalog, {database, arg_string(fcinfo, 2)}};
}

NamedResource
arg_resource_to_change(FunctionCallInfo fcinfo)
{
	NamedResource target = arg_resource(fcinfo);

	resource_require_settled(target.catalog, target.id);
	return target;
}

void
row_add_resource(ResultRow *row, const Resource *resource)
{
	row_add_string(row, resource->id.database);
	row_add_string(row, resource->id.name);
	row_add_string(row, resource->type);
	row_add_string(row, resource->uri);
	row_add_string(row, resource->comment);
	row_add_size(row, resource->size);
	row_add_time(row, resource->modified_millis);
	row_add_string(row, resource->audit.owner);
	row_add_time(row, resource->audit.created_millis);
	row_add_string(row, resource->audit.created_by);
	row_add_time(row, resource->audit.updated_millis);
	row_add_string(row, resource->audit.updated_by);
	row_add_json(row, resource_properties_json(resource));
}

Datum
resource_result(FunctionCallInfo fcinfo, NamedResource target, const ResourceVersion *version)
{
	const Resource *resource = resource_require(target.catalog, target.id);
	ResultRow row = {0};

	row_add_resource(&row, version ? resource_at_version(resource, version) : resource);
	return row_result(fcinfo, &row);
}
