/*
 * branch_functions.c
 *	  paimon.rollback_to, create_branch, drop_branch, fast_forward, reset_consumer.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "api/admin_functions.h"
#include "api/api.h"
#include "base/error.h"
#include "base/progress.h"
#include "bridge/convert/temporal.h"
#include "bridge/lake_lock.h"
#include "bridge/owned_table.h"
#include "jobs/subscribe/consumer.h"
#include "table/branch/branching.h"
#include "table/branch/rewind.h"
#include "table/commit/commit_checks.h"
#include "table/iceberg/export.h"

PG_FUNCTION_INFO_V1(paimon_rollback_to);
PG_FUNCTION_INFO_V1(paimon_create_branch);
PG_FUNCTION_INFO_V1(paimon_drop_branch);
PG_FUNCTION_INFO_V1(paimon_fast_forward);
PG_FUNCTION_INFO_V1(paimon_reset_consumer);

enum RollbackArgument
{
	ARG_SNAPSHOT_ID = 1,
	ARG_TAG,
	ARG_AS_OF,
};

/* The latest version, once nothing here can expire snapshots or change branches any more. */
static const TableVersion *
lock_history(const OwnedTable *table)
{
	lake_lock(&table->source->version->table->dir, LAKE_HISTORY, true);
	return version_reload(table->source->version);
}

/* The same, and nothing can commit.  Automatic maintenance gives way. */
static const TableVersion *
lock_history_and_commits(const OwnedTable *table)
{
	const TableDir *dir = &table->source->version->table->dir;

	lake_lock(dir, LAKE_MAINTENANCE, true);
	lake_lock(dir, LAKE_HISTORY, true);
	lake_lock(dir, LAKE_COMMITS, true);
	return version_reload(table->source->version);
}

static const TableVersion *
open_for_rewind(Oid relid)
{
	OwnedTable table = owned_table_open(relid);
	const TableVersion *latest = lock_history_and_commits(&table);

	progress_begin(table.relid, NULL);
	require_no_other_writer(latest, table.allows_shared_writes);
	return latest;
}

static VersionRequest
arg_version(FunctionCallInfo fcinfo)
{
	if (!PG_ARGISNULL(ARG_SNAPSHOT_ID) + !PG_ARGISNULL(ARG_TAG) + !PG_ARGISNULL(ARG_AS_OF) != 1)
		fail(FAIL_BAD_ARGUMENT, "exactly one of snapshot_id, tag and as_of must be given");
	if (!PG_ARGISNULL(ARG_SNAPSHOT_ID))
		return (VersionRequest){VERSION_SNAPSHOT, PG_GETARG_INT64(ARG_SNAPSHOT_ID), NULL};
	if (!PG_ARGISNULL(ARG_TAG))
		return (VersionRequest){VERSION_TAG, 0, arg_string(fcinfo, ARG_TAG)};
	return (VersionRequest){VERSION_TIME, millis_from_timestamp(PG_GETARG_TIMESTAMPTZ(ARG_AS_OF)),
							NULL};
}

Datum
paimon_rollback_to(PG_FUNCTION_ARGS)
{
	refuse_transaction_block("paimon.rollback_to()");

	Oid relid = arg_relation(fcinfo, 0);
	VersionRequest request = arg_version(fcinfo);
	const TableVersion *before = open_for_rewind(relid);
	int64 id = table_roll_back(before, request);

	iceberg_export_update(before);
	PG_RETURN_INT64(id);
}

Datum
paimon_fast_forward(PG_FUNCTION_ARGS)
{
	refuse_transaction_block("paimon.fast_forward()");

	Oid relid = arg_relation(fcinfo, 0);
	const char *branch = arg_string(fcinfo, 1);
	const TableVersion *before = open_for_rewind(relid);

	table_fast_forward(before, branch);
	iceberg_export_update(before);
	if (!type_equal(version_reload(before)->schema->row_type, before->schema->row_type))
		notice_with("Update its foreign tables with paimon.refresh_table.",
					"Paimon table \"%s\" now has the columns of branch \"%s\"",
					version_label(before), branch);
	PG_RETURN_VOID();
}

Datum
paimon_create_branch(PG_FUNCTION_ARGS)
{
	OwnedTable table = owned_table_open(arg_relation(fcinfo, 0));
	const char *branch = arg_string(fcinfo, 1);

	table_create_branch(lock_history(&table), branch, arg_string_or_null(fcinfo, 2));
	PG_RETURN_VOID();
}

Datum
paimon_drop_branch(PG_FUNCTION_ARGS)
{
	refuse_transaction_block("paimon.drop_branch()");

	OwnedTable table = owned_table_open(arg_relation(fcinfo, 0));
	const char *branch = arg_string(fcinfo, 1);

	/* A commit to the branch would bring back a part of its directory. */
	table_drop_branch(lock_history_and_commits(&table), branch, arg_flag(fcinfo, 2));
	PG_RETURN_VOID();
}

Datum
paimon_reset_consumer(PG_FUNCTION_ARGS)
{
	OwnedTable table = owned_table_open(arg_relation(fcinfo, 0));
	const char *consumer = arg_string(fcinfo, 1);
	int64 next = arg_count(fcinfo, 2, NO_NEXT_SNAPSHOT);
	const char *subscription = consumer_find_holder(table.source, consumer, 0);

	if (string_trim(consumer)[0] == '\0')
		fail(FAIL_BAD_ARGUMENT, "consumer name must not be blank");
	if (subscription)
		fail_with(FAIL_WRONG_STATE, NULL,
				  "Remove it with paimon.alter_subscription and consumer_id => ''.",
				  "consumer \"%s\" belongs to subscription \"%s\"", consumer, subscription);

	const TableVersion *latest = lock_history(&table);

	/* A consumer that has read everything waits for a snapshot that is yet to come. */
	if (next != NO_NEXT_SNAPSHOT && next - 1 != (latest->snapshot ? latest->snapshot->id : 0))
		snapshot_require(latest->table, next);
	catalog_set_consumer(latest->table, consumer, next);
	PG_RETURN_VOID();
}
