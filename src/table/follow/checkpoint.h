/*
 * checkpoint.h
 *	  A place in a table's history that a follower keeps for a long time.
 *
 * An id is not enough: after a rollback, or when a table is replaced, other
 * commits take the same ids.
 */
#ifndef PAIMON_CHECKPOINT_H
#define PAIMON_CHECKPOINT_H

#include "table/live_files.h"

typedef struct Checkpoint
{
	int64_t id;			   /* of a snapshot, or 0 for the time before the first */
	int64_t commit_digest; /* of that snapshot; 0 if it had expired */
	int64_t files_digest;  /* of its files, to compare with the next snapshot's base */
} Checkpoint;

typedef enum CheckpointState
{
	CHECKPOINT_VALID,
	CHECKPOINT_EXPIRED,
	CHECKPOINT_DIVERGED, /* the table's history does not lead through it */
} CheckpointState;

/* The version is the latest.  FAIL_NOT_FOUND if the table cannot be followed from there. */
extern Checkpoint checkpoint_create(const TableVersion *latest, int64_t id);

/* Costs no request if the checkpoint is the latest snapshot. */
extern CheckpointState checkpoint_check(const TableVersion *latest, Checkpoint checkpoint);

/* NULL if the table has no snapshot with that id now. */
extern const TableSnapshot *checkpoint_find_snapshot(const TableVersion *latest, int64_t id);

/* The snapshot's own id or, if it is a compaction, that of the last other commit before it. */
extern int64_t checkpoint_before_compactions(const TableVersion *latest,
											 const TableSnapshot *snapshot);

#endif /* PAIMON_CHECKPOINT_H */
