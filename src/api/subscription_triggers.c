/*
 * subscription_triggers.c
 *	  The event triggers by which subscriptions learn of changes to their tables.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "fmgr.h"

#include "jobs/subscribe/consumer.h"
#include "jobs/worker/locks.h"
#include "jobs/worker/state_query.h"

PG_FUNCTION_INFO_V1(paimon_drop_orphaned_subscriptions);
PG_FUNCTION_INFO_V1(paimon_reload_unlogged_targets);

static void
require_event_trigger(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		fail(FAIL_TRIGGER_PROTOCOL, "function must be called as an event trigger");
}

/* The query is a literal that gives the ids of subscriptions. */
static void
for_each_subscription(const char *query, void (*action)(const Subscription *))
{
	if (!state_tables_exist())
		return;

	StateRows ids = state_query(query, NULL, 0);

	for (int i = 0; i < ids.count; i++)
	{
		int id = (int) state_number(ids.items[i][0]);

		job_lock(LOCK_DEFINITION, id, ExclusiveLock, true);

		const Subscription *subscription = subscription_load(id);

		if (subscription)
			action(subscription);
	}
}

static void
drop_orphan(const Subscription *subscription)
{
	ereport(NOTICE, errmsg("drop cascades to subscription \"%s\"", subscription->name));
	consumer_remove(subscription);
	subscription_remove(subscription);
}

Datum
paimon_drop_orphaned_subscriptions(PG_FUNCTION_ARGS)
{
	require_event_trigger(fcinfo);
	for_each_subscription(
		"SELECT DISTINCT id FROM paimon.subscription, pg_event_trigger_dropped_objects()"
		" WHERE classid = 'pg_class'::regclass AND objsubid = 0 AND objid IN (source, target)",
		drop_orphan);

	/* A target's column may be added again before the next poll, which would not see it empty. */
	for_each_subscription(
		"SELECT DISTINCT id FROM paimon.subscription, pg_event_trigger_dropped_objects()"
		" WHERE classid = 'pg_class'::regclass AND objsubid > 0 AND objid = target"
		" AND columns ? address_names[3]",
		subscription_request_reload);
	PG_RETURN_VOID();
}

/* A crash empties a table while it is unlogged, and leaves no trace of that. */
Datum
paimon_reload_unlogged_targets(PG_FUNCTION_ARGS)
{
	require_event_trigger(fcinfo);
	for_each_subscription(
		"SELECT id FROM paimon.subscription, pg_event_trigger_table_rewrite_oid() AS altered"
		" WHERE pg_event_trigger_table_rewrite_reason() & 1 <> 0" /* AT_REWRITE_ALTER_PERSISTENCE */
		" AND (target = altered OR target IN (SELECT pg_partition_ancestors(altered)))",
		subscription_request_reload);
	PG_RETURN_VOID();
}
