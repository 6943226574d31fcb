/*
 * resource_arguments.h
 *	  What the SQL functions for resources share.
 *
 * Each takes the server first, and most then the database and the name.
 */
#ifndef PAIMON_RESOURCE_ARGUMENTS_H
#define PAIMON_RESOURCE_ARGUMENTS_H

#include "api/api.h"
#include "catalog/resource/resource_history.h"

typedef struct NamedResource
{
	Catalog *catalog;
	ResourceName id;
} NamedResource;

/*
 * The first three arguments.  The second form raises if the transaction has
 * changed the resource.
 */
extern NamedResource arg_resource(FunctionCallInfo fcinfo);
extern NamedResource arg_resource_to_change(FunctionCallInfo fcinfo);

/* The columns of paimon.resource. */
extern void row_add_resource(ResultRow *row, const Resource *resource);

/*
 * The entry as a result.  It shows the version, if one is given, though another
 * may have followed.
 */
extern Datum resource_result(FunctionCallInfo fcinfo, NamedResource target,
							 const ResourceVersion *version);

#endif /* PAIMON_RESOURCE_ARGUMENTS_H */
