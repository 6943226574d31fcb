/*
 * settlement.h
 *	  Fitting a transaction's files to the buckets that a version of the table has.
 *
 * Others may have placed our keys since we did, or set a partition's number of
 * buckets.  Theirs stands, and our records are copied to the right buckets.
 */
#ifndef PAIMON_SETTLEMENT_H
#define PAIMON_SETTLEMENT_H

#include "table/write/buckets/assigner.h"

typedef struct Settlement Settlement;

/* It lives in the arena that is current now.  Copies for queries are added to the files. */
extern Settlement *settlement_create(BucketAssigner *assigner, PendingFiles *files);

/* What a query of the version must read in the place of its pending files. */
extern DataFileList settle_for_query(Settlement *settlement, const TableVersion *version);

/* Where settle_for_commit() notes the files that it writes, and those that it has replaced. */
typedef struct SettledFiles
{
	Leftovers *copies; /* their records are in its arena too */
	Leftovers *indexes;
	StringList replaced;
} SettledFiles;

/*
 * Sets the added files and the changelog to those that belong in the version, each
 * bucket's together and oldest first, and adds the hash indexes that go with them.
 * A later attempt must start from those two lists, which are in the copies' arena.
 */
extern void settle_for_commit(Settlement *settlement, const TableVersion *latest,
							  ChangeSet *changes, SettledFiles *written);

#endif /* PAIMON_SETTLEMENT_H */
