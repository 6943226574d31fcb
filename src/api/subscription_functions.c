/*
 * subscription_functions.c
 *	  The functions that create, change, run and drop subscriptions.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "base/pg_encoding.h"
#include "base/pg_subtransaction.h"
#include "jobs/subscribe/consumer.h"
#include "jobs/subscribe/fallback.h"
#include "jobs/subscribe/mapper.h"
#include "jobs/subscribe/origins.h"
#include "jobs/subscribe/round.h"
#include "jobs/subscribe/runner.h"
#include "jobs/subscribe/table_checks.h"
#include "jobs/subscribe/target_storage.h"
#include "jobs/worker/coordinator.h"
#include "jobs/worker/job_transaction.h"
#include "jobs/worker/state_query.h"

PG_FUNCTION_INFO_V1(paimon_create_subscription);
PG_FUNCTION_INFO_V1(paimon_alter_subscription);
PG_FUNCTION_INFO_V1(paimon_reload_subscription);
PG_FUNCTION_INFO_V1(paimon_drop_subscription);
PG_FUNCTION_INFO_V1(paimon_sync);
PG_FUNCTION_INFO_V1(paimon_peek_subscription);

#define MAX_WORKERS 1024

enum CreateArgument
{
	ARG_NAME,
	ARG_SOURCE,
	ARG_TARGET,
	ARG_FIELD_MAPPING,
	ARG_START_FROM,
	ARG_AFTER_SNAPSHOT,
	ARG_SETTINGS,
};

enum AlterArgument
{
	ARG_NEW_FIELD_MAPPING = 1,
	ARG_NEW_SETTINGS,
};

/* The arguments that both functions end with. */
enum Setting
{
	SETTING_WORKERS,
	SETTING_BATCH_SIZE,
	SETTING_SCAN_INTERVAL,
	SETTING_POLL_TIMEOUT,
	SETTING_QUEUE_CAPACITY,
	SETTING_CONSUMER_ID,
	SETTING_ON_ERROR,
	SETTING_ENABLED,
};

/* These give an argument as text for state_query(), and NULL for NULL. */

static const char *
arg_text(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(position));
}

static const char *
arg_positive(FunctionCallInfo fcinfo, int position, const char *name, int most)
{
	if (PG_ARGISNULL(position))
		return NULL;
	if (PG_GETARG_INT32(position) < 1 || PG_GETARG_INT32(position) > most)
		fail(FAIL_BAD_ARGUMENT, "%s must be between 1 and %d", name, most);
	return state_argument(PG_GETARG_INT32(position));
}

static const char *
arg_seconds(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		return NULL;

	double seconds = DatumGetFloat8(DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"),
														PG_GETARG_DATUM(position)));

	if (seconds < 0.001 || seconds > SECS_PER_YEAR)
		fail(FAIL_BAD_ARGUMENT, "%s must be between a millisecond and a year", name);
	return psprintf("%.3f s", seconds);
}

static const char *
arg_choice(FunctionCallInfo fcinfo, int position, const char *name, const char *one,
		   const char *other)
{
	const char *value = arg_string_or_null(fcinfo, position);

	if (!value)
		return NULL;
	value = string_lower(string_trim(value));
	if (!string_equal(value, one) && !string_equal(value, other))
		fail(FAIL_BAD_ARGUMENT, "%s must be '%s' or '%s'", name, one, other);
	return value;
}

static const char *
arg_field_mapping(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return NULL;

	Jsonb *jsonb = PG_GETARG_JSONB_P(position);
	const char *text = JsonbToCString(NULL, &jsonb->root, 0);
	const char *problem;
	const Json *json = json_try_parse(bytes_of_string(string_from_server(text)), &problem);
	bool is_valid = json && json_holds_object(json);
	StringList names = is_valid ? json_keys(json) : (StringList){0};

	for (int i = 0; i < names.count; i++)
	{
		const Json *value = json_member(json, names.items[i]);

		is_valid &= !value || json_holds_string(value);
	}
	if (!is_valid)
		fail(FAIL_BAD_ARGUMENT,
			 "field_mapping must be an object such as {\"source column\": \"target column\"}");
	return text;
}

static const char *
arg_name(FunctionCallInfo fcinfo, const char *function)
{
	PreventCommandIfReadOnly(function);
	arg_require(fcinfo, ARG_NAME);
	return arg_text(fcinfo, ARG_NAME);
}

