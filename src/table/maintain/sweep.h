/*
 * sweep.h
 *	  Removing the files that only some discarded snapshots, changelogs or tags need.
 *
 * The caller holds LAKE_HISTORY.  It names the roots, plans, records, removes
 * the roots' own files, and finishes.  A sweep also does what earlier ones left.
 */
#ifndef PAIMON_SWEEP_H
#define PAIMON_SWEEP_H

#include "table/maintain/roots.h"
#include "table/version.h"

/* Of the journals, which are among the main branch's snapshots. */
#define JOURNAL_PREFIX "sweep-"

typedef struct FileTotals
{
	int64_t files;
	int64_t bytes;
} FileTotals;

typedef struct Sweep Sweep;

/* Whether one was interrupted, or is under way on another host. */
extern bool sweep_is_unfinished(const TableDir *dir);

/* It lives in the arena that is current now, and its functions are to be called there. */
extern Sweep *sweep_create(const TableVersion *version);

extern void sweep_discard(Sweep *sweep, RootList roots);

/* Of the discarded snapshots, these will live on as changelogs. */
extern void sweep_keep_changelogs(Sweep *sweep, RootList snapshots);

/* Changes nothing.  Returns what sweep_finish() will remove, which the roots are not part of. */
extern FileTotals sweep_plan(Sweep *sweep);

/* Makes sure that a later sweep can finish this one. */
extern void sweep_record(Sweep *sweep);

/* Spares what has come into use since the plan, and so all that remaining roots need. */
extern FileTotals sweep_finish(Sweep *sweep);

#endif /* PAIMON_SWEEP_H */
