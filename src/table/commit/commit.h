/*
 * commit.h
 *	  Turning a transaction's files into one snapshot.
 */
#ifndef PAIMON_COMMIT_H
#define PAIMON_COMMIT_H

#include "table/write/table_writer.h"

typedef enum CommitState
{
	COMMIT_UNSENT,	 /* the only state in which its files may be removed */
	COMMIT_REJECTED, /* every attempt so far is known to have failed */
	COMMIT_IN_DOUBT,
	COMMIT_DONE,
} CommitState;

typedef struct TableCommit TableCommit;

/*
 * It lives in the arena that is current now.  There is at least one file.  The
 * set, which may be NULL, has buckets that must stay unchanged besides theirs.
 */
extern TableCommit *table_commit_create(const WriteLayout *layout, PendingFileList files,
										const ReadSet *locked, bool allows_shared_writes);

/* Does all that can be done before publishing.  A conflict is FAIL_CONFLICT. */
extern void table_commit_prepare(TableCommit *commit);

/*
 * Prepares again after each lost race, which is when statement_timeout may act.
 * FAIL_IN_DOUBT if the outcome cannot be learned.
 */
extern void table_commit_publish(TableCommit *commit, bool may_time_out);

extern CommitState table_commit_state(const TableCommit *commit);

/* The URIs of what it wrote besides the files that it was given. */
extern StringList table_commit_leftovers(const TableCommit *commit);

#endif /* PAIMON_COMMIT_H */
