/*
 * removal_check.c
 *	  What a transaction's removals mean for a version of the table.
 *
 * A position means nothing once its file is rewritten.  A keyed record is then found
 * again by its key; for any other row it is a conflict, even if a compaction did it.
 *
 * The drop of a partition survives compactions: their output is dropped instead.
 * Rows that others append to it meanwhile stay, as they would in a heap.  Under a
 * primary key they conflict, since they may amend dropped rows.
 */
#include "table/write/removal/removal_check.h"

#include "base/error.h"
#include "spec/deletion_vector.h"
#include "table/commit/commit_checks.h"
#include "table/partition_set.h"
#include "table/write/removal/key_removal.h"

typedef struct DropState
{
	ReadPoint read;	   /* by the last statement that dropped it */
	bool is_disturbed; /* its files are no longer those that were dropped */
} DropState;

typedef struct Check
{
	Removals *removals;
	const TableVersion *version;
	const IndexManifest *index;
	uint32_t command;
	HashMap *drops;		 /* by partition */
	ReadPoint disturbed; /* the earliest read among the drops that are */
	bool has_moved_keys; /* the positions of some removed records no longer hold */
} Check;

static void
disturb(Check *check, Bytes partition)
{
	DropState *drop = hash_map_get(check->drops, partition);

	drop->is_disturbed = true;
	check->disturbed = read_point_earlier(check->disturbed, drop->read);
}

static void
require_rows_present(const Check *check, const FileRemoval *removal, const DeletionRef *stored)
{
	Arena *caller = arena_switch(arena_create("paimon deletion vector"));
	const Roaring *theirs = deletion_vector_positions(deletion_vector_read(
		deletion_file_open(check->version, removal->file, stored), stored->range));

	if (roaring_intersects(theirs, &removal->rows))
		report_conflict(
			check->version,
			"Another commit has changed a row that this transaction updates or deletes.");
	arena_delete(arena_switch(caller));
}

static void
check_live_file(Check *check, const DataFile *file, HashMap *live)
{
	AddressedFile *known = removals_find_file(check->removals, file);
	FileRemoval removal =
		known ? removals_of_file(check->removals, known, check->command) : (FileRemoval){0};

	if (file_removal_is_empty(&removal))
	{
		if (schema_has_primary_key(check->version->schema) &&
			hash_map_get(check->drops, file->partition))
			disturb(check, file->partition);
		return;
	}

	const DeletionRef *stored = check->index ? index_manifest_find(check->index, file) : NULL;

	*hash_map_slot(live, data_file_id(file)) = known;
	if (!stored)
		return;

	/* Only a rollback shrinks a vector, and under a key conflicts.c notices one. */
	bool has_grown =
		stored->cardinality != known->stored_deletions || stored->cardinality == NOT_RECORDED;

	if (removal.rows.count > 0 && schema_has_primary_key(check->version->schema))
		check->has_moved_keys |= has_grown;
	else if (removal.rows.count > 0)
		require_rows_present(check, &removal, stored);
	if (removal.is_whole && has_grown)
		disturb(check, file->partition);
}

static void
check_missing_files(Check *check, const HashMap *live)
{
	for (int i = 0; i < check->removals->nfiles; i++)
	{
		AddressedFile *known = check->removals->files[i];

		check_interrupts();
		if (!known->newest || known->file->is_pending ||
			hash_map_get(live, data_file_id(known->file)))
			continue;

		FileRemoval removal = removals_of_file(check->removals, known, check->command);

		if (removal.rows.count > 0 && schema_has_primary_key(check->version->schema))
			check->has_moved_keys = true;
		else if (removal.rows.count > 0)
			report_conflict(
				check->version,
				string_format("Another commit has removed or rewritten data file \"%s\", "
							  "in which this transaction updates or deletes rows.",
							  known->file->name));
		if (removal.is_whole)
			disturb(check, known->file->partition);
	}
}

static void
require_no_rows_changed(const Check *check, const TableSnapshot *snapshot)
{
	if (string_equal(snapshot->commit_kind, "COMPACT"))
		return;

	const ManifestList *list = version_manifest_list(check->version, snapshot->delta_list);

	for (int i = 0; i < list->count; i++)
	{
		DataFileList records = version_manifest_records(check->version, list->items[i].file);

		for (int j = 0; j < records.count; j++)
		{
			const DropState *drop = hash_map_get(check->drops, records.items[j]->partition);

			if (drop && drop->is_disturbed && drop->read.snapshot < snapshot->id)
				report_conflict(check->version,
								string_format("Snapshot %" PRId64
											  " changed a partition that this transaction empties.",
											  snapshot->id));
		}
	}
}

