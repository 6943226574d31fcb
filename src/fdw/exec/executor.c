/*
 * executor.c
 *	  Handing a scan's rows to the executor.
 *
 * Plain EXPLAIN begins the scan too, since it shows the snapshot; no manifest
 * or data file is read until the first row is asked for.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "fdw/exec/aggregate_scan.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/exec/executor.h"

typedef struct RowScan
{
	BatchScan batches;
	int next_row; /* among the converted rows of the current batch */
	int nrows;
} RowScan;

void
fdw_begin_scan(ForeignScanState *node, int eflags)
{
	if (node_is_aggregation(node))
	{
		aggregate_begin(node);
		return;
	}

	RowScan *scan = mem_new(RowScan);

	batch_scan_begin(&scan->batches, node, castNode(ForeignScan, node->ss.ps.plan)->fdw_exprs);
	node->fdw_state = scan;
}

static pg_noinline bool
load_batch(RowScan *scan)
{
	BatchScan *batches = &scan->batches;
	IoCounters mark = io_counters;
	bool found = batch_scan_next(batches);

	if (found)
		binding_convert(batches->binding, batches->reader);
	batch_scan_count_io(batches, mark);
	scan->next_row = 0;
	scan->nrows = found ? batches->reader->selection.count : 0;
	return found;
}

TupleTableSlot *
fdw_iterate_scan(ForeignScanState *node)
{
	if (node_is_aggregation(node))
		return aggregate_iterate(node);

	RowScan *scan = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	/* A slot that was never materialized, and still holds our last row, needs only new values. */
	bool reusable =
		!TTS_EMPTY(slot) && !TTS_SHOULDFREE(slot) && !((HeapTupleTableSlot *) slot)->tuple;

	if (scan->next_row == scan->nrows && !load_batch(scan))
		return ExecClearTuple(slot);
	if (!reusable)
		ExecStoreAllNullTuple(slot);
	binding_get_row(scan->batches.binding, scan->next_row++, slot->tts_values, slot->tts_isnull);
	return slot;
}

/*
 * Minor releases before 15.15, 16.11, 17.7 and 18.1 take a node without a relation for a join.
 * While an updated row is rechecked, they ask it for its rows here instead.
 */
bool
fdw_recheck_scan(ForeignScanState *node, TupleTableSlot *slot)
{
	if (node_is_aggregation(node))
	{
		Arena *caller = arena_switch(node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);

		aggregate_iterate(node);
		arena_switch(caller);
	}
	return true;
}

void
fdw_rescan(ForeignScanState *node)
{
	if (node_is_aggregation(node))
		aggregate_restart(node);
	else
	{
		RowScan *scan = node->fdw_state;

		scan->next_row = scan->nrows = 0;
	}
	batch_scan_restart(node->fdw_state);
}

void
fdw_end_scan(ForeignScanState *node)
{
	if (node->fdw_state)
		batch_scan_end(node->fdw_state);
}
