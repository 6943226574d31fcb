/*
 * resource_expiry.h
 *	  Removing old versions of resources, and the files that nothing needs.
 */
#ifndef PAIMON_RESOURCE_EXPIRY_H
#define PAIMON_RESOURCE_EXPIRY_H

#include "catalog/resource/resource_history.h"

typedef struct ExpiryRequest
{
	const char *database; /* NULL for all, as is the name */
	const char *name;
	int retain_min;			   /* the newest so many versions stay; at least 1 */
	int64_t older_than_millis; /* only what was created before it goes */
	bool is_dry_run;
} ExpiryRequest;

typedef struct Expired
{
	ResourceName id;
	ResourceVersion version; /* numbered 0 for a file that was no version's */
} Expired;

typedef struct ExpiredList
{
	Expired *items;
	int count;
} ExpiredList;

extern ExpiredList resource_expire(Catalog *catalog, const ExpiryRequest *request);

#endif /* PAIMON_RESOURCE_EXPIRY_H */