static void
require_only_compactions(const Check *check)
{
	const TableVersion *version = check->version;
	ReadPoint read = check->disturbed;
	int64_t last = read_point_of(version).snapshot;

	if (read.snapshot > last)
		report_conflict(version, "The table was rolled back.");
	for (int64_t id = last; id >= read.snapshot && id > 0; id--)
	{
		Arena *caller = arena_switch(arena_create("paimon conflict check"));
		const TableSnapshot *snapshot =
			id == last ? version->snapshot : table_dir_snapshot(&version->table->dir, id);

		check_interrupts();
		if (id == read.snapshot && snapshot && snapshot->time_millis != read.millis)
			report_conflict(version, "The table was rolled back.");
		if (id > read.snapshot && !snapshot)
			report_conflict(version, "Snapshots that were committed meanwhile have expired.");
		if (id > read.snapshot)
			require_no_rows_changed(check, snapshot);
		arena_delete(arena_switch(caller));
	}
}

static HashMap *
drops_before(const Removals *removals, uint32_t command)
{
	HashMap *drops = hash_map_create();

	for (int i = 0; i < removals->ndropped; i++)
	{
		const DroppedPartition *dropped = &removals->dropped[i];

		if (dropped->stamp.command < command)
			*hash_map_slot(drops, dropped->partition) =
				mem_copy(&(DropState){dropped->read, false}, sizeof(DropState));
	}
	return drops;
}

/* A dropped partition is among them, since each of its files has a mark. */
static BucketList
files_of_changed_partitions(const Removals *removals, const TableVersion *version)
{
	PartitionSet partitions = {0};

	for (int i = 0; i < removals->nfiles; i++)
	{
		check_interrupts_at(i);
		if (removals->files[i]->newest)
			partition_set_add(&partitions, removals->files[i]->file->partition);
	}
	return partition_set_committed_files(&partitions, version);
}

static FileRemovalList
applied_to(Removals *removals, const TableVersion *version, uint32_t command)
{
	Check check = {removals,
				   version,
				   version_index_manifest(version),
				   command,
				   drops_before(removals, command),
				   NOTHING_READ,
				   false};
	BucketList buckets = files_of_changed_partitions(removals, version);
	HashMap *live = hash_map_create(); /* the files that have removals */
	FileRemovalList result = {0};

	for (int i = 0; i < buckets.count; i++)
	{
		check_interrupts();
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			check_live_file(&check, buckets.items[i]->files[j], live);
	}
	check_missing_files(&check, live);
	if (check.disturbed.snapshot != NOTHING_READ.snapshot)
		require_only_compactions(&check);

	const HashMap *moved =
		check.has_moved_keys ? find_removed_keys(removals, version, command) : NULL;

	for (int i = 0; i < buckets.count; i++)
	{
		const DropState *drop = hash_map_get(check.drops, buckets.items[i]->partition);

		check_interrupts();
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];
			AddressedFile *known = hash_map_get(live, data_file_id(file));
			FileRemoval removal =
				known ? removals_of_file(removals, known, command) : (FileRemoval){0};

			if (moved)
			{
				const Roaring *rows = hash_map_get(moved, data_file_id(file));

				removal.rows = rows ? *rows : (Roaring){0};
			}
			removal.file = file;
			removal.is_whole |= drop && drop->is_disturbed;
			if (!file_removal_is_empty(&removal))
				*array_push(result.items, result.count) = removal;
		}
	}
	return result;
}

FileRemovalList
removals_applied_to(Removals *removals, const TableVersion *version)
{
	return applied_to(removals, version, UINT32_MAX);
}

/* The rows are copied, since the query may outlast the next change to them. */
static void
add_to_view(HashMap *view, const FileRemoval *removal)
{
	if (file_removal_is_empty(removal))
		return;

	RemovedRows *rows = mem_new(RemovedRows);
	ByteBuffer vector = {0};

	rows->count = roaring_cardinality(&removal->rows);
	rows->is_whole = removal->is_whole || rows->count == removal->file->row_count;
	if (!rows->is_whole)
		deletion_vector_write(&vector, &removal->rows, true);
	rows->vector = buffer_bytes(&vector);
	*hash_map_slot(view, data_file_id(removal->file)) = rows;
}

const HashMap *
removals_seen_in(Removals *removals, const TableVersion *version, uint32_t command)
{
	if (removals_are_empty(removals))
		return NULL;

	bool is_unchanged = read_points_equal(read_point_of(version), removals->earliest_read);
	FileRemovalList committed =
		is_unchanged ? (FileRemovalList){0} : applied_to(removals, version, command);
	HashMap *view = hash_map_create();

	for (int i = 0; i < committed.count; i++)
		add_to_view(view, &committed.items[i]);
	for (int i = 0; i < removals->nfiles; i++)
	{
		AddressedFile *known = removals->files[i];

		check_interrupts();
		if (known->newest && (is_unchanged || known->file->is_pending))
		{
			FileRemoval removal = removals_of_file(removals, known, command);

			add_to_view(view, &removal);
		}
	}
	return view;
}
