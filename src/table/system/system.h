/*
 * system.h
 *	  The system tables that list metadata, by name.
 */
#ifndef PAIMON_SYSTEM_H
#define PAIMON_SYSTEM_H

#include "table/system/listing.h"

/* What follows the $ in t$snapshots, in any letter case; NULL if unknown. */
extern const Listing *table_listing_find(const char *name);

/* The same for the tables of the database sys. */
extern const Listing *catalog_listing_find(const char *name);
extern StringList catalog_listing_names(void);

#endif /* PAIMON_SYSTEM_H */
