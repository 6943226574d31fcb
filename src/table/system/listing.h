/*
 * listing.h
 *	  System tables whose rows come from metadata, such as t$snapshots and
 *	  sys.resources.
 *
 * A listing gives one row at a time, and is asked for no more than the query
 * consumes, so LIMIT stops its requests.
 */
#ifndef PAIMON_LISTING_H
#define PAIMON_LISTING_H

#include "table/version.h"
#include "vector/batch.h"
#include "vector/predicate.h"

/* The database that holds the catalog-wide listings. */
#define SYSTEM_DATABASE "sys"

typedef struct ListingColumn
{
	const char *name;
	const char *type; /* as in a schema; or one of those below */
} ListingColumn;

#define LISTING_TIME "TIMESTAMP(3) WITH LOCAL TIME ZONE"
#define LISTING_JSON "JSON"
#define LISTING_STRINGS "ARRAY<STRING>"

typedef struct ListingScan
{
	Catalog *catalog;
	const ReadContext *context;
	const TableVersion *version; /* for a table's listing, else NULL */
	const DataType *row_type;	 /* all of the listing's columns */
	const Predicate *predicate;	 /* over those; may be NULL */
	const bool *wanted;			 /* for each of them */
	Arena *arena;				 /* lasts for the scan */
	void *state;				 /* the listing's own */
} ListingScan;

typedef struct Listing
{
	const char *name;
	const ListingColumn *columns;
	int ncolumns;

	/* Runs in the scan's arena. */
	void (*begin)(ListingScan *scan);

	/* Fills a row, which starts all NULL, in an arena that lasts for that row. */
	bool (*next)(ListingScan *scan, Value *row);

	/* If set, gives the last column, which is costly, only for rows that need it. */
	Value (*fetch_last)(ListingScan *scan, const Value *row);
} Listing;

/* Its field ids are the positions of the columns. */
extern const DataType *listing_row_type(const Listing *listing);

/* Reads some of those fields, in any order, for exactly the rows that match the predicate. */
extern BatchReader *listing_open(const Listing *listing, Catalog *catalog,
								 const ReadContext *context, const TableVersion *version,
								 const DataType *row_type, const Predicate *predicate);

extern NameFilter listing_name_filter(const ListingScan *scan, int column);

/* A LISTING_TIME; NULL for 0, which stands for unknown. */
extern Value listing_time(int64_t millis);

/* Five columns of the order and types of Audit's fields. */
extern void listing_fill_audit(Value *columns, const Audit *audit);

/* These are defined in resource_listings.c. */
extern const Listing resources_listing;
extern const Listing resource_contents_listing;

/* These in history_listings.c. */
extern const Listing resource_versions_listing;
extern const Listing resource_version_contents_listing;
extern const Listing resource_usage_listing;

/* And these in definition_listings.c. */
extern const Listing functions_listing;
extern const Listing views_listing;

#endif /* PAIMON_LISTING_H */
