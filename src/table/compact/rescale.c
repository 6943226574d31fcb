/*
 * rescale.c
 *	  Rewriting partitions into another number of buckets.
 *
 * A partition's files are all replaced at once, by an OVERWRITE as in Java, which
 * streaming readers pass over.  So the changes that they are owed must have been
 * produced before, and any other commit to the partition means starting it again.
 */
#include "table/compact/rescale.h"

#include "base/error.h"
#include "base/progress.h"
#include "table/commit/commit_checks.h"
#include "table/compact/bucket_work.h"
#include "table/compact/redistribution.h"
#include "table/compact/run_picking.h"
#include "table/define/schema_change.h"
#include "table/write/data_file.h"

/* Rounds in a row that may be lost to other writers. */
#define MAX_FRUITLESS_ROUNDS 10

typedef struct Rescale
{
	const RescaleRequest *request;
	int64_t partitions_done;

	/* These last for one round. */
	BucketList live;
	BucketList due; /* a bucket of each partition that is left */
	bool is_owed_compaction;
} Rescale;

static void
require_counted_buckets(const WriteLayout *layout)
{
	if (layout->bucket_mode != BUCKETS_FIXED && layout->bucket_mode != BUCKETS_POSTPONED)
		fail_with(FAIL_UNSUPPORTED,
				  layout->is_keyed ? "Its buckets are dynamic, and more are added as it grows."
								   : "It has no buckets.",
				  "Copy the rows to a new table that has the option \"bucket\".",
				  "cannot rescale Paimon table \"%s\", which has option \"bucket\" = \"-1\"",
				  version_label(layout->version));
	if (bucket_key_type(layout->bucket_function)->nfields == 0)
		fail(FAIL_UNSUPPORTED, "cannot rescale Paimon table \"%s\", which has no \"bucket-key\"",
			 version_label(layout->version));
}

/* From here on, writers refuse a partition that is not yet rescaled, and so cannot overtake us. */
static void
set_bucket_option(const TableVersion *version, int buckets)
{
	SchemaChange change = {.kind = CHANGE_OPTIONS};

	properties_set(&change.options, "bucket", string_format("%d", buckets));
	for (int attempt = 0; attempt < MAX_FRUITLESS_ROUNDS; attempt++)
	{
		const CatalogTable *table = version_reload(version)->table;
		SchemaUpdate update = schema_change_apply(table, &change);

		if (!update.actions || catalog_alter_table(table, &update))
			return;
	}
	report_conflict(version, "It is being altered by others.");
}

static void
find_due_partitions(Rescale *self, const WriteLayout *layout)
{
	HashMap *seen = hash_map_create();

	self->live = version_live_files(layout->version, layout->version->schema->partition_type,
									self->request->partitions);
	self->due = (BucketList){0};
	self->is_owed_compaction = false;
	for (int i = 0; i < self->live.count; i++)
	{
		BucketFiles *bucket = self->live.items[i];

		check_interrupts();
		for (int j = 0; bucket->bucket != BUCKET_POSTPONED && j < bucket->nfiles; j++)
		{
			self->is_owed_compaction |= file_is_owed_compaction(layout, bucket->files[j]);
			if (bucket->files[j]->total_buckets != self->request->buckets &&
				!hash_map_get(seen, bucket->partition))
				*hash_map_slot(seen, bucket->partition) =
					*array_push(self->due.items, self->due.count) = bucket;
		}
	}
}

static void
rescale_partition(const Rescale *self, WorkBatch *batch, const BucketFiles *member)
{
	const WriteLayout *layout = batch->layout;
	IndexFileList indexes = index_manifest_files(version_index_manifest(layout->version));
	BucketWork *work = work_batch_add(
		batch, layout->bucket_mode == BUCKETS_POSTPONED ? SCOPE_PLACEMENT : SCOPE_PARTITION, member,
		self->live);
	ChangeSet *changes = &work->changes;
	BucketList real = {0};

	for (int i = 0; i < work->buckets.count; i++)
	{
		BucketFiles *bucket = work->buckets.items[i];

		if (bucket->bucket == BUCKET_POSTPONED)
			continue;
		*array_push(real.items, real.count) = bucket;
		data_file_list_add_all(&changes->removed, (DataFileList){bucket->files, bucket->nfiles});
	}
	for (int i = 0; i < indexes.count; i++)
	{
		if (bytes_equal(indexes.items[i]->partition, member->partition))
			*array_push(changes->removed_indexes.items, changes->removed_indexes.count) =
				indexes.items[i];
	}
	changes->added = redistribute(layout, real, self->request->buckets, &work->leftovers);
}

static void
fill_batch(WorkBatch *batch, void *arg)
{
	const Rescale *self = arg;

	for (int i = 0; i < self->due.count && !work_batch_is_full(batch); i++)
	{
		progress_report("rescaling", self->partitions_done + i,
						self->partitions_done + self->due.count);
		rescale_partition(self, batch, self->due.items[i]);
	}
}

static void
compact_first(const RescaleRequest *request, CompactionStrategy strategy)
{
	table_compact(&(CompactionRequest){.version = version_reload(request->version),
									   .partitions = request->partitions,
									   .strategy = strategy,
									   .allows_shared_writes = request->allows_shared_writes});
}

/* Returns false if nothing was left to do.  Sets the id if it has committed. */
static bool
run_round(Rescale *self, const WriteLayout *start, int64_t *snapshot_id)
{
	const TableVersion *latest = version_reload(start->version);
	WorkBatch batch = {write_layout_of(latest), SNAPSHOT_OVERWRITE,
					   .allows_shared_writes = self->request->allows_shared_writes};

	require_same_table(start, latest);
	find_due_partitions(self, batch.layout);
	if (self->due.count == 0)
		return false;
	if (self->is_owed_compaction)
		compact_first(self->request, COMPACT_OWED);
	else
		*snapshot_id = work_batch_run(&batch, fill_batch, self);
	for (int i = 0; i < batch.count; i++)
		self->partitions_done += !batch.items[i]->is_stale;
	return true;
}

int64_t
table_rescale(const RescaleRequest *request)
{
	const WriteLayout *layout = write_layout_of(request->version);
	bool is_fixed = layout->bucket_mode == BUCKETS_FIXED;
	Rescale self = {.request = request};
	int64_t last_id = 0;

	require_counted_buckets(layout);
	require_no_other_writer(request->version, request->allows_shared_writes);

	/* That places postponed rows, and leaves few enough runs to be merged at once. */
	if (layout->is_keyed)
		compact_first(request, COMPACT_MINOR);
	if (is_fixed && !request->partitions)
	{
		set_bucket_option(request->version, request->buckets);
		layout = write_layout_of(version_reload(request->version));
	}
	for (int fruitless = 0; fruitless < MAX_FRUITLESS_ROUNDS;)
	{
		Arena *caller = arena_switch(arena_create("paimon rescale round"));
		int64_t id = 0;
		bool had_work = run_round(&self, layout, &id);

		arena_delete(arena_switch(caller));
		if (!had_work)
			return last_id;
		last_id = id != 0 ? id : last_id;
		fruitless = id != 0 ? 0 : fruitless + 1;
	}
	report_conflict(layout->version, "Other commits kept changing a partition being rescaled.");
}
