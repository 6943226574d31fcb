/*
 * step_reader.h
 *	  The rows of a step of catching up.
 */
#ifndef PAIMON_STEP_READER_H
#define PAIMON_STEP_READER_H

#include "table/follow/catch_up.h"

typedef struct StepReader StepReader;

extern StepReader *step_reader_open(const CatchUp *plan, const Step *step);

/*
 * Returns a reader positioned on the next batch, of the plan's row type; NULL at the
 * end.  If *are_gone is set, the rows hold only keys, and are to be deleted.
 * No key occurs twice in a batch.
 */
extern BatchReader *step_reader_next(StepReader *reader, bool *are_gone);

/* The partitions that the plan rebuilds, as rows of its type whose other columns are NULL. */
extern BatchReader *rebuilt_partitions_open(const CatchUp *plan);

#endif /* PAIMON_STEP_READER_H */
