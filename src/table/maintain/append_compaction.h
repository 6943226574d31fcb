/*
 * append_compaction.h
 *	  Compacting one bucket of an append table.
 */
#ifndef PAIMON_APPEND_COMPACTION_H
#define PAIMON_APPEND_COMPACTION_H

#include "table/commit/manifests.h"
#include "table/compact/compaction.h"
#include "table/write/write_layout.h"

/* Whether the next would do anything.  It reads only manifests. */
extern bool append_compaction_is_due(const CompactionRequest *request, const WriteLayout *layout,
									 const BucketFiles *bucket);

/*
 * Writes a piece of the work, against the layout's version, and commits nothing.
 * Sets *has_more if it is to be called again once that is committed.
 */
extern ChangeSet append_compact_bucket(const CompactionRequest *request, const WriteLayout *layout,
									   const BucketFiles *bucket, Leftovers *leftovers,
									   bool *has_more);

#endif /* PAIMON_APPEND_COMPACTION_H */
