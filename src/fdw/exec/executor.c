/*
 * executor.c
 *	  Handing a scan's rows to the executor.
 *
 * Plain EXPLAIN begins the scan too, since it shows the snapshot; no manifest
 * or data file is read until the first row is asked for.
 */
#include "postgres.h"

#include "executor/executor.h"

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
	RowScan *scan = mem_new(RowScan);

	batch_scan_begin(&scan->batches, node);
	node->fdw_state = scan;
}

static pg_noinline bool
load_batch(RowScan *scan)
{
	BatchNode *node = &scan->batches.node;
	ScanBypass bypass = scan->batches.bypass;

	if (!node->reader && bypass.take && bypass.take(bypass.arg))
		return false;

	BatchReader *reader = node->reader ? node->reader : batch_node_open(node);
	bool found = batch_next(reader);

	if (found)
		binding_convert(node->binding, reader);
	scan->next_row = 0;
	scan->nrows = found ? reader->selection.count : 0;
	return found;
}

TupleTableSlot *
fdw_iterate_scan(ForeignScanState *node)
{
	RowScan *scan = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	/* A slot that was never materialized, and still holds our last row, needs only new values. */
	bool reusable =
		!TTS_EMPTY(slot) && !TTS_SHOULDFREE(slot) && !((HeapTupleTableSlot *) slot)->tuple;

	if (scan->next_row == scan->nrows && !load_batch(scan))
		return ExecClearTuple(slot);
	if (!reusable)
		ExecStoreAllNullTuple(slot);
	if (unlikely(scan->batches.watch))
		row_watch_locate(scan->batches.watch, scan->next_row, &slot->tts_tid);
	binding_get_row(scan->batches.node.binding, scan->next_row++, slot->tts_values,
					slot->tts_isnull);
	return slot;
}

void
fdw_rescan(ForeignScanState *node)
{
	RowScan *scan = node->fdw_state;

	scan->next_row = scan->nrows = 0;
	batch_node_restart(&scan->batches.node);
}

void
fdw_end_scan(ForeignScanState *node)
{
	if (node->fdw_state)
		batch_scan_end(node->fdw_state);
}
