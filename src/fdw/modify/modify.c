/*
 * modify.c
 *	  INSERT, UPDATE, DELETE, TRUNCATE and COPY: from the server's callbacks to the
 *	  kind of foreign table that is being changed.
 *
 * A row to update or delete comes with all of its old values and, from an append
 * table, with its address in the ctid.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/error.h"
#include "bridge/binding.h"
#include "bridge/options.h"
#include "bridge/settings.h"
#include "fdw/modify/modify.h"
#include "fdw/modify/partition_drop.h"
#include "fdw/modify/resource_modify.h"
#include "fdw/modify/table_modify.h"
#include "jobs/maintain/maintainer.h"

/* The server's own names for them. */
#define OLD_ROW_COLUMN "wholerow"
#define CTID_COLUMN "ctid"

static const ModifyMethods *const all_methods[] = {&resource_modify_methods, &table_modify_methods};

typedef struct ModifyState
{
	const ModifyMethods *methods;
	ModifyTarget target;
	void *state;			   /* NULL if only whole partitions can be deleted */
	AttrNumber old_row_column; /* in the plan's output */
	AttrNumber ctid_column;
	TupleTableSlot *old_row;
	bool checks_bounds; /* the server does not, for a foreign partition */
} ModifyState;

static const ModifyMethods *
require_methods(Oid relid)
{
	SourceName name = source_name_of(relid);

	if (name.nshards > 0)
		fail_with(FAIL_UNSUPPORTED, "The foreign table is one shard of it.",
				  "Use a foreign table without the option \"shard\".",
				  "cannot change Paimon table \"%s\"", source_label(&name));
	for (int i = 0; i < COUNT_OF(all_methods); i++)
	{
		if (all_methods[i]->serves(&name))
			return all_methods[i];
	}
	fail_with(FAIL_UNSUPPORTED,
			  name.version.kind != VERSION_LATEST
				  ? "The foreign table is pinned to one version."
				  : "Of the system tables, only sys.resources can be changed.",
			  NULL, "cannot change Paimon table \"%s\"", source_label(&name));
}

static void
require_changeable(void *relation)
{
	require_methods(RelationGetRelid((Relation) relation));
}

/* The information schema asks this of every table, so one that is misnamed must not raise. */
static int
updatable_events(Relation relation)
{
	Failure failure;

	if (!failure_catch(require_changeable, relation, &failure))
		return 0;
	return (1 << CMD_INSERT) | (1 << CMD_UPDATE) | (1 << CMD_DELETE);
}

