/*
 * commit.h
 *	  Turning a transaction's files into one snapshot.
 */
#ifndef PAIMON_COMMIT_H
#define PAIMON_COMMIT_H

#include "table/commit/read_set.h"
#include "table/commit/snapshot_commit.h"
#include "table/write/table_writer.h"

typedef struct TableCommit TableCommit;

/*
 * Adds changes of its own on each attempt, or raises FAIL_CONFLICT.  They are not renumbered.
 * Its data files may serve later attempts too, but its index files are removed before the next.
 */
typedef struct ChangeAmendment
{
	void (*apply)(void *arg, const TableVersion *latest, ChangeSet *changes, Leftovers *data_files,
				  Leftovers *index_files);
	void *arg;
} ChangeAmendment;

/*
 * It lives in the arena that is current now.  The files are from table_writer_finish().
 * What the set has must stay unchanged.  It and the amendment may be NULL.
 */
extern TableCommit *table_commit_create(const TableWriter *writer, PendingFileList files,
										const ReadSet *reads, const ChangeAmendment *amendment,
										bool allows_shared_writes);

/* As in snapshot_commit.h. */
extern void table_commit_prepare(TableCommit *commit);
extern bool table_commit_publish(TableCommit *commit, bool may_time_out);
extern CommitState table_commit_state(const TableCommit *commit);
extern bool table_commit_has_failed(const TableCommit *commit);

/* Once it is published: see compact_after_commit().  It does not fail. */
extern void table_commit_follow_up(const TableCommit *commit, bool is_maintained);

/* The URIs of what it wrote besides the files that it was given. */
extern StringList table_commit_leftovers(const TableCommit *commit);

#endif /* PAIMON_COMMIT_H */
