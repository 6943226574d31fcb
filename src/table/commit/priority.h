/*
 * priority.h
 *	  Letting a commit through a stream of rivals.
 *
 * A commit must be prepared again after every race that it loses.  If that takes
 * longer than its rivals leave between their commits, it never wins.  This works
 * among the backends of one cluster, and nothing but progress depends on it.
 */
#ifndef PAIMON_PRIORITY_H
#define PAIMON_PRIORITY_H

#include "spec/table_dir.h"

/* Waits while another backend has priority on the table. */
extern void yield_to_priority(const TableDir *dir);

/* Waits likewise, and then has it for the length of the action. */
extern void run_with_priority(const TableDir *dir, void (*action)(void *), void *arg);

#endif /* PAIMON_PRIORITY_H */
