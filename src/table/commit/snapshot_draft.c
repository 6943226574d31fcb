/*
 * snapshot_draft.c
 *	  The snapshot, with its manifests, that one attempt of a commit would publish.
 */
#include "table/commit/snapshot_draft.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/random.h"
#include "table/commit/commit_checks.h"
#include "table/commit/manifests.h"
#include "table/commit/partition_growth.h"
#include "table/commit/row_tracking.h"
#include "table/live_files.h"

/* A list of the commit's own records, which later attempts reuse unless those change. */
typedef struct OwnList
{
	ManifestRef ref;
	Bytes fingerprint;
	Leftovers manifests;
} OwnList;

struct SnapshotDraft
{
	FileIO *io;
	const char *id; /* in the commitUser of each attempt, by which its snapshot is recognized */
	OwnList delta;
	OwnList changelog;
	Leftovers attempt_manifests; /* those that depend on the previous snapshot */
	bool keeps_manifests;
};

SnapshotDraft *
snapshot_draft_create(FileIO *io)
{
	SnapshotDraft *draft = mem_new(SnapshotDraft);

	*draft = (SnapshotDraft){
		.io = io,
		.id = random_uuid(),
		.delta.manifests.arena = arena_current(),
		.changelog.manifests.arena = arena_current(),
		.attempt_manifests.arena = arena_current(),
	};
	return draft;
}

static void
discard_manifests(const SnapshotDraft *draft, Leftovers *manifests)
{
	if (!draft->keeps_manifests)
		remove_unused_files(draft->io, manifests->uris);
	manifests->uris = (StringList){0};
}

/* Deletions count against it. */
static int64_t
record_count_of(const DataFile *const *files, int count)
{
	int64_t total = 0;

	for (int i = 0; i < count; i++)
	{
		int64_t rows = files[i]->is_deletion ? -files[i]->row_count : files[i]->row_count;

		require_intact(!__builtin_add_overflow(total, rows, &total),
					   "the row counts of data files overflow");
	}
	return total;
}

static int64_t
committed_record_count(const TableVersion *version)
{
	if (version->snapshot && version->snapshot->total_record_count != NOT_RECORDED)
		return version->snapshot->total_record_count;

	BucketList buckets = version_live_files(version, NULL, NULL);
	DataFileList all = {0};

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			*array_push(all.items, all.count) = buckets.items[i]->files[j];
	}
	return record_count_of(all.items, all.count);
}

/* All that can differ between the records of two attempts. */
static Bytes
fingerprint_of(DataFileList records)
{
	ByteBuffer fingerprint = {0};

	for (int i = 0; i < records.count; i++)
	{
		const DataFile *file = records.items[i];
		int64_t numbers[] = {file->is_deletion,	   file->bucket,	   file->total_buckets,
							 file->level,		   file->min_sequence, file->first_row_id,
							 file->creation_millis};

		buffer_append(&fingerprint, bytes_of(numbers, sizeof(numbers)));
		buffer_append_string(&fingerprint, file->name);
	}
	return buffer_bytes(&fingerprint);
}

static ManifestRef
write_own_list(SnapshotDraft *draft, const TableVersion *latest, OwnList *list,
			   DataFileList records)
{
	Bytes fingerprint = fingerprint_of(records);

	if (list->ref.name && bytes_equal(list->fingerprint, fingerprint))
		return list->ref;
	list->ref.name = NULL;
	discard_manifests(draft, &list->manifests);

	ManifestRef ref = delta_list_write(latest, records, &list->manifests);
	Arena *caller = arena_switch(list->manifests.arena);

	list->fingerprint = bytes_copy(fingerprint);
	list->ref = (ManifestRef){string_copy(ref.name), ref.size};
	arena_switch(caller);
	return list->ref;
}

Publication
snapshot_draft_write(SnapshotDraft *draft, const TableVersion *latest, ChangeSet changes)
{
	TableSnapshot next = {
		.schema_id = latest->schema->id,
		.commit_user = commit_user_after(latest, draft->id),
		.commit_kind = snapshot_kind_name(changes.kind),
		.changelog_record_count = record_count_of(changes.changelog.items, changes.changelog.count),
		.next_row_id = NOT_RECORDED,
	};

	if (read_rules_of(latest->schema).tracks_rows)
		changes.added = row_tracking_assign(latest, changes.added, &next.next_row_id);

	DataFileList records = change_set_records(&changes);

	next.delta_record_count = record_count_of(records.items, records.count);
	require_intact(!__builtin_add_overflow(committed_record_count(latest), next.delta_record_count,
										   &next.total_record_count),
				   "the table's record count overflows");
	next.delta_list = write_own_list(draft, latest, &draft->delta, records);
	if (changes.changelog.count > 0)
		next.changelog_list = write_own_list(draft, latest, &draft->changelog, changes.changelog);
	next.base_list = base_list_write(latest, &draft->attempt_manifests);
	next.index_manifest = index_manifest_after(latest, &changes, &draft->attempt_manifests);

	Publication publication = {
		.previous = latest->snapshot,
		.snapshot = snapshot_after(latest->snapshot, &next, random_uuid()),
	};

	if (catalog_arbitrates(latest->table))
		publication_count_growth(&publication, latest, records);
	return publication;
}

void
snapshot_draft_withdraw(SnapshotDraft *draft, bool may_be_published)
{
	draft->keeps_manifests |= may_be_published;
	discard_manifests(draft, &draft->attempt_manifests);
}

void
snapshot_draft_abandon(SnapshotDraft *draft)
{
	discard_manifests(draft, &draft->delta.manifests);
	discard_manifests(draft, &draft->changelog.manifests);
}

StringList
snapshot_draft_leftovers(const SnapshotDraft *draft)
{
	StringList uris = {0};

	leftovers_collect(&draft->delta.manifests, &uris);
	leftovers_collect(&draft->changelog.manifests, &uris);
	leftovers_collect(&draft->attempt_manifests, &uris);
	return uris;
}
