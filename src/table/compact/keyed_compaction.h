/*
 * keyed_compaction.h
 *	  Merging some sorted runs of one bucket into one.
 */
#ifndef PAIMON_KEYED_COMPACTION_H
#define PAIMON_KEYED_COMPACTION_H

#include "table/commit/manifests.h"
#include "table/compact/run_picking.h"

/* In records, over all the buckets of a request. */
typedef struct CompactionProgress
{
	int64_t done;
	int64_t total;
} CompactionProgress;

/* Writes data files, changelog and deletion vectors, and commits nothing.  Progress may be NULL. */
extern ChangeSet keyed_compaction_run(const CompactionRules *rules, const CompactionUnit *unit,
									  const CompactionProgress *progress, Leftovers *leftovers);

#endif /* PAIMON_KEYED_COMPACTION_H */
