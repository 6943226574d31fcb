/*
 * batch_scan.h
 *	  The running scan of a foreign table, as batches that pass its conditions.
 */
#ifndef PAIMON_BATCH_SCAN_H
#define PAIMON_BATCH_SCAN_H

#include "foreign/fdwapi.h"

#include "fdw/exec/batch_node.h"
#include "fdw/exec/rescan_cache.h"
#include "fdw/exec/shared_scan.h"
#include "fdw/modify/row_watch.h"

/* Someone who may do without a split's rows, if the manifests tell enough about them. */
typedef struct SummaryTaker
{
	/*
	 * All of the rows pass the scan's conditions, and each statistic is exact or unknown.
	 * Returns true if that was enough. It must say the same of every piece of a split,
	 * though all rows are counted in the first.
	 */
	bool (*take)(void *arg, int64_t nrows, StatsSource stats, void *stats_arg);
	void *arg;
	const int *columns; /* for each of the taker's, the one that it is read from, or -1 */
	int ncolumns;
} SummaryTaker;

/* Someone who may do without all of a scan's tuples.  It is zeroed if there is none. */
typedef struct ScanBypass
{
	bool (*take)(void *arg); /* called instead of opening the scan; true if that was enough */
	void *arg;
} ScanBypass;

/* How a ForeignScanState's fdw_state begins. */
typedef struct BatchScan
{
	BatchNode node; /* in a parallel worker, without a binding until the leader's pins arrive */
	Relation relation;
	Oid userid;
	Bitmapset *attnums;
	List *clauses;
	bool is_whole;		/* see SCAN_IS_WHOLE */
	bool is_aggregated; /* its batches go straight to an aggregate */
	RowWatch *watch;	/* NULL unless the rows are to be changed or locked */
	ScanBypass bypass;
	RescanCache *cache; /* NULL if it must read the files each time */

	SharedScan *shared;	 /* NULL unless the scan is running in parallel */
	ByteBuffer handover; /* what the leader is about to share */
	ScanStatistics statistics;
} BatchScan;

extern void batch_scan_begin(BatchScan *scan, ForeignScanState *state);
extern void batch_scan_bind(BatchScan *scan, PinSet *pins);
extern void batch_scan_end(BatchScan *scan);

/* NULL if the node is NULL, or no scan. */
extern BatchScan *batch_scan_of(BatchNode *node);

/* The splits that remain whatever values the plan's internal parameters take. */
extern SplitList batch_scan_plan_for(BatchScan *scan, int nprocesses);

/* These two are for a parent to call between opening the node and its first batch. */
extern void batch_scan_offer_summaries(BatchScan *scan, SummaryTaker taker);
extern void batch_scan_prefer_order(BatchScan *scan, int column, bool descending, bool nulls_first);

/*
 * From now on, rows that fail the bound are of no use. Each bound is at least as
 * tight as the last. Its columns are the scan's after predicate_relocate().
 */
extern void batch_scan_set_bound(BatchScan *scan, const Predicate *bound, const int *column_of);

#endif /* PAIMON_BATCH_SCAN_H */
