/*
 * progress.h
 *	  How far long work on a table has come, for other processes to see.
 */
#ifndef PAIMON_PROGRESS_H
#define PAIMON_PROGRESS_H

#include "base/base.h"

#define MAX_PHASE_LENGTH 39

typedef struct Progress
{
	int pid;
	uint32_t database;
	uint32_t relation;
	char phase[MAX_PHASE_LENGTH + 1];
	int64_t done;
	int64_t total; /* 0 if it is not known */
} Progress;

/*
 * Shows this process as working on that foreign table, until the current arena ends.
 * poll, which may be NULL, is called with each report, and may raise to stop the work.
 */
extern void progress_begin(uint32_t relation, void (*poll)(void));

/*
 * The phase is a few ASCII words, such as "compacting"; done and total are in any
 * one unit.  Cheap enough for every batch.  Without progress_begin() it does nothing.
 */
extern void progress_report(const char *phase, int64_t done, int64_t total);

/* False if nobody is working on that foreign table of this database. */
extern bool progress_find(uint32_t relation, Progress *progress);

#endif /* PAIMON_PROGRESS_H */
