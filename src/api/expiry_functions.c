/*
 * expiry_functions.c
 *	  paimon.expire_snapshots and paimon.remove_orphan_files.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "api/api.h"
#include "base/error.h"
#include "base/progress.h"
#include "bridge/convert/temporal.h"
#include "bridge/lake_lock.h"
#include "bridge/owned_table.h"
#include "jobs/subscribe/needed_snapshots.h"
#include "table/maintain/expiry.h"
#include "table/maintain/orphans.h"

PG_FUNCTION_INFO_V1(paimon_expire_snapshots);
PG_FUNCTION_INFO_V1(paimon_remove_orphan_files);

enum ExpireArgument
{
	EXPIRE_TABLE,
	EXPIRE_RETAIN_MAX,
	EXPIRE_RETAIN_MIN,
	EXPIRE_OLDER_THAN,
	EXPIRE_MAX_DELETES,
	EXPIRE_DRY_RUN,
};

enum OrphanArgument
{
	ORPHAN_TABLE,
	ORPHAN_OLDER_THAN,
	ORPHAN_DRY_RUN,
};

static const TableVersion *
arg_owned_table(FunctionCallInfo fcinfo, int position)
{
	OwnedTable table = owned_table_open(arg_relation(fcinfo, position));

	lake_lock(&table.source->version->table->dir, LAKE_HISTORY, true);
	progress_begin(table.relid, NULL);
	return table.source->version;
}

static int64
arg_limit(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		return NOT_RECORDED;
	if (PG_GETARG_INT32(position) < 1)
		fail(FAIL_BAD_ARGUMENT, "%s must be at least 1", name);
	return PG_GETARG_INT32(position);
}

static int64
arg_millis(FunctionCallInfo fcinfo, int position, int64 fallback)
{
	return PG_ARGISNULL(position) ? fallback
								  : millis_from_timestamp(PG_GETARG_TIMESTAMPTZ(position));
}

Datum
paimon_expire_snapshots(PG_FUNCTION_ARGS)
{
	const TableVersion *latest = arg_owned_table(fcinfo, EXPIRE_TABLE);
	ExpiryLimits limits = {
		.retain_max = arg_limit(fcinfo, EXPIRE_RETAIN_MAX, "retain_max"),
		.retain_min = arg_limit(fcinfo, EXPIRE_RETAIN_MIN, "retain_min"),
		.older_than_millis = arg_millis(fcinfo, EXPIRE_OLDER_THAN, NOT_RECORDED),
		.max_deletes = arg_limit(fcinfo, EXPIRE_MAX_DELETES, "max_deletes"),
		.first_needed = subscriptions_first_needed,
	};
	ExpiryResult result = expiry_run(latest, limits, arg_flag(fcinfo, EXPIRE_DRY_RUN));
	ResultRow row = {0};

	if (result.obstacle)
		notice_with(NULL, "%s", result.obstacle);
	row_add(&row, Int32GetDatum((int32) result.snapshots));
	row_add(&row, Int32GetDatum((int32) Min(result.files, PG_INT32_MAX)));
	row_add_size(&row, result.bytes);
	return row_result(fcinfo, &row);
}

static void *
remove_orphans(FunctionCallInfo fcinfo)
{
	const TableVersion *version = arg_owned_table(fcinfo, ORPHAN_TABLE);
	int64 now = clock_millis();
	int64 older_than = arg_millis(fcinfo, ORPHAN_OLDER_THAN, now - MILLIS_PER_DAY);

	if (older_than > now)
		fail_with(FAIL_BAD_ARGUMENT, "Files that are being written would be taken for orphans.",
				  NULL, "older_than must not be in the future");

	FileList orphans = orphans_remove(version, older_than, arg_flag(fcinfo, ORPHAN_DRY_RUN));

	return mem_copy(&orphans, sizeof(orphans));
}

static bool
next_orphan(void *state, ResultRow *row)
{
	FileList *rest = state;

	if (rest->count == 0)
		return false;
	row_add_string(row, rest->items->uri);
	row_add_size(row, rest->items->size);
	rest->items++;
	rest->count--;
	return true;
}

Datum
paimon_remove_orphan_files(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, remove_orphans, next_orphan);
}
