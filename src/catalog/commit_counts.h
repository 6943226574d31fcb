/*
 * commit_counts.h
 *	  Counts of this cluster's commits to each table, by which a worker learns that there is work.
 *
 * Tables share counters, and a restart resets them.  So a count that has changed
 * is only a reason to look.
 */
#ifndef PAIMON_COMMIT_COUNTS_H
#define PAIMON_COMMIT_COUNTS_H

#include "catalog/catalog.h"

extern int commit_counter_of(TableName name);
extern uint32_t commit_count(int counter);
extern void commit_count_advance(TableName name);

#endif /* PAIMON_COMMIT_COUNTS_H */
