/*
 * resource_listings.h
 *	  The columns of sys.resources, which are also those of type paimon.resource.
 */
#ifndef PAIMON_RESOURCE_LISTINGS_H
#define PAIMON_RESOURCE_LISTINGS_H

#include "table/system/listing.h"

typedef enum ResourceColumn
{
	RESOURCE_DATABASE_NAME,
	RESOURCE_NAME,
	RESOURCE_TYPE,
	RESOURCE_URI,
	RESOURCE_COMMENT,
	RESOURCE_SIZE,
	RESOURCE_LAST_MODIFIED,
	RESOURCE_OWNER,
	RESOURCE_CREATED_AT,
	RESOURCE_CREATED_BY,
	RESOURCE_UPDATED_AT,
	RESOURCE_UPDATED_BY,
	RESOURCE_PROPERTIES,
	RESOURCE_COLUMN_COUNT,
} ResourceColumn;

#endif /* PAIMON_RESOURCE_LISTINGS_H */
