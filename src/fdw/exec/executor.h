/*
 * executor.h
 *	  Running and explaining a ForeignScan node.
 */
#ifndef PAIMON_EXECUTOR_H
#define PAIMON_EXECUTOR_H

#include "foreign/fdwapi.h"

extern void fdw_begin_scan(ForeignScanState *node, int eflags);
extern TupleTableSlot *fdw_iterate_scan(ForeignScanState *node);
extern void fdw_rescan(ForeignScanState *node);
extern void fdw_end_scan(ForeignScanState *node);
extern void fdw_explain_scan(ForeignScanState *node, struct ExplainState *explain);

#endif /* PAIMON_EXECUTOR_H */
