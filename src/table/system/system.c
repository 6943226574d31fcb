/*
 * system.c
 *	  Finding a listing by name, and helpers for writing one.
 */
#include "table/system/system.h"

#include "table/system/internal.h"
#include "vector/timestamp.h"

static const Listing *const table_listings[] = {
	&snapshots_listing,	 &schemas_listing,	&options_listing,
	&tags_listing,		 &branches_listing, &consumers_listing,
	&partitions_listing, &files_listing,	&manifests_listing,
};

static const Listing *const catalog_listings[] = {
	&all_databases_listing,		&all_tables_listing,		&all_snapshots_listing,
	&all_partitions_listing,	&all_table_options_listing, &resources_listing,
	&resource_contents_listing, &resource_versions_listing, &resource_version_contents_listing,
	&resource_usage_listing,	&functions_listing,			&views_listing,
};

static const Listing *
find_listing(const Listing *const *listings, int count, const char *name)
{
	for (int i = 0; i < count; i++)
	{
		if (string_equal_any_case(listings[i]->name, name))
			return listings[i];
	}
	return NULL;
}

const Listing *
table_listing_find(const char *name)
{
	return find_listing(table_listings, COUNT_OF(table_listings), name);
}

const Listing *
catalog_listing_find(const char *name)
{
	return find_listing(catalog_listings, COUNT_OF(catalog_listings), name);
}

StringList
catalog_listing_names(void)
{
	StringList names = {0};

	for (int i = 0; i < COUNT_OF(catalog_listings); i++)
		string_list_add(&names, catalog_listings[i]->name);
	return names;
}

typedef struct KnownColumn
{
	int column;
	Value value;
} KnownColumn;

static ColumnStats
stats_of_known_column(void *arg, int column)
{
	const KnownColumn *known = arg;

	return column == known->column ? column_stats_of_constant(known->value, 1) : UNKNOWN_STATS;
}

bool
listing_may_want(const ListingScan *scan, int column, Value value)
{
	return predicate_may_match(scan->predicate, stats_of_known_column,
							   &(KnownColumn){column, value});
}

bool
listing_wants_any(const ListingScan *scan, int first_column, int count)
{
	return memchr(scan->wanted + first_column, true, count) != NULL;
}

Value
listing_number(int64_t number)
{
	return number == NOT_RECORDED ? NULL_VALUE : value_of_integer(number);
}

Value
listing_wall_clock(const TableVersion *version, int64_t millis)
{
	if (millis == NOT_RECORDED)
		return NULL_VALUE;

	Int128 nanos =
		instant_of_wall_clock(version->context.writer_zone, (Int128) millis * NANOS_PER_MILLI);

	return listing_time((int64_t) (nanos / NANOS_PER_MILLI));
}
