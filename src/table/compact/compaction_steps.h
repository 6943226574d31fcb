/*
 * compaction_steps.h
 *	  A bucket's compaction as one set of changes, however many merges it takes.
 */
#ifndef PAIMON_COMPACTION_STEPS_H
#define PAIMON_COMPACTION_STEPS_H

#include "table/compact/keyed_compaction.h"

/*
 * Runs one unit after another until none is partial, and commits nothing.  What
 * only a later step has read is removed again.  Progress may be NULL.
 */
extern ChangeSet compact_in_steps(const CompactionRules *rules, CompactionStrategy strategy,
								  const BucketFiles *bucket, const CompactionProgress *progress,
								  Leftovers *leftovers);

/* The bucket as those changes leave it. */
extern BucketFiles bucket_after_changes(const BucketFiles *bucket, const ChangeSet *changes);

/* Removes the files that the changes rewrite, which must never have been committed. */
extern void remove_rewritten_files(const WriteLayout *layout, const ChangeSet *changes);

#endif /* PAIMON_COMPACTION_STEPS_H */
