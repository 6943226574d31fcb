/*
 * statement_group.c
 *	  Running statements on a subscription's target, as the role that owns it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "bridge/trust.h"
#include "jobs/subscribe/statement_group.h"
#include "jobs/subscribe/table_checks.h"

/* Triggers find what they would by default.  Our own statements qualify every name. */
#define TARGET_SEARCH_PATH "pg_catalog, \"$user\", public, pg_temp"

StatementGroup
group_begin(const Mapping *mapping)
{
	StatementGroup group = {
		.mapping = mapping,
		.tables = target_tables(mapping->target),
		.previous = role_assume_guarded(mapping->target_owner, TARGET_SEARCH_PATH),
	};

	for (int i = 0; i < list_length(group.tables); i++)
		require_trusted_table(list_nth_oid(group.tables, i));

	/* SET CONSTRAINTS ALL IMMEDIATE: a deferred trigger would run as whoever commits. */
	AfterTriggerSetState(makeNode(ConstraintsSetStmt));
	AfterTriggerBeginQuery();
	return group;
}

const char *
group_run(const char *statement, RowSet *first, RowSet *second)
{
	Arena *caller = arena_current();

	SPI_connect();
	if (first)
		SPI_register_relation(first);
	if (second)
		SPI_register_relation(second);

	/* With fire_triggers false, its AFTER triggers join the queue that group_begin() opened. */
	SPIPlanPtr plan = SPI_prepare(statement, 0, NULL);

	if (!plan || SPI_execute_snapshot(plan, NULL, NULL, InvalidSnapshot, InvalidSnapshot, false,
									  false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", statement);
	arena_switch(caller);

	const char *value = SPI_tuptable && SPI_processed > 0
							? SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)
							: NULL;

	SPI_finish();
	return value;
}

static bool
is_key_column(const Mapping *mapping, const char *name)
{
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (string_equal(mapping->columns[i].target_name, name))
			return mapping->columns[i].is_key;
	}
	return false;
}

/* Whether the trigger's foreign key refers to the source's key, and so always to the same row. */
static bool
refers_to_key(const Mapping *mapping, const Trigger *trigger)
{
	Relation index = index_open(trigger->tgconstrindid, AccessShareLock);
	Form_pg_index form = index->rd_index;
	bool is_key = true;

	for (int i = 0; i < form->indnkeyatts; i++)
		is_key &=
			is_key_column(mapping, get_attname(form->indrelid, form->indkey.values[i], false));
	index_close(index, NoLock);
	return is_key;
}

/*
 * The function to run in place of a foreign key's ON DELETE or ON UPDATE action.
 * NO ACTION only checks, at the end, that whatever is referred to exists.
 */
static Oid
choose_action(const StatementGroup *group, const Trigger *trigger)
{
	bool on_delete = TRIGGER_FOR_DELETE(trigger->tgtype);

	/* The source says what becomes of the target's rows.  A cascade must not change them. */
	if (group->mapping->refers_to_itself && list_member_oid(group->tables, trigger->tgconstrrelid))
		return on_delete ? F_RI_FKEY_NOACTION_DEL : F_RI_FKEY_NOACTION_UPD;
	if (!group->reinserts_rows || !on_delete || trigger->tgfoid == F_RI_FKEY_NOACTION_DEL)
		return trigger->tgfoid;

	/* The row is back, so those that refer to it must stay.  Other values may have changed. */
	return refers_to_key(group->mapping, trigger) ? F_RI_FKEY_NOACTION_DEL : F_RI_FKEY_RESTRICT_DEL;
}

/* This changes the executor's own copies of the triggers, which last for one group. */
static void
replace_actions(const StatementGroup *group, EState *estate)
{
	for (int i = 0; i < list_length(group->tables); i++)
	{
		TriggerDesc *triggers =
			ExecGetTriggerResultRel(estate, list_nth_oid(group->tables, i), NULL)->ri_TrigDesc;

		for (int j = 0; triggers && j < triggers->numtriggers; j++)
		{
			Trigger *trigger = &triggers->triggers[j];

			if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK)
				trigger->tgfoid = choose_action(group, trigger);
		}
	}
}

void
group_end(StatementGroup *group)
{
	EState *estate = CreateExecutorState();

	if (group->reinserts_rows || group->mapping->refers_to_itself)
		replace_actions(group, estate);
	PushActiveSnapshot(GetTransactionSnapshot());
	AfterTriggerEndQuery(estate);
	PopActiveSnapshot();
	ExecResetTupleTable(estate->es_tupleTable, false);
	ExecCloseResultRelations(estate);
	FreeExecutorState(estate);
	CommandCounterIncrement();
	role_restore(group->previous);
}
