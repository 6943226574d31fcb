/*
 * target.c
 *	  Changing a subscription's target, as the role that owns it.
 *
 * Casts, defaults, constraints and triggers are all that role's code, so none
 * of them runs outside become_owner().
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/spi.h"
#include "utils/builtins.h"

#include "base/pg_subtransaction.h"
#include "bridge/trust.h"
#include "jobs/subscribe/bulk_insert.h"
#include "jobs/subscribe/target.h"
#include "jobs/worker/retry.h"
#include "jobs/worker/state_query.h"
#include "table/follow/step_reader.h"

/* Triggers find what they would by default.  Our own statements qualify every name. */
#define TARGET_SEARCH_PATH "pg_catalog, \"$user\", public, pg_temp"

typedef struct Attempt
{
	RowChange change;
	RowSlice rows;
} Attempt;

static SavedRole
become_owner(const Mapping *mapping)
{
	SavedRole previous = role_assume_guarded(mapping->target_owner, TARGET_SEARCH_PATH);
	List *tables = target_tables(mapping->target);

	for (int i = 0; i < list_length(tables); i++)
		require_trusted_table(list_nth_oid(tables, i));

	/* A trigger that waited for the commit would run as whoever commits. */
	AfterTriggerSetState(makeNode(ConstraintsSetStmt));
	return previous;
}

/* Either set may be NULL; both are ended.  Returns the first value of the result, if any. */
static const char *
run_statement(const char *statement, EphemeralNamedRelation first, EphemeralNamedRelation second)
{
	EphemeralNamedRelation sets[] = {first, second};
	Arena *caller = arena_current();

	SPI_connect();
	for (int i = 0; i < COUNT_OF(sets); i++)
	{
		if (sets[i])
			SPI_register_relation(sets[i]);
	}
	if (SPI_execute(statement, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", statement);
	arena_switch(caller);

	const char *value = SPI_tuptable && SPI_processed > 0
							? SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)
							: NULL;

	SPI_finish();
	for (int i = 0; i < COUNT_OF(sets); i++)
	{
		if (sets[i])
			row_set_end(sets[i]);
	}
	return value;
}

static const char *
run_on_rows(const char *statement, RowSlice rows)
{
	EphemeralNamedRelation set = row_set_create(rows.mapping, "changes");

	row_set_add(set, rows);
	return run_statement(statement, set, NULL);
}

/* As a DELETE or SELECT names it, leaving out tables that merely inherit from it. */
static const char *
own_rows(const Mapping *mapping)
{
	return psprintf("%s%s AS t", mapping->target_is_partitioned ? "" : "ONLY ",
					mapping->target_name);
}

/* A condition that the target row t and the row s of a set agree on some columns. */
static const char *
match_on(const Mapping *mapping, ColumnSet set, bool nulls_match)
{
	StringList terms = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (!column_is_in(&mapping->columns[i], set))
			continue;

		const char *name = quote_identifier(mapping->columns[i].target_name);
		const char *term = psprintf("t.%s OPERATOR(pg_catalog.=) s.c%d", name, i);

		if (nulls_match)
			term = psprintf("(%s OR t.%s IS NULL AND s.c%d IS NULL)", term, name, i);
		string_list_add(&terms, term);
	}
	return string_list_join(terms, " AND ");
}

/* Leaves alone a row that would not change, so that a reload writes only differences. */
static const char *
conflict_clause(const Mapping *mapping)
{
	StringList keys = {0};
	StringList columns = {0};
	StringList old_values = {0};
	StringList new_values = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		const char *name = quote_identifier(mapping->columns[i].target_name);

		string_list_add(mapping->columns[i].is_key ? &keys : &columns, name);
		if (mapping->columns[i].is_key)
			continue;
		string_list_add(&old_values, psprintf("t.%s", name));
		string_list_add(&new_values, psprintf("excluded.%s", name));
	}
	if (columns.count == 0)
		return psprintf("ON CONFLICT (%s) DO NOTHING", string_list_join(keys, ", "));
	return psprintf("ON CONFLICT (%s) DO UPDATE SET (%s) = ROW(%s)"
					" WHERE pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					string_list_join(keys, ", "), string_list_join(columns, ", "),
					string_list_join(new_values, ", "), string_list_join(old_values, ", "),
					string_list_join(new_values, ", "));
}

