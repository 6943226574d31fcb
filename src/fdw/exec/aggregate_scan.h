/*
 * aggregate_scan.h
 *	  Running aggregation on column batches.
 */
#ifndef PAIMON_AGGREGATE_SCAN_H
#define PAIMON_AGGREGATE_SCAN_H

#include "foreign/fdwapi.h"

extern void aggregate_begin(ForeignScanState *node);
extern TupleTableSlot *aggregate_iterate(ForeignScanState *node);
extern void aggregate_restart(ForeignScanState *node);

#endif /* PAIMON_AGGREGATE_SCAN_H */