static void
store_settings(const char *id, FunctionCallInfo fcinfo, int first)
{
	STATE_QUERY(
		"UPDATE paimon.subscription SET workers = coalesce($2::int, workers),"
		" batch_size = coalesce($3::int, batch_size),"
		" scan_interval = coalesce(justify_hours($4::interval), scan_interval),"
		" poll_timeout = coalesce(justify_hours($5::interval), poll_timeout),"
		" queue_capacity = coalesce($6::int, queue_capacity),"
		" consumer_id = nullif(coalesce($7, consumer_id), ''), on_error = coalesce($8, on_error)"
		" WHERE id = $1::int",
		id, arg_positive(fcinfo, first + SETTING_WORKERS, "workers", MAX_WORKERS),
		arg_positive(fcinfo, first + SETTING_BATCH_SIZE, "batch_size", PG_INT32_MAX),
		arg_seconds(fcinfo, first + SETTING_SCAN_INTERVAL, "scan_interval"),
		arg_seconds(fcinfo, first + SETTING_POLL_TIMEOUT, "poll_timeout"),
		arg_positive(fcinfo, first + SETTING_QUEUE_CAPACITY, "queue_capacity", PG_INT32_MAX),
		arg_text(fcinfo, first + SETTING_CONSUMER_ID),
		arg_choice(fcinfo, first + SETTING_ON_ERROR, "on_error", "stop", "skip"));
}

static void
set_enabled(const Subscription *subscription, bool enabled)
{
	STATE_QUERY(
		"UPDATE paimon.subscription_state SET enabled = $2::bool WHERE subscription = $1::int",
		subscription->id_text, enabled ? "true" : "false");
	if (!enabled)
		return;
	subscription_clear_error(subscription, true);
	coordinator_require();
}

static void
register_consumer(const Subscription *subscription, const Source *source)
{
	const char *consumer = string_from_server(subscription->consumer_id);
	const char *rival = consumer_find_holder(source, consumer, subscription->id);

	if (rival)
		fail(FAIL_EXISTS, "consumer \"%s\" already belongs to subscription \"%s\"", consumer,
			 rival);
	consumer_update(subscription, source);
}

/* Returns its id. */
static const char *
insert_subscription(FunctionCallInfo fcinfo, const char *name)
{
	const char *source = state_argument(arg_relation(fcinfo, ARG_SOURCE));
	const char *target = state_argument(arg_relation(fcinfo, ARG_TARGET));

	if (name[0] == '\0')
		fail(FAIL_BAD_ARGUMENT, "a subscription's name must not be empty");

	StateRows rows = STATE_QUERY(
		"INSERT INTO paimon.subscription (name, owner, source, target, field_mapping)"
		" VALUES ($1, $2::oid, $3::oid, $4::oid, $5::jsonb) ON CONFLICT DO NOTHING RETURNING id",
		name, state_argument(GetUserId()), source, target,
		arg_field_mapping(fcinfo, ARG_FIELD_MAPPING));

	if (rows.count > 0)
		return rows.items[0][0];
	if (STATE_QUERY("SELECT FROM paimon.subscription WHERE name = $1", name).count > 0)
		fail(FAIL_EXISTS, "subscription \"%s\" already exists", string_from_server(name));
	fail_with(FAIL_EXISTS, "Each would remove the other's rows.", NULL,
			  "the target already has a subscription");
}

static void
choose_start(FunctionCallInfo fcinfo, const Subscription *subscription, const Mapping *mapping)
{
	const Source *source = mapping->binding->source;
	bool from_latest = string_equal(
		arg_choice(fcinfo, ARG_START_FROM, "start_from", "latest-full", "latest"), "latest");
	int64 latest = source->version->snapshot ? source->version->snapshot->id : 0;

	if (!from_latest && PG_ARGISNULL(ARG_AFTER_SNAPSHOT))
	{
		round_require_empty_target(mapping);
		return;
	}
	if (from_latest && !PG_ARGISNULL(ARG_AFTER_SNAPSHOT))
		fail(FAIL_BAD_ARGUMENT, "after_snapshot cannot be combined with start_from => 'latest'");
	if (!from_latest)
	{
		source_require_time_travel(&source->name, "the changes");
		target_storage_watch(subscription);
	}

	Checkpoint start =
		checkpoint_create(source->version, arg_count(fcinfo, ARG_AFTER_SNAPSHOT, latest));

	STATE_QUERY("UPDATE paimon.subscription SET pending_load = NULL, behind_since = NULL,"
				" applied_snapshot = $2::int8, applied_commit = $3::int8, applied_files = $4::int8,"
				" columns = $5::jsonb WHERE id = $1::int",
				subscription->id_text, state_argument(start.id),
				state_argument(start.commit_digest), state_argument(start.files_digest),
				origins_format(mapping));
	fallback_record(subscription, mapping, start.id);
}

Datum
paimon_create_subscription(PG_FUNCTION_ARGS)
{
	const char *name = arg_name(fcinfo, "paimon.create_subscription()");

	store_settings(insert_subscription(fcinfo, name), fcinfo, ARG_SETTINGS);

	const Subscription *subscription = subscription_find(name, false);
	const Mapping *mapping = mapping_create(subscription);
	bool enabled = PG_ARGISNULL(ARG_SETTINGS + SETTING_ENABLED) ||
				   PG_GETARG_BOOL(ARG_SETTINGS + SETTING_ENABLED);

	choose_start(fcinfo, subscription, mapping);
	if (subscription->consumer_id)
		register_consumer(subscription_load(subscription->id), mapping->binding->source);
	set_enabled(subscription, enabled);
	if (enabled && !coordinator_is_preloaded())
		ereport(NOTICE, errmsg("subscription \"%s\" will not resume after a restart", name),
				errhint("Add paimon_fdw to shared_preload_libraries, or enable the subscription "
						"again after each restart."));
	PG_RETURN_VOID();
}

