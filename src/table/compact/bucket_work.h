/*
 * bucket_work.h
 *	  Committing the compaction of several buckets, less any that a rival has changed.
 */
#ifndef PAIMON_BUCKET_WORK_H
#define PAIMON_BUCKET_WORK_H

#include "table/commit/manifests.h"
#include "table/commit/snapshot_commit.h"
#include "table/live_files.h"
#include "table/write/table_writer.h"

/* What others may commit while the work is being done. */
typedef enum WorkScope
{
	SCOPE_INPUTS,	 /* anything that leaves its inputs and the bucket's deletion vectors alone */
	SCOPE_LEVELS,	 /* to its bucket, only newer records at level 0 */
	SCOPE_PLACEMENT, /* to its partition, only postponed files */
	SCOPE_PARTITION, /* nothing to its partition */
} WorkScope;

typedef struct BucketWork
{
	WorkScope scope;
	BucketList buckets; /* those of its scope, as it found them; at least one */
	ChangeSet changes;
	Leftovers leftovers;
	TableWriter *writer; /* may be NULL; its files are leftovers too */
	bool has_more;		 /* once it is committed */
	bool is_stale;		 /* it was left out of the commit, and its files were removed */
} BucketWork;

/* Work that is based on one version, and becomes one snapshot. */
typedef struct WorkBatch
{
	const WriteLayout *layout;
	SnapshotKind kind;
	bool allows_shared_writes;
	bool is_indivisible; /* if some of the work is stale, all is */
	BucketWork **items;
	int count;

	int64_t start_micros;
	SnapshotCommit *commit;
} WorkBatch;

/* Work on that bucket, or on its whole partition, which is among the live ones. */
extern BucketWork *work_batch_add(WorkBatch *batch, WorkScope scope, const BucketFiles *bucket,
								  BucketList live);

/* Whether it holds enough work to be worth a snapshot, which keeps that safe from a cancel. */
extern bool work_batch_is_full(const WorkBatch *batch);

/*
 * Calls fill, which adds work and writes its files, and commits that.  Returns the
 * snapshot's id, or 0 if there is none.  After an error or a cancel it removes
 * the files, unless they may have been published.
 */
extern int64_t work_batch_run(WorkBatch *batch, void (*fill)(WorkBatch *, void *), void *arg);

#endif /* PAIMON_BUCKET_WORK_H */
