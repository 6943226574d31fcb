/*
 * batch_scan.h
 *	  The running scan of a foreign table, as batches that pass its conditions.
 *
 * A plan node either hands those rows to the executor, or aggregates them.
 */
#ifndef PAIMON_BATCH_SCAN_H
#define PAIMON_BATCH_SCAN_H

#include "foreign/fdwapi.h"

#include "bridge/binding.h"
#include "fdw/exec/shared_scan.h"
#include "fdw/modify/row_watch.h"

/* The first member of a node's fdw_state. */
typedef struct BatchScan
{
	Relation relation;
	Oid userid;
	Bitmapset *attnums;
	List *clauses;
	Arena *arena;
	Binding *binding; /* in a parallel worker, NULL until the leader's pins arrive */
	RowWatch *watch;  /* NULL unless the rows are to be changed or locked */

	TupleTableSlot *slot; /* of the foreign table's row type, for evaluating expressions */
	ExprContext *econtext;

	/* These last for one pass over the table. */
	Arena *pass_arena;
	BatchReader *reader; /* NULL until the pass starts */
	TableScan *table_scan;
	SplitList splits;
	ExprState *residual; /* the clauses that no predicate stands for exactly, or NULL */
	Bitmapset *residual_columns;

	/* May answer for a split without its rows, and then returns true.  NULL if never. */
	bool (*absorb_split)(struct BatchScan *scan, const BranchScan *branch, const Split *split);

	SharedScan *shared;	 /* NULL unless the scan is running in parallel */
	ByteBuffer handover; /* what the leader is about to share */
	ScanStatistics statistics;
} BatchScan;

extern void batch_scan_begin(BatchScan *scan, ForeignScanState *node, List *clauses);
extern void batch_scan_bind(BatchScan *scan, PinSet *pins);
extern void batch_scan_restart(BatchScan *scan);
extern void batch_scan_end(BatchScan *scan);

/* Moves scan->reader to the next batch with a row that passes; false at the end. */
extern bool batch_scan_next(BatchScan *scan);

/* The splits that remain whatever values the plan's internal parameters take. */
extern SplitList batch_scan_plan_for(BatchScan *scan, int nprocesses);

/* Counts the requests that were made since the mark towards this scan. */
static inline void
batch_scan_count_io(BatchScan *scan, IoCounters mark)
{
	scan->statistics.io.requests += io_counters.requests - mark.requests;
	scan->statistics.io.bytes_read += io_counters.bytes_read - mark.bytes_read;
}

#endif /* PAIMON_BATCH_SCAN_H */