/* For an UPDATE the planner adds the old row by itself. */
static void
add_update_targets(PlannerInfo *root, Index rtindex, RangeTblEntry *entry, Relation relation)
{
	add_row_identity_var(
		root, makeVar((int) rtindex, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
		rtindex, CTID_COLUMN);
	if (root->parse->commandType == CMD_DELETE)
		add_row_identity_var(
			root, makeVar((int) rtindex, InvalidAttrNumber, RECORDOID, -1, InvalidOid, 0), rtindex,
			OLD_ROW_COLUMN);
}

/* The result has one Boolean, for ModifyTarget.tests_ctid. */
static List *
plan_modify(PlannerInfo *root, ModifyTable *plan, Index rtindex, int subplan_index)
{
	Bitmapset *tested = NULL;

	require_methods(planner_rt_fetch(rtindex, root)->relid);
	pull_varattnos((Node *) root->parse->jointree, root->parse->resultRelation, &tested);
	return list_make1(makeBoolean(bms_is_member(
		SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber, tested)));
}

static bool
is_plain_scan(const Plan *plan)
{
	return IsA(plan, ForeignScan) && ((const Scan *) plan)->scanrelid > 0;
}

static const ModifyMethods *
require_writable(Relation relation)
{
	Properties options = options_of_table(RelationGetRelid(relation));
	int64_t as_of;

	if (properties_get_boolean(&options, "read_only", false))
		fail_with(FAIL_FORBIDDEN, "Its option \"read_only\" is set.", NULL,
				  "foreign table \"%s\" is read-only", relation_label(relation));
	if (setting_as_of(&as_of))
		fail(FAIL_READ_ONLY, "cannot change foreign table \"%s\" while paimon_fdw.as_of is set",
			 relation_label(relation));
	return require_methods(RelationGetRelid(relation));
}

static ModifyState *
create_modify_state(ModifyTableState *node, ResultRelInfo *result, CmdType command)
{
	Relation relation = result->ri_RelationDesc;
	const ModifyTable *plan = (const ModifyTable *) node->ps.plan; /* NULL under COPY */
	ModifyState *modify = palloc0(sizeof(ModifyState));

	modify->target = (ModifyTarget){
		.relation = relation,
		.serverid = GetForeignTable(RelationGetRelid(relation))->serverid,
		.userid = ExecGetResultRelCheckAsUser(result, node->ps.state),
		.command = command,
		.ignores_conflicts = plan && plan->onConflictAction == ONCONFLICT_NOTHING,
		.estate = node->ps.state,
		.assigned_columns =
			command == CMD_UPDATE ? ExecGetUpdatedCols(result, node->ps.state) : NULL,
		.may_repeat_rows = plan && !is_plain_scan(outerPlan(plan)),
	};
	modify->methods = require_writable(relation);
	modify->checks_bounds = relation->rd_rel->relispartition;
	result->ri_FdwState = modify;
	return modify;
}

static void
begin_rows(void *arg)
{
	ModifyState *modify = arg;

	modify->state = modify->methods->begin(&modify->target);
	maintenance_resume(RelationGetRelid(modify->target.relation));
}

static AttrNumber
find_junk_column(const ModifyTableState *node, const char *name)
{
	AttrNumber column = ExecFindJunkAttributeInTlist(outerPlanState(node)->plan->targetlist, name);

	if (!AttributeNumberIsValid(column))
		elog(ERROR, "could not find junk %s column", name);
	return column;
}

static void
begin_modify(ModifyTableState *node, ResultRelInfo *result, List *fdw_private, int subplan_index,
			 int eflags)
{
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	ModifyState *modify = create_modify_state(node, result, node->operation);
	const DeleteScan *scan =
		modify->methods == &table_modify_methods ? delete_scan_prepare(node, result) : NULL;
	PartitionDrop *drop = scan ? partition_drop_offer(node, scan) : NULL;
	Failure refusal;

	modify->target.tests_ctid = boolVal(linitial(fdw_private));

	/* Partitions can be dropped even from a table whose rows cannot be deleted. */
	if (!drop)
		begin_rows(modify);
	else if (!failure_catch(begin_rows, modify, &refusal))
		partition_drop_insist(drop, &refusal);

	if (node->operation == CMD_INSERT)
		return;
	modify->old_row_column = find_junk_column(node, OLD_ROW_COLUMN);
	modify->ctid_column = find_junk_column(node, CTID_COLUMN);
	modify->old_row = ExecInitExtraTupleSlot(
		node->ps.state, RelationGetDescr(result->ri_RelationDesc), &TTSOpsVirtual);
}

/* For COPY, and for rows routed to a partition. */
static void
begin_insert(ModifyTableState *node, ResultRelInfo *result)
{
	if (result->ri_FdwState)
		fail(FAIL_UNSUPPORTED,
			 "cannot route rows into foreign table \"%s\" while it is being updated",
			 relation_label(result->ri_RelationDesc));

	ModifyState *modify = create_modify_state(node, result, CMD_INSERT);

	begin_rows(modify);

	/* A row that was routed here is within the bounds, unless a trigger changes it. */
	if (result->ri_RootResultRelInfo &&
		!(result->ri_TrigDesc && result->ri_TrigDesc->trig_insert_before_row))
		modify->checks_bounds = false;
}

static TupleTableSlot *
load_old_row(const ModifyState *modify, TupleTableSlot *plan_slot)
{
	bool is_null;
	Datum row = ExecGetJunkAttribute(plan_slot, modify->old_row_column, &is_null);

	if (is_null)
		elog(ERROR, "%s is NULL", OLD_ROW_COLUMN);
	ExecStoreHeapTupleDatum(row, modify->old_row);

	Datum ctid = ExecGetJunkAttribute(plan_slot, modify->ctid_column, &is_null);

	if (is_null)
		elog(ERROR, "%s is NULL", CTID_COLUMN);
	modify->old_row->tts_tid = *(ItemPointer) DatumGetPointer(ctid);
	return modify->old_row;
}

static TupleTableSlot *
exec_insert(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	const ModifyState *modify = result->ri_FdwState;
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	bool was_completed =
		modify->methods->complete && modify->methods->complete(modify->state, slot);

	if (modify->checks_bounds || (was_completed && result->ri_RelationDesc->rd_rel->relispartition))
		ExecPartitionCheck(result, slot, estate, true);

	bool changed = modify->methods->insert(modify->state, slot);

	MemoryContextSwitchTo(caller);
	return changed ? slot : NULL;
}

static TupleTableSlot *
exec_update(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	const ModifyState *modify = result->ri_FdwState;

	if (modify->checks_bounds)
		ExecPartitionCheck(result, slot, estate, true);

	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	bool changed = modify->methods->update(modify->state, load_old_row(modify, plan_slot), slot);

	MemoryContextSwitchTo(caller);
	return changed ? slot : NULL;
}

static TupleTableSlot *
exec_delete(EState *estate, ResultRelInfo *result, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	const ModifyState *modify = result->ri_FdwState;
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
	bool changed = modify->methods->remove(modify->state, load_old_row(modify, plan_slot));

	MemoryContextSwitchTo(caller);
	return changed ? ExecCopySlot(slot, modify->old_row) : NULL;
}

static void
end_modify(EState *estate, ResultRelInfo *result)
{
	const ModifyState *modify = result->ri_FdwState;

	if (modify && modify->state)
		modify->methods->end(modify->state);
}

static void
exec_truncate(List *relations, DropBehavior behavior, bool restarts_sequences)
{
	ListCell *cell;

	foreach (cell, relations)
	{
		if (require_writable(lfirst(cell)) != &table_modify_methods)
			fail_with(FAIL_UNSUPPORTED, NULL, "Use DELETE.", "cannot truncate foreign table \"%s\"",
					  relation_label(lfirst(cell)));
		truncate_table(lfirst(cell));
		maintenance_resume(RelationGetRelid((Relation) lfirst(cell)));
	}
}

void
modify_install(FdwRoutine *routine)
{
	routine->IsForeignRelUpdatable = updatable_events;
	routine->AddForeignUpdateTargets = add_update_targets;
	routine->PlanForeignModify = plan_modify;
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_insert;
	routine->ExecForeignInsert = exec_insert;
	routine->ExecForeignUpdate = exec_update;
	routine->ExecForeignDelete = exec_delete;
	routine->ExecForeignTruncate = exec_truncate;
	routine->EndForeignModify = end_modify;
	routine->EndForeignInsert = end_modify;
}
