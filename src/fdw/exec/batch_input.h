/*
 * batch_input.h
 *	  A child plan's output as batches, with a column for each entry of its target list.
 *
 * Any plan will do. One of ours hands over its batches, and they pass through an
 * Append, a Result or a SubqueryScan. The tuples of any other are gathered.
 */
#ifndef PAIMON_BATCH_INPUT_H
#define PAIMON_BATCH_INPUT_H

#include "fdw/exec/batch_scan.h"

typedef struct BatchInput BatchInput;

/* The plan has been initialised, and its parent sees to its chgParam and its end. */
extern BatchInput *batch_input_create(PlanState *plan);

/* Starts a pass, in the current arena. The columns are in the forms of datum_vector.h. */
extern BatchReader *batch_input_open(BatchInput *input);

/* Before the first batch of a pass: rows that fail the filter are of no use. */
extern void batch_input_add_filter(BatchInput *input, int column, const KeyFilter *filter);

/* Likewise. The taker's columns are given as this input's. */
extern void batch_input_offer_summaries(const BatchInput *input, SummaryTaker taker);

/* Has EXPLAIN say of the scans beneath that their batches go straight to an aggregate. */
extern void batch_input_mark_aggregated(const BatchInput *input);

/* The scan whose rows these are, all of them, with nothing filtered in between; or NULL. */
extern BatchScan *batch_input_scan(const BatchInput *input);

/* In an open pass: that scan's column which this one merely passes on, or -1. */
extern int batch_input_scan_column(const BatchInput *input, int column);

#endif /* PAIMON_BATCH_INPUT_H */
