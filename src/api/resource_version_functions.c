/*
 * resource_version_functions.c
 *	  The SQL functions for the versions and aliases of resources.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "api/resource_arguments.h"
#include "base/memory.h"
#include "bridge/convert/temporal.h"
#include "catalog/resource/resource_expiry.h"
#include "catalog/resource/resource_versions.h"

PG_FUNCTION_INFO_V1(paimon_resource_versions);
PG_FUNCTION_INFO_V1(paimon_set_resource_alias);
PG_FUNCTION_INFO_V1(paimon_restore_resource);
PG_FUNCTION_INFO_V1(paimon_expire_resource_versions);

#define DEFAULT_RETAIN_MIN 3

typedef struct VersionRows
{
	const ResourceHistory *history;
	int next;
} VersionRows;

static void *
begin_versions(FunctionCallInfo fcinfo)
{
	NamedResource target = arg_resource(fcinfo);
	const Resource *resource = resource_load(target.catalog, target.id);
	VersionRows *rows = mem_new(VersionRows);

	rows->history = resource ? history_load(target.catalog, resource) : NULL;
	if (!rows->history)
		fail_no_resource(target.id);
	return rows;
}

static bool
next_version(void *state, ResultRow *row)
{
	VersionRows *rows = state;

	if (rows->next == rows->history->nversions)
		return false;

	const ResourceVersion *version = &rows->history->versions[rows->next++];

	row_add(row, Int32GetDatum(version->number));
	row_add_string(row, version->uri);
	row_add_size(row, version->size);
	row_add_string(row, version->sha256);
	row_add_time(row, version->created_millis);
	row_add_string(row, version->created_by);
	row_add_strings(row, history_aliases_of(rows->history, version->number));
	row_add(row, BoolGetDatum(version == history_current(rows->history)));
	return true;
}

Datum
paimon_resource_versions(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_versions, next_version);
}

/* (..., alias, version) */
Datum
paimon_set_resource_alias(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);

	resource_set_alias(target.catalog, target.id, arg_string(fcinfo, 3),
					   PG_ARGISNULL(4) ? NULL : &(int){PG_GETARG_INT32(4)});
	PG_RETURN_VOID();
}

/* (..., version) */
Datum
paimon_restore_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);

	arg_require(fcinfo, 3);

	ResourceVersion version = resource_restore(target.catalog, target.id, PG_GETARG_INT32(3));

	return resource_result(fcinfo, target, &version);
}

/* (server, database, name, retain_min, older_than, dry_run) */
static void *
begin_expiry(FunctionCallInfo fcinfo)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);
	ExpiryRequest request = {
		.database = arg_string_or_null(fcinfo, 1),
		.name = arg_string_or_null(fcinfo, 2),
		.retain_min = PG_ARGISNULL(3) ? DEFAULT_RETAIN_MIN : PG_GETARG_INT32(3),
		.older_than_millis =
			PG_ARGISNULL(4) ? INT64_MAX : millis_from_timestamp(PG_GETARG_TIMESTAMPTZ(4)),
		.is_dry_run = arg_flag(fcinfo, 5),
	};

	if (request.retain_min < 0)
		fail(FAIL_BAD_ARGUMENT, "argument \"retain_min\" must not be negative");

	/* The current version always stays. */
	request.retain_min = GREATER(request.retain_min, 1);

	ExpiredList expired = resource_expire(catalog, &request);

	return mem_copy(&expired, sizeof(expired));
}

static bool
next_expired(void *state, ResultRow *row)
{
	ExpiredList *rest = state;

	if (rest->count == 0)
		return false;

	const Expired *expired = rest->items++;

	rest->count--;
	row_add_string(row, expired->id.database);
	row_add_string(row, expired->id.name);
	if (expired->version.number != 0)
		row_add(row, Int32GetDatum(expired->version.number));
	else
		row_add_null(row);
	row_add_string(row, expired->version.uri);
	row_add_size(row, expired->version.size);
	return true;
}

Datum
paimon_expire_resource_versions(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_expiry, next_expired);
}
