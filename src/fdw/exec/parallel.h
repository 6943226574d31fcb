/*
 * parallel.h
 *	  Parallel scans, whose processes take splits from one queue.
 */
#ifndef PAIMON_PARALLEL_H
#define PAIMON_PARALLEL_H

#include "fdw/exec/batch_scan.h"

extern Size fdw_estimate_dsm(ForeignScanState *node, ParallelContext *context);
extern void fdw_initialize_dsm(ForeignScanState *node, ParallelContext *context, void *memory);
extern void fdw_reinitialize_dsm(ForeignScanState *node, ParallelContext *context, void *memory);
extern void fdw_initialize_worker(ForeignScanState *node, shm_toc *toc, void *memory);
extern void fdw_shutdown_scan(ForeignScanState *node);

#endif /* PAIMON_PARALLEL_H */