static void
change_field_mapping(Subscription *subscription, const char *field_mapping)
{
	subscription->field_mapping = field_mapping;
	subscription->origins = origins_format(mapping_create(subscription));

	StateRows rows = STATE_QUERY("UPDATE paimon.subscription SET field_mapping = $2::jsonb"
								 " WHERE id = $1::int RETURNING columns <> $3::jsonb",
								 subscription->id_text, field_mapping, subscription->origins);

	if (state_flag(rows.items[0][0]))
		subscription_request_reload(subscription);
}

Datum
paimon_alter_subscription(PG_FUNCTION_ARGS)
{
	Subscription *before =
		subscription_acquire(arg_name(fcinfo, "paimon.alter_subscription()"), false);
	const char *field_mapping = arg_field_mapping(fcinfo, ARG_NEW_FIELD_MAPPING);
	bool enables = arg_flag(fcinfo, ARG_NEW_SETTINGS + SETTING_ENABLED);

	store_settings(before->id_text, fcinfo, ARG_NEW_SETTINGS);
	if (field_mapping)
		change_field_mapping(before, field_mapping);

	const Subscription *after = subscription_load(before->id);
	bool changes_consumer = !string_equal(before->consumer_id, after->consumer_id);

	if (changes_consumer)
		consumer_remove(before);
	if (after->consumer_id && (changes_consumer || (enables && !after->holds_consumer)))
		register_consumer(after, mapping_create(after)->binding->source);
	if (!PG_ARGISNULL(ARG_NEW_SETTINGS + SETTING_ENABLED))
		set_enabled(after, enables);
	PG_RETURN_VOID();
}

Datum
paimon_reload_subscription(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_acquire(arg_name(fcinfo, "paimon.reload_subscription()"), false);
	const Mapping *mapping = mapping_create(subscription);

	/* A reload accepts that columns are gone, but does not guess at a rename. */
	origins_refuse_reused_names(mapping, subscription->origins);
	subscription->origins = origins_format(mapping);
	subscription_request_reload(subscription);
	subscription_clear_error(subscription, true);
	if (subscription->is_enabled)
		coordinator_require();
	PG_RETURN_VOID();
}

Datum
paimon_drop_subscription(PG_FUNCTION_ARGS)
{
	const Subscription *subscription =
		subscription_acquire(arg_name(fcinfo, "paimon.drop_subscription()"), arg_flag(fcinfo, 1));

	if (subscription)
	{
		consumer_remove(subscription);
		subscription_remove(subscription);
	}
	PG_RETURN_BOOL(subscription != NULL);
}

Datum
paimon_sync(PG_FUNCTION_ARGS)
{
	const char *name = arg_name(fcinfo, "paimon.sync()");

	job_procedure_begin(fcinfo, "paimon.sync", "It commits after each batch of rows.");
	PushActiveSnapshot(GetTransactionSnapshot());

	const Subscription *subscription = subscription_find(name, false);

	PopActiveSnapshot();
	runner_catch_up(subscription);

	/* It has caught up, so whatever had stopped it is gone. */
	PushActiveSnapshot(GetTransactionSnapshot());
	subscription_clear_error(subscription, true);
	if (subscription->is_enabled && !subscription->may_run)
		coordinator_require();
	PopActiveSnapshot();
	SPI_finish();
	PG_RETURN_VOID();
}

typedef struct Peek
{
	const Subscription *subscription;
	int64 latest_snapshot;
	int64 behind_since;
} Peek;

static void
peek_at_source(void *arg)
{
	Peek *peek = arg;
	const TableVersion *latest = subscription_open_source(peek->subscription)->version;

	peek->behind_since = round_oldest_missing_commit(peek->subscription, latest);
	peek->latest_snapshot = latest->snapshot ? latest->snapshot->id : 0;
}

/* For subscription_status, which must show the others if one source cannot be read. */
Datum
paimon_peek_subscription(PG_FUNCTION_ARGS)
{
	Peek peek = {.subscription = subscription_load(PG_GETARG_INT32(0))};
	ResultRow row = {0};

	if (!peek.subscription ||
		!(has_privs_of_role(GetUserId(), peek.subscription->owner) ||
		  has_privs_of_role(GetUserId(), ROLE_PG_MONITOR)) ||
		subtransaction_try(peek_at_source, &peek))
		PG_RETURN_NULL();
	row_add_size(&row, peek.latest_snapshot);
	row_add_time(&row, peek.behind_since);
	return row_result(fcinfo, &row);
}
