/*
 * resource_listings.h
 *	  The columns of sys.resources, which are also those of type paimon.resource.
 */
#ifndef PAIMON_RESOURCE_LISTINGS_H
#define PAIMON_RESOURCE_LISTINGS_H

#include "catalog/resource/resource.h"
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

/* For the other listings that start with a resource's database and name. */
extern ResourceQuery resource_listing_query(const ListingScan *scan, bool names_only);
extern void resource_listing_fill_name(Value *row, const Resource *resource);

/* Of the row's name followed by the suffix.  NULL for a resource that was dropped meanwhile. */
extern Value resource_listing_content(ListingScan *scan, const Value *row, const char *suffix);

#endif /* PAIMON_RESOURCE_LISTINGS_H */
