/*
 * scan_tuples.h
 *	  A batch node's rows as its plan's scan tuples, for the server to compute on.
 */
#ifndef PAIMON_SCAN_TUPLES_H
#define PAIMON_SCAN_TUPLES_H

#include "fdw/exec/batch_node.h"

typedef struct ScanTuples ScanTuples;

/* Only the attributes that the expressions use are filled in. */
extern ScanTuples *scan_tuples_create(BatchNode *node, List *expressions);

/* Converts the selected rows of a batch that has the node's columns. */
extern void scan_tuples_load(ScanTuples *tuples, BatchReader *reader);

/* Makes one of those rows, by its place in the selection, the node's current scan tuple. */
extern void scan_tuples_store(ScanTuples *tuples, int index);

#endif /* PAIMON_SCAN_TUPLES_H */
