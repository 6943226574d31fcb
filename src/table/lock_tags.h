/*
 * lock_tags.h
 *	  The advisory locks that stand for a Paimon table, whichever foreign tables name it.
 *
 * They belong to no database, and are in a key space that SQL cannot name.
 */
#ifndef PAIMON_LOCK_TAGS_H
#define PAIMON_LOCK_TAGS_H

#include "storage/lock.h"

#include "spec/table_dir.h"

/* The numbers are apart from those of JobLock. */
typedef enum LakeLock
{
	/*
	 * For removing files or snapshots, and for making an old snapshot current, a tag or
	 * a branch.  Otherwise expiry could delete the files that a rollback returns to.
	 */
	LAKE_HISTORY = 20601,

	/* For compaction.  Automatic maintenance gives way to whoever waits for it. */
	LAKE_MAINTENANCE,

	/* Keeps commits out while snapshots are discarded and their ids handed out again. */
	LAKE_COMMITS,

	/* For snapshot_holds.h.  The number is a time, in seconds. */
	LAKE_NEW_FILES,

	/* These two are on one branch, and the others on all. */
	LAKE_SNAPSHOT, /* for snapshot_holds.h; the number is its id */
	LAKE_PRIORITY, /* for priority.h */
} LakeLock;

/* The number is in locktag_field3.  It is 0 for a kind that has none. */
extern LOCKTAG lake_lock_tag(const TableDir *dir, LakeLock kind, int64 number);

#endif /* PAIMON_LOCK_TAGS_H */
