/*
 * consumer.c
 *	  A subscription's consumer, which keeps snapshots until they are applied.
 */
#include "postgres.h"

#include "base/pg_encoding.h"
#include "base/pg_subtransaction.h"
#include "bridge/role.h"
#include "bridge/server.h"
#include "jobs/subscribe/consumer.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"

/* Where a consumer was registered: the foreign table may be gone when it is removed. */
typedef struct Registration
{
	Oid owner;
	const char *consumer;
	Oid serverid;
	TableName table;
} Registration;

static int64
first_needed_snapshot(const Subscription *subscription, const Source *source)
{
	if (subscription->target_state == COPY_AT_SNAPSHOT)
		return subscription->applied.id + 1;
	if (subscription->in_round)
		return Max(subscription->goal.id, 1);
	return source->version->snapshot ? source->version->snapshot->id : 1;
}

void
consumer_update(const Subscription *subscription, const Source *source)
{
	const SourceName *name = &source->name;
	SavedRole previous = role_assume(subscription->owner, SYSTEM_SEARCH_PATH);

	server_require_usage(name->serverid);
	catalog_set_consumer(source->version->table, string_from_server(subscription->consumer_id),
						 first_needed_snapshot(subscription, source));
	role_restore(previous);
	STATE_QUERY("UPDATE paimon.subscription_state SET consumer = $2, consumer_server = $3::oid,"
				" consumer_database = $4, consumer_table = $5, consumer_branch = $6"
				" WHERE subscription = $1::int",
				subscription->id_text, subscription->consumer_id, state_argument(name->serverid),
				string_to_server(name->table.database), string_to_server(name->table.table),
				string_to_server(name->table.branch));
}

static void
delete_consumer(void *arg)
{
	const Registration *registration = arg;
	Catalog *catalog = server_catalog(registration->serverid, registration->owner);

	catalog_set_consumer(catalog_load_table(catalog, registration->table),
						 string_from_server(registration->consumer), NO_NEXT_SNAPSHOT);
}

void
consumer_remove(const Subscription *subscription)
{
	StateRows rows = STATE_QUERY(
		"SELECT consumer, consumer_server, consumer_database, consumer_table,"
		" consumer_branch, consumer_server IN (SELECT oid FROM pg_foreign_server)"
		" FROM paimon.subscription_state WHERE subscription = $1::int AND consumer NOTNULL",
		subscription->id_text);

	if (rows.count == 0)
		return;

	const char **row = rows.items[0];
	Registration registration = {
		subscription->owner,
		row[0],
		(Oid) state_number(row[1]),
		{string_from_server(row[2]), string_from_server(row[3]), string_from_server(row[4])},
	};
	const char *problem = "Its server no longer exists.";

	if (state_flag(row[5]))
	{
		const ErrorData *error = subtransaction_try(delete_consumer, &registration);

		problem = error ? error_describe(error) : NULL;
	}
	if (problem)
		ereport(WARNING,
				errmsg("could not remove consumer \"%s\" of Paimon table \"%s.%s\"", row[0], row[2],
					   row[3]),
				errdetail_internal("%s", problem),
				errhint("The table keeps its snapshots until the consumer is removed."));
	STATE_QUERY("UPDATE paimon.subscription_state SET consumer = NULL WHERE subscription = $1::int",
				subscription->id_text);
}

const char *
consumer_find_holder(const Source *source, const char *consumer, int except)
{
	const TableName *table = &source->name.table;
	StateRows rows = STATE_QUERY(
		"SELECT name FROM paimon.subscription_now WHERE id <> $1::int AND consumer = $2"
		" AND consumer_server = $3::oid AND consumer_database = $4 AND consumer_table = $5"
		" AND consumer_branch IS NOT DISTINCT FROM $6",
		state_argument(except), string_to_server(consumer), state_argument(source->name.serverid),
		string_to_server(table->database), string_to_server(table->table),
		string_to_server(table->branch));

	return rows.count > 0 ? string_from_server(rows.items[0][0]) : NULL;
}
