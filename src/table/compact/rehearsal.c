/*
 * rehearsal.c
 *	  Refusing a commit whose records could not be merged with the stored ones.
 *
 * Java looks new records up before it commits them, and we do so after.  A record
 * that an aggregate function rejects would then stay at level 0 for good, and fail
 * the compaction of every later commit too.
 */
#include "table/compact/rehearsal.h"

#include "table/compact/lookup.h"
#include "table/merge/engine/engine.h"
#include "table/merge/merged_rows.h"
#include "table/partition_set.h"
#include "vector/selection.h"

typedef struct WrittenBucket
{
	DataFileList new_files; /* at level 0, ours or not */
	DataFileList deeper;
} WrittenBucket;

static bool
merging_can_fail(const WriteLayout *layout)
{
	return layout->rules.engine == ENGINE_AGGREGATION ||
		   (layout->rules.engine == ENGINE_PARTIAL_UPDATE &&
			partial_update_ordering_columns(layout->version->schema).count > 0);
}

static void
check_results(BatchReader *results)
{
	while (batch_next(results))
	{
		for (int i = 0; i < results->row_type->nfields; i++)
		{
			const Field *field = &results->row_type->fields[i];
			const Vector *column = batch_column(results, i);

			if (field->type->not_null &&
				selection_not_null(results->selection, column).count < results->selection.count)
				writer_fail_null(field->name);
		}
	}
}

static void
rehearse_bucket(const CompactionRules *rules, const WrittenBucket *bucket)
{
	Arena *caller = arena_switch(arena_create("paimon rehearsed bucket"));
	OrderedMergeRequest request = {
		.scan = &rules->scan->branches[0],
		.inputs = sections_of(rules, bucket->new_files),
		.settled_level = 1,
		.folds_lone_records = true,
	};

	consult_deeper_files(rules, bucket->new_files, bucket->deeper, &request);

	OrderedMerge *merge = ordered_merge_open(&request);

	for (MergedKeys keys; (keys = ordered_merge_next(merge)).count > 0;)
		check_results(merged_results_open(merge, keys, false));
	arena_delete(arena_switch(caller));
}

static void
add_file(WrittenBucket *bucket, const DataFile *file)
{
	DataFileList *list = file->level == 0 ? &bucket->new_files : &bucket->deeper;

	*array_push(list->items, list->count) = file;
}

static void
rehearse_buckets(const CompactionRules *rules, DataFileList added)
{
	PartitionSet partitions = {0};

	partition_set_add_files(&partitions, added);

	BucketList live = partition_set_committed_files(&partitions, rules->layout->version);
	HashMap *by_identity = hash_map_create();
	WrittenBucket *buckets = mem_new_array(WrittenBucket, added.count);
	int nbuckets = 0;

	for (int i = 0; i < added.count; i++)
	{
		const DataFile *file = added.items[i];
		void **slot = hash_map_slot(by_identity, bucket_identity(file->partition, file->bucket));

		if (file->bucket == BUCKET_POSTPONED)
			continue;
		if (!*slot)
			*slot = &buckets[nbuckets++];
		add_file(*slot, file);
	}
	for (int i = 0; i < live.count; i++)
	{
		const BucketFiles *stored = live.items[i];
		WrittenBucket *bucket =
			hash_map_get(by_identity, bucket_identity(stored->partition, stored->bucket));

		for (int j = 0; bucket && j < stored->nfiles; j++)
			add_file(bucket, stored->files[j]);
	}
	for (int i = 0; i < nbuckets; i++)
		rehearse_bucket(rules, &buckets[i]);
}

void
rehearse_compaction(const TableVersion *latest, DataFileList added)
{
	Arena *caller = arena_switch(arena_create("paimon rehearsal"));
	const WriteLayout *layout = write_layout_of(latest);

	if (layout->needs_lookup && !layout->is_write_only)
	{
		/* This also finds an invalid option. */
		const CompactionRules *rules = compaction_rules_of(layout);

		if (merging_can_fail(layout))
			rehearse_buckets(rules, added);
	}
	arena_delete(arena_switch(caller));
}
