/*
 * compaction_steps.c
 *	  A bucket's compaction as one set of changes, however many merges it takes.
 *
 * Each step works on the bucket as the earlier ones would leave it.  It finds their
 * deletion vectors through an index manifest that no snapshot will ever name.
 */
#include "table/compact/compaction_steps.h"

#include "table/commit/snapshot_commit.h"
#include "table/write/data_file.h"

static HashMap *
files_by_name(DataFileList files)
{
	HashMap *by_name = hash_map_create();

	for (int i = 0; i < files.count; i++)
		*hash_map_slot(by_name, bytes_of_string(files.items[i]->name)) = (void *) files.items[i];
	return by_name;
}

/* Those that the others lack by name or, if levels count, have at another level. */
static DataFileList
files_missing_from(DataFileList files, DataFileList others, bool levels_count)
{
	const HashMap *by_name = files_by_name(others);
	DataFileList missing = {0};

	for (int i = 0; i < files.count; i++)
	{
		const DataFile *other = hash_map_get(by_name, bytes_of_string(files.items[i]->name));

		if (!other || (levels_count && other->level != files.items[i]->level))
			*array_push(missing.items, missing.count) = files.items[i];
	}
	return missing;
}

static DataFileList
files_of(const BucketFiles *bucket)
{
	return (DataFileList){bucket->files, bucket->nfiles};
}

BucketFiles
bucket_after_changes(const BucketFiles *bucket, const ChangeSet *changes)
{
	DataFileList files = files_missing_from(files_of(bucket), changes->removed, false);

	data_file_list_add_all(&files, changes->added);
	return (BucketFiles){bucket->partition, bucket->bucket, files.items, files.count};
}

void
remove_rewritten_files(const WriteLayout *layout, const ChangeSet *changes)
{
	DataFileList rewritten = files_missing_from(changes->removed, changes->added, false);
	StringList uris = {0};

	for (int i = 0; i < rewritten.count; i++)
		data_file_add_uris(layout, rewritten.items[i], &uris);
	remove_unused_files(layout->version->table->dir.io, uris);
}

/* A keyed bucket has one file of deletion vectors, so a step that changes any replaces it. */
static void
add_index_changes(const TableVersion *version, ChangeSet *all, const ChangeSet *step,
				  StringList *unused)
{
	if (step->added_indexes.count == 0 && step->removed_indexes.count == 0)
		return;
	if (all->added_indexes.count == 0 && all->removed_indexes.count == 0)
		all->removed_indexes = step->removed_indexes;
	for (int i = 0; i < all->added_indexes.count; i++)
		string_list_add(unused, index_file_uri(version, all->added_indexes.items[i]));
	all->added_indexes = step->added_indexes;
}

static const CompactionRules *
rules_after_changes(const CompactionRules *rules, const ChangeSet *changes, Leftovers *leftovers,
					StringList *unused)
{
	const TableVersion *version = rules->layout->version;

	if (changes->added_indexes.count == 0 && changes->removed_indexes.count == 0)
		return rules;

	WriteLayout *layout = mem_copy(rules->layout, sizeof(WriteLayout));
	TableSnapshot *snapshot = mem_copy(version->snapshot, sizeof(TableSnapshot));

	snapshot->index_manifest = index_manifest_after(version, changes, leftovers);
	if (snapshot->index_manifest.name)
		string_list_add(unused, version_manifest_uri(version, snapshot->index_manifest));
	layout->version = version_at(version, snapshot);
	return compaction_rules_of(layout);
}

ChangeSet
compact_in_steps(const CompactionRules *rules, CompactionStrategy strategy,
				 const BucketFiles *bucket, const CompactionProgress *progress,
				 Leftovers *leftovers)
{
	const WriteLayout *layout = rules->layout;
	const CompactionRules *step_rules = rules;
	BucketFiles current = *bucket;
	ChangeSet all = {.kind = SNAPSHOT_COMPACT};
	StringList unused = {0};

	for (;;)
	{
		CompactionUnit unit = pick_unit(step_rules, strategy, &current);

		if (unit.inputs.count == 0)
			break;

		ChangeSet step = keyed_compaction_run(step_rules, &unit, progress, leftovers);

		current = bucket_after_changes(&current, &step);
		step.removed = files_missing_from(step.removed, files_of(bucket), false);
		remove_rewritten_files(layout, &step);
		data_file_list_add_all(&all.changelog, step.changelog);
		add_index_changes(layout->version, &all, &step, &unused);
		if (!unit.is_partial)
			break;
		step_rules = rules_after_changes(rules, &all, leftovers, &unused);
	}
	remove_unused_files(layout->version->table->dir.io, unused);
	all.removed = files_missing_from(files_of(bucket), files_of(&current), true);
	all.added = files_missing_from(files_of(&current), files_of(bucket), true);
	return all;
}
