/*
 * newest_wins.h
 *	  The commonest merge: a few runs, an integer key, and the newest record wins.
 */
#ifndef PAIMON_NEWEST_WINS_H
#define PAIMON_NEWEST_WINS_H

#include "table/merge/sorted_run.h"
#include "vector/gather.h"

/*
 * Advances the runs until a batch of one of them, or of the origins, is used
 * up, and returns the number of keys.  An origin's source is its run's offset
 * from the first run.  Returns 0, having done nothing, for runs that need more
 * than this: see newest_wins.c.
 */
extern int merge_newest_wins(SortedRun *const *runs, int nruns, const SortedRun *first_run,
							 RowOrigin *origins);

#endif /* PAIMON_NEWEST_WINS_H */
