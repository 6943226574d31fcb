/*
 * target.c
 *	  Changing the rows of a subscription's target, and finding those that it refuses.
 */
#include "postgres.h"

#include "base/pg_subtransaction.h"
#include "jobs/subscribe/bulk_insert.h"
#include "jobs/subscribe/statement_group.h"
#include "jobs/subscribe/target.h"
#include "jobs/subscribe/target_sql.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"
#include "table/follow/step_reader.h"

typedef struct Attempt
{
	RowChange change;
	RowSlice rows;
} Attempt;

static const char *
run_alone(const Mapping *mapping, const char *statement, RowSet *first, RowSet *second)
{
	StatementGroup group = group_begin(mapping);
	const char *value = group_run(statement, first, second);

	group_end(&group);
	return value;
}

static RowSet *
set_of(RowSlice rows)
{
	RowSet *set = row_set_create(rows.mapping, CHANGES_SET);

	row_set_add(set, rows);
	return set;
}

bool
target_is_empty(const Mapping *mapping)
{
	return !run_alone(mapping, sql_select_any(mapping), NULL, NULL);
}

void
target_put(const Mapping *mapping, RowSet *rows, bool keys_may_repeat)
{
	if (!mapping->is_keyed)
		group_run(sql_insert(mapping, ALL_ROWS, false), rows, NULL);
	else if (!mapping->keys_may_collide)
		group_run(sql_upsert(mapping, ALL_ROWS, keys_may_repeat), rows, NULL);
	else
	{
		/* ON CONFLICT would update the row of another key, where a plain INSERT raises. */
		group_run(sql_upsert(mapping, KNOWN_KEYS, keys_may_repeat), rows, NULL);
		group_run(sql_insert(mapping, NEW_KEYS, keys_may_repeat), rows, NULL);
	}
}

static void
attempt_change(void *arg)
{
	const Attempt *attempt = arg;
	const Mapping *mapping = attempt->rows.mapping;
	StatementGroup group = group_begin(mapping);

	if (attempt->change != CHANGE_ADD_NEW || !bulk_insert(attempt->rows))
	{
		RowSet *set = set_of(attempt->rows);

		if (attempt->change == CHANGE_PUT)
			target_put(mapping, set, false);
		else if (attempt->change == CHANGE_REMOVE)
			group_run(sql_delete(mapping), set, NULL);
		else
			group_run(sql_insert(mapping, ALL_ROWS, false), set, NULL);
		row_set_end(set);
	}
	group_end(&group);
}

const ErrorData *
target_try(void (*action)(void *), void *arg)
{
	ErrorData *error = subtransaction_try(action, arg);

	if (!error)
		return NULL;
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_INTERNAL_ERROR:
			break;
		default:
			if (!error_is_transient(error))
				return error;
	}
	ReThrowError(error);
}

/* Halves the rows until the refused ones stand alone. */
int
target_apply(RowChange change, RowSlice rows, RefusalHandler handler, void *arg)
{
	const ErrorData *error = target_try(attempt_change, &(Attempt){change, rows});

	if (!error)
		return rows.count;
	if (change == CHANGE_ADD_NEW)
		return target_apply(CHANGE_PUT, rows, handler, arg);
	if (rows.count == 1)
	{
		handler(rows, error, arg);
		return 0;
	}

	RowSlice rest = rows;

	rows.count /= 2;
	rest.start += rows.count;
	rest.count -= rows.count;

	int applied = target_apply(change, rows, handler, arg);

	return applied + target_apply(change, rest, handler, arg);
}

void
target_reject(const Subscription *subscription, RowSlice row, const ErrorData *error)
{
	RowSet *set = set_of(row);
	const char *key = run_alone(row.mapping, sql_select_keys(row.mapping), set, NULL);

	row_set_end(set);

	/* Not by fail(), because it keeps the target's own SQLSTATE. */
	if (!subscription->skips_rejects)
		ereport(ERROR, errcode(error->sqlerrcode),
				errmsg("target %s rejected the row %s: %s", row.mapping->target_name, key,
					   error->message),
				error->detail ? errdetail_internal("%s", error->detail) : 0,
				errhint("Make the target accept it or set on_error => 'skip', and call "
						"paimon.alter_subscription with enabled => true. Or correct the source, "
						"and call paimon.reload_subscription."));
	STATE_QUERY("INSERT INTO paimon.subscription_reject (subscription, snapshot_id, key, error)"
				" VALUES ($1::int, $2::int8, $3::jsonb, $4)",
				subscription->id_text, state_argument(subscription->goal.id), key,
				error_describe(error));
}

Clearing *
clearing_create(const Mapping *mapping, const CatchUp *plan)
{
	Clearing *clearing = mem_new(Clearing);

	clearing->statement = sql_clear(mapping, plan);
	if (mapping->is_keyed)
		clearing->kept = row_set_create(mapping, KEPT_SET);
	if (plan->rebuilds_all)
		return clearing;

	BatchReader *reader = rebuilt_partitions_open(plan);

	clearing->partitions = row_set_create(mapping, PARTITIONS_SET);
	while (batch_next(reader))
		row_set_add(clearing->partitions, rows_convert(mapping, reader, PARTITION_COLUMNS));
	return clearing;
}

void
clearing_end(Clearing *clearing)
{
	row_set_end(clearing->partitions);
	row_set_end(clearing->kept);
}

void
target_clear(const Mapping *mapping, const Clearing *clearing)
{
	run_alone(mapping, clearing->statement, clearing->partitions, clearing->kept);
}
