/*
 * commit.h
 *	  Turning a transaction's files into one snapshot.
 */
#ifndef PAIMON_COMMIT_H
#define PAIMON_COMMIT_H

#include "table/commit/snapshot_commit.h"
#include "table/write/table_writer.h"

typedef struct TableCommit TableCommit;

/*
 * It lives in the arena that is current now.  There is at least one file.  The
 * set, which may be NULL, has buckets that must stay unchanged besides theirs.
 */
extern TableCommit *table_commit_create(const WriteLayout *layout, PendingFileList files,
										const ReadSet *locked, bool allows_shared_writes);

/* As in snapshot_commit.h. */
extern void table_commit_prepare(TableCommit *commit);
extern void table_commit_publish(TableCommit *commit, bool may_time_out);
extern CommitState table_commit_state(const TableCommit *commit);

/* The URIs of what it wrote besides the files that it was given. */
extern StringList table_commit_leftovers(const TableCommit *commit);

#endif /* PAIMON_COMMIT_H */
