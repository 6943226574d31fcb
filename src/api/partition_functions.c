/*
 * partition_functions.c
 *	  paimon.expire_partitions.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/owned_table.h"
#include "table/maintain/partition_expiry.h"

PG_FUNCTION_INFO_V1(paimon_expire_partitions);

/* Months and days count as they do back from now. */
static int64
arg_age(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return AGE_FROM_OPTIONS;

	TimestampTz now = GetCurrentTimestamp();
	TimestampTz then = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_mi_interval, TimestampTzGetDatum(now), PG_GETARG_DATUM(position)));

	if (then > now)
		fail(FAIL_BAD_ARGUMENT, "argument \"expiration_time\" must not be negative");
	return now / 1000 - then / 1000;
}

static StringList
run_expiry(FunctionCallInfo fcinfo)
{
	OwnedTable table = owned_table_open(arg_relation(fcinfo, 0));
	const TableSchema *schema = table.source->version->schema;
	const char *label = source_label(&table.source->name);
	PartitionExpiry request = {table.source->version, arg_age(fcinfo, 1), arg_flag(fcinfo, 2),
							   table.allows_shared_writes};

	if (request.age_millis == AGE_FROM_OPTIONS && schema->partition_keys.count > 0 &&
		!partitions_expire_by_options(schema))
		fail_with(
			FAIL_BAD_ARGUMENT, NULL,
			"Give the argument \"expiration_time\", or set the option with paimon.set_table_options().",
			"Paimon table \"%s\" has no option \"partition.expiration-time\"", label);

	ExpiredPartitions expired = expire_partitions(&request);

	if (expired.nundated > 0)
		notice_with(
			"Set \"partition.timestamp-pattern\" and \"partition.timestamp-formatter\", or "
			"\"partition.expiration-strategy\" to 'update-time'.",
			"%d of the partitions of Paimon table \"%s\" are kept because they name no time, "
			"such as \"%s\"",
			expired.nundated, label, expired.first_undated);
	if (expired.npostponed > 0)
		notice_with(
			"Run paimon.expire_partitions() again, or raise \"partition.expiration-max-num\".",
			"%d more of the partitions of Paimon table \"%s\" have expired", expired.npostponed,
			label);
	return expired.names;
}

Datum
paimon_expire_partitions(PG_FUNCTION_ARGS)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *first = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);
		StringList names = run_expiry(fcinfo);

		first->user_fctx = names.items;
		first->max_calls = names.count;
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *call = SRF_PERCALL_SETUP();

	if (call->call_cntr == call->max_calls)
		SRF_RETURN_DONE(call);

	const char *name = ((const char **) call->user_fctx)[call->call_cntr];

	SRF_RETURN_NEXT(call, CStringGetTextDatum(string_to_server(name)));
}
