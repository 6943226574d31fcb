/*
 * checkpoint.c
 *	  A place in a table's history that a follower keeps for a long time.
 *
 * Paimon keeps a consumer's next snapshot, but not the one that it read last.
 * Once that is gone, the base of its successor still lists the files it had.
 */
#include "table/follow/checkpoint.h"

#include <xxhash.h>

/* Writers undo one or two.  The limit only bounds the requests after a long run of compactions. */
#define MAX_UNDONE_COMPACTIONS 32

static uint64_t
digest_of_string(const char *string)
{
	return XXH64(string, strlen(string), 0);
}

static int64_t
digest_of_commit(const TableSnapshot *snapshot)
{
	return (int64_t) digest_of_string(string_format("%s %s %s %" PRId64, snapshot->base_list.name,
													snapshot->delta_list.name,
													snapshot->commit_user, snapshot->time_millis));
}

/* A sum, because merging manifests changes the order. */
static int64_t
digest_of_files(BucketList buckets)
{
	uint64_t sum = 0;

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			sum += digest_of_string(buckets.items[i]->files[j]->name);
	}
	return (int64_t) sum;
}

static int64_t
digest_of_base(const TableVersion *version, const TableSnapshot *snapshot)
{
	return digest_of_files(version_added_files(version, &snapshot->base_list, 1));
}

/* Ids above the latest count as absent, even if a file exists that the catalog has not accepted. */
const TableSnapshot *
checkpoint_find_snapshot(const TableVersion *latest, int64_t id)
{
	if (!latest->snapshot || id < 1 || id > latest->snapshot->id)
		return NULL;
	return id == latest->snapshot->id ? latest->snapshot
									  : table_dir_snapshot(&latest->table->dir, id);
}

Checkpoint
checkpoint_create(const TableVersion *latest, int64_t id)
{
	if (id == 0 && !latest->snapshot)
		return (Checkpoint){0};

	const TableSnapshot *snapshot = checkpoint_find_snapshot(latest, id);
	const TableSnapshot *next =
		snapshot || id == INT64_MAX ? NULL : checkpoint_find_snapshot(latest, id + 1);

	if (next)
		return (Checkpoint){id, 0, digest_of_base(latest, next)};
	if (!snapshot)
		snapshot = snapshot_require(latest->table, id);
	return (Checkpoint){id, digest_of_commit(snapshot),
						digest_of_files(version_committed_files(version_at(latest, snapshot)))};
}

CheckpointState
checkpoint_check(const TableVersion *latest, Checkpoint checkpoint)
{
	if (checkpoint.id == 0 && !latest->snapshot)
		return CHECKPOINT_VALID;
	if (!latest->snapshot || checkpoint.id > latest->snapshot->id)
		return CHECKPOINT_DIVERGED;

	const TableSnapshot *snapshot = checkpoint_find_snapshot(latest, checkpoint.id);

	if (snapshot)
		return digest_of_commit(snapshot) == checkpoint.commit_digest ? CHECKPOINT_VALID
																	  : CHECKPOINT_DIVERGED;

	const TableSnapshot *next = checkpoint_find_snapshot(latest, checkpoint.id + 1);

	if (!next)
		return CHECKPOINT_EXPIRED;
	return digest_of_base(latest, next) == checkpoint.files_digest ? CHECKPOINT_VALID
																   : CHECKPOINT_DIVERGED;
}

int64_t
checkpoint_before_compactions(const TableVersion *latest, const TableSnapshot *snapshot)
{
	for (int i = 0; i < MAX_UNDONE_COMPACTIONS && string_equal(snapshot->commit_kind, "COMPACT");
		 i++)
	{
		const TableSnapshot *previous = checkpoint_find_snapshot(latest, snapshot->id - 1);

		if (!previous)
			break;
		snapshot = previous;
	}
	return snapshot->id;
}