static const char *
statement_of_change(const Mapping *mapping, RowChange change)
{
	StringList names = {0};

	if (change == CHANGE_REMOVE)
		return psprintf("DELETE FROM %s USING changes AS s WHERE %s", own_rows(mapping),
						match_on(mapping, KEY_COLUMNS, false));
	for (int i = 0; i < mapping->ncolumns; i++)
		string_list_add(&names, quote_identifier(mapping->columns[i].target_name));
	return psprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT * FROM changes %s",
					mapping->target_name, string_list_join(names, ", "),
					mapping->is_keyed && change == CHANGE_PUT ? conflict_clause(mapping) : "");
}

static void
attempt_change(void *arg)
{
	const Attempt *attempt = arg;
	const Mapping *mapping = attempt->rows.mapping;
	SavedRole previous = become_owner(mapping);

	if (attempt->change != CHANGE_ADD_NEW || !bulk_insert(attempt->rows))
		run_on_rows(statement_of_change(mapping, attempt->change), attempt->rows);
	role_restore(previous);
}

/* NULL if the target took the rows.  Raises an error that is not the rows' fault. */
static const ErrorData *
try_change(RowChange change, RowSlice rows)
{
	ErrorData *error = subtransaction_try(attempt_change, &(Attempt){change, rows});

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

/* The key as JSON; of a row that has none, all its columns. */
static const char *
describe_row(RowSlice row)
{
	const Mapping *mapping = row.mapping;
	StringList columns = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (mapping->columns[i].is_key || !mapping->is_keyed)
			string_list_add(&columns, psprintf("c%d AS %s", i,
											   quote_identifier(mapping->columns[i].source_name)));
	}

	SavedRole previous = become_owner(mapping);
	const char *json =
		run_on_rows(psprintf("SELECT pg_catalog.to_jsonb(s.*) FROM (SELECT %s FROM changes) AS s",
							 string_list_join(columns, ", ")),
					row);

	role_restore(previous);
	return json;
}

static void
reject_row(const Subscription *subscription, RowSlice row, const ErrorData *error)
{
	const char *key = describe_row(row);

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
				subscription->key, state_argument(subscription->goal.id), key,
				error_describe(error));
}

/* Halves the rows until the rejected ones stand alone. */
int
target_apply(const Subscription *subscription, RowChange change, RowSlice rows)
{
	const ErrorData *error = try_change(change, rows);

	if (!error)
		return rows.count;
	if (change == CHANGE_ADD_NEW)
		return target_apply(subscription, CHANGE_PUT, rows);
	if (rows.count == 1)
	{
		reject_row(subscription, rows, error);
		return 0;
	}

	RowSlice rest = rows;

	rows.count /= 2;
	rest.start += rows.count;
	rest.count -= rows.count;

	int applied = target_apply(subscription, change, rows);

	return applied + target_apply(subscription, change, rest);
}

bool
target_is_empty(const Mapping *mapping)
{
	SavedRole previous = become_owner(mapping);
	const char *found =
		run_statement(psprintf("SELECT 1 FROM %s LIMIT 1", own_rows(mapping)), NULL, NULL);

	role_restore(previous);
	return !found;
}

static bool
rebuilds_null_partition(const CatchUp *plan)
{
	for (int i = 0; i < plan->nrebuilt; i++)
	{
		for (int j = 0; j < plan->rebuilt_partitions[i].count; j++)
		{
			if (plan->rebuilt_partitions[i].items[j].is_null)
				return true;
		}
	}
	return false;
}

void
target_clear(const Mapping *mapping, const CatchUp *plan, EphemeralNamedRelation kept)
{
	EphemeralNamedRelation partitions = NULL;
	StringInfo statement = makeStringInfo();

	appendStringInfo(statement, "DELETE FROM %s WHERE true", own_rows(mapping));
	if (!plan->rebuilds_all)
	{
		BatchReader *reader = rebuilt_partitions_open(plan);

		partitions = row_set_create(mapping, "partitions");
		while (batch_next(reader))
			row_set_add(partitions, rows_convert(mapping, reader, PARTITION_COLUMNS));

		/* Only a plain equality can use an index or a hash join. */
		appendStringInfo(statement, " AND EXISTS (SELECT FROM partitions AS s WHERE %s)",
						 match_on(mapping, PARTITION_COLUMNS, rebuilds_null_partition(plan)));
	}
	if (kept)
		appendStringInfo(statement, " AND NOT EXISTS (SELECT FROM %s AS s WHERE %s)", kept->md.name,
						 match_on(mapping, KEY_COLUMNS, false));

	SavedRole previous = become_owner(mapping);

	run_statement(statement->data, partitions, kept);
	role_restore(previous);
}
