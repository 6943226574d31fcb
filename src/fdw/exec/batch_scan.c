/*
 * batch_scan.c
 *	  The running scan of a foreign table, as batches that pass its conditions.
 *
 * The snapshot is chosen when the executor starts.  Parameters are not read
 * until the first batch of each pass, when they are sure to have their values.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/table.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "bridge/pending_writes.h"
#include "bridge/pin_scope.h"
#include "bridge/row_guards.h"
#include "bridge/settings.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/conditions.h"

/* A row that another transaction has updated is rechecked by an executor of its own. */
static MemoryContext
statement_context(const EState *estate)
{
	while (estate->es_epq_active)
		estate = estate->es_epq_active->parentestate;
	return estate->es_query_cxt;
}

void
batch_scan_begin(BatchScan *scan, ForeignScanState *node, List *clauses)
{
	const ForeignScan *plan = castNode(ForeignScan, node->ss.ps.plan);
	const List *oids = list_nth(plan->fdw_private, PRIVATE_RELATION);
	EState *estate = node->ss.ps.state;
	ListCell *cell;

	scan->relation = table_open(linitial_oid(oids), AccessShareLock);
	scan->userid = OidIsValid(lsecond_oid(oids)) ? lsecond_oid(oids) : GetUserId();
	foreach (cell, (List *) list_nth(plan->fdw_private, PRIVATE_ATTNUMS))
		scan->attnums = bms_add_member(scan->attnums, lfirst_int(cell));
	scan->clauses = clauses;
	scan->arena = arena_current();
	scan->pass_arena = arena_create("paimon scan");
	scan->slot = ExecInitExtraTupleSlot(estate, RelationGetDescr(scan->relation), &TTSOpsVirtual);
	ExecStoreAllNullTuple(scan->slot);
	scan->econtext = CreateExprContext(estate);
	scan->econtext->ecxt_scantuple = scan->slot;

	if (!(IsParallelWorker() && plan->scan.plan.parallel_aware))
		batch_scan_bind(scan, statement_pins(statement_context(estate), true));
	if (!scan->binding)
		return;
	row_guards_check_history(estate, scan->relation, scan->userid, scan->binding->source);
	scan->watch =
		row_watch_create(estate, plan->scan.scanrelid, scan->binding->source, scan->userid);
	if (ExecRelationIsTargetRelation(estate, plan->scan.scanrelid))
		binding_require_exact_keys(scan->binding, scan->relation);
}

void
batch_scan_bind(BatchScan *scan, PinSet *pins)
{
	Arena *caller = arena_switch(scan->arena);
	IoCounters mark = io_counters;
	SourceName name = source_name_of(RelationGetRelid(scan->relation));

	scan->binding =
		binding_create(source_open(name, scan->userid, pins, NULL), scan->relation, scan->attnums);
	pending_add_visible_files(scan->binding->source);
	batch_scan_count_io(scan, mark);
	arena_switch(caller);
}

void
batch_scan_restart(BatchScan *scan)
{
	scan->reader = NULL;
	arena_reset(scan->pass_arena);
}

void
batch_scan_end(BatchScan *scan)
{
	batch_scan_restart(scan);
	table_close(scan->relation, NoLock);
}

static TableScan *
create_table_scan(BatchScan *scan, const Predicate *predicate)
{
	ScanRequest request = binding_request(scan->binding, predicate, &scan->statistics.files);

	return table_scan_create(&request);
}

SplitList
batch_scan_plan_for(BatchScan *scan, int nprocesses)
{
	ConditionContext context = {scan->binding, 0, scan->econtext};
	IoCounters mark = io_counters;
	List *known = NIL;
	List *residual;
	ListCell *cell;

	foreach (cell, scan->clauses)
	{
		if (enable_filter_pushdown && internal_parameters(lfirst(cell)) == NIL)
			known = lappend(known, lfirst(cell));
	}

	const TableScan *table_scan =
		create_table_scan(scan, conditions_translate(&context, known, &residual));
	SplitList splits = table_scan_divide(table_scan, table_scan_plan(table_scan), nprocesses);

	batch_scan_count_io(scan, mark);
	return splits;
}

/* Returns the predicate, and leaves in the scan what must be tested besides. */
static const Predicate *
translate_clauses(BatchScan *scan)
{
	ConditionContext context = {scan->binding, 0, scan->econtext};
	const Predicate *predicate = NULL;
	List *residual = scan->clauses;
	ListCell *cell;

	if (enable_filter_pushdown)
		predicate = conditions_translate(&context, scan->clauses, &residual);

	/* With no parent node, so that each pass is not compiled by the JIT anew. */
	scan->residual = ExecInitQual(residual, NULL);
	scan->residual_columns = NULL;
	foreach (cell, pull_var_clause((Node *) residual, 0))
		scan->residual_columns = bms_add_member(
			scan->residual_columns, scan->binding->column_of[lfirst_node(Var, cell)->varattno]);
	return predicate;
}

static const Split *
next_split(void *arg)
{
	BatchScan *scan = arg;

	for (;;)
	{
		const Split *split =
			scan->shared ? shared_scan_next(scan->shared) : split_list_next(&scan->splits);

		CHECK_FOR_INTERRUPTS();
		if (!split || !scan->absorb_split || scan->residual ||
			!scan->absorb_split(scan, &scan->table_scan->branches[split->branch], split))
			return split;
	}
}

static void
start_pass(BatchScan *scan)
{
	const Source *source = scan->binding->source;
	Arena *caller = arena_switch(scan->pass_arena);
	const Predicate *predicate = translate_clauses(scan);

	if (source->name.listing)
		scan->reader = listing_open(source->name.listing, source->catalog, &source->context,
									source->version, scan->binding->row_type, predicate);
	else
	{
		scan->table_scan = create_table_scan(scan, predicate);
		if (!scan->shared)
			scan->splits = table_scan_plan(scan->table_scan);
		scan->reader = table_scan_open(scan->table_scan, next_split, scan);
	}
	arena_switch(caller);
}

static void
apply_residual(BatchScan *scan)
{
	BatchReader *reader = scan->reader;
	uint16_t *rows =
		MemoryContextAlloc(reader->batch_arena, reader->selection.count * sizeof(uint16_t));
	const Bitmapset *columns = scan->residual_columns;
	int count = 0;

	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
		binding_convert_column(scan->binding, reader, column);
	for (int i = 0; i < reader->selection.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
			bound_column_get(&scan->binding->columns[column], i, scan->slot->tts_values,
							 scan->slot->tts_isnull);
		if (ExecQualAndReset(scan->residual, scan->econtext))
			rows[count++] = (uint16_t) selection_row(reader->selection, i);
	}
	reader->selection = (Selection){rows, count};
}

bool
batch_scan_next(BatchScan *scan)
{
	if (!scan->reader)
		start_pass(scan);
	while (batch_next(scan->reader))
	{
		if (scan->residual)
			apply_residual(scan);
		if (scan->reader->selection.count == 0)
			continue;
		if (scan->watch)
			row_watch_batch(scan->watch, scan->reader);
		return true;
	}
	return false;
}
