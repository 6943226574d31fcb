/*
 * compaction.c
 *	  Rewriting a table's files into fewer, without changing its rows.
 *
 * The work goes in rounds.  Each loads the latest version, compacts some of the
 * buckets that need it, and commits those.  A bucket that a rival has changed
 * meanwhile is planned again in a later round.  One that is done is not taken up
 * again for what others have written since, so the rounds come to an end.
 */
#include "table/compact/compaction.h"

#include "base/error.h"
#include "base/progress.h"
#include "table/commit/commit_checks.h"
#include "table/compact/bucket_work.h"
#include "table/compact/keyed_compaction.h"
#include "table/compact/postponed_rows.h"

/* After losing a bucket to rivals this often, it is left to them. */
#define MAX_REPLANS 10

typedef struct BucketTask
{
	bool is_finished;
	int replans;
	int64_t newest_sequence; /* that the bucket had at first */
} BucketTask;

typedef struct Compaction
{
	const CompactionRequest *request;
	Arena *arena;
	HashMap *tasks; /* by bucket_identity() */
	CompactionResult result;
	CompactionProgress progress;
	int nabandoned;

	/* These last for one round. */
	const WriteLayout *layout;
	const CompactionRules *rules; /* NULL for an append table */
	BucketList live;
	bool is_interrupted; /* the round has left buckets for the next */
} Compaction;

static void
load_version(Compaction *self, const TableVersion *version)
{
	self->layout = write_layout_of(version);
	self->rules = self->layout->is_keyed ? compaction_rules_of(self->layout) : NULL;
	self->live =
		version_live_files(version, version->schema->partition_type, self->request->partitions);
}

/* Later commits see to their own files, so under many writers this is soon false. */
static bool
is_owed(const WriteLayout *layout, const BucketFiles *bucket, int64_t newest_sequence)
{
	for (int i = 0; i < bucket->nfiles; i++)
	{
		if (file_is_owed_compaction(layout, bucket->files[i]) &&
			bucket->files[i]->min_sequence <= newest_sequence)
			return true;
	}
	return false;
}

static bool
needs_work(const Compaction *self, const BucketFiles *bucket, int64_t newest_sequence)
{
	CompactionStrategy strategy = self->request->strategy;

	if (strategy == COMPACT_OWED)
		return is_owed(self->layout, bucket, newest_sequence);
	if (!self->rules)
		return false;
	return bucket->bucket == BUCKET_POSTPONED ||
		   pick_unit(self->rules, strategy, bucket).inputs.count > 0;
}

static int64_t
record_count_of_bucket(const BucketFiles *bucket)
{
	int64_t count = 0;

	for (int i = 0; i < bucket->nfiles; i++)
		count += LESSER(bucket->files[i]->row_count, INT32_MAX);
	return count;
}

static BucketTask *
task_of(const Compaction *self, const BucketFiles *bucket)
{
	return hash_map_get(self->tasks, bucket_identity(bucket->partition, bucket->bucket));
}

static BucketTask *
add_task(Compaction *self, Bytes partition, int bucket)
{
	Arena *caller = arena_switch(self->arena);
	BucketTask *task = mem_new(BucketTask);

	arena_switch(caller);
	task->newest_sequence = INT64_MAX;
	*hash_map_slot(self->tasks, bucket_identity(partition, bucket)) = task;
	return task;
}

static void
list_tasks(Compaction *self)
{
	for (int i = 0; i < self->live.count; i++)
	{
		const BucketFiles *bucket = self->live.items[i];

		check_interrupts();
		if (!needs_work(self, bucket, INT64_MAX))
			continue;

		BucketTask *task = add_task(self, bucket->partition, bucket->bucket);

		task->newest_sequence = INT64_MIN;
		for (int j = 0; j < bucket->nfiles; j++)
			task->newest_sequence = GREATER(task->newest_sequence, bucket->files[j]->max_sequence);
		self->progress.total += record_count_of_bucket(bucket);
	}
}

static void
compact_bucket(Compaction *self, WorkBatch *batch, const BucketFiles *bucket)
{
	if (bucket->bucket == BUCKET_POSTPONED)
	{
		place_postponed_rows(self->rules, work_batch_add(batch, SCOPE_PLACEMENT, bucket, self->live));
		return;
	}

	CompactionUnit unit = pick_unit(self->rules, self->request->strategy, bucket);
	BucketWork *work = work_batch_add(batch, SCOPE_LEVELS, bucket, self->live);

	work->changes = keyed_compaction_run(self->rules, &unit, &self->progress, &work->leftovers);
	work->has_more = unit.is_partial;
}

/* Those go first, in rounds of their own, since they change their partitions' other buckets. */
static bool
has_rows_to_place(const Compaction *self)
{
	for (int i = 0; i < self->live.count; i++)
	{
		const BucketFiles *bucket = self->live.items[i];
		const BucketTask *task = bucket->bucket == BUCKET_POSTPONED ? task_of(self, bucket) : NULL;

		if (task && !task->is_finished)
			return true;
	}
	return false;
}

static void
fill_batch(WorkBatch *batch, void *arg)
{
	Compaction *self = arg;
	bool is_placing = has_rows_to_place(self);

	self->is_interrupted = false;
	for (int i = 0; i < self->live.count && !self->is_interrupted; i++)
	{
		const BucketFiles *bucket = self->live.items[i];
		BucketTask *task = task_of(self, bucket);

		check_interrupts();
		if (!task || task->is_finished || (bucket->bucket == BUCKET_POSTPONED) != is_placing)
			continue;
		task->is_finished = !needs_work(self, bucket, task->newest_sequence);
		if (task->is_finished)
			continue;
		require_no_other_writer(self->layout->version, batch->allows_shared_writes);
		progress_report("compacting", LESSER(self->progress.done, self->progress.total),
						self->progress.total);
		compact_bucket(self, batch, bucket);
		self->progress.done += record_count_of_bucket(bucket);
		self->is_interrupted = work_batch_is_full(batch);
	}
	self->is_interrupted |= is_placing;
}

/* Returns whether any of the batch's buckets needs another round. */
static bool
update_tasks(Compaction *self, const WorkBatch *batch)
{
	bool has_more = false;

	for (int i = 0; i < batch->count; i++)
	{
		const BucketWork *work = batch->items[i];
		BucketTask *task = task_of(self, work->buckets.items[0]);

		task->is_finished = !work->is_stale && !work->has_more;
		if (work->is_stale && self->request->strategy != COMPACT_OWED &&
			++task->replans == MAX_REPLANS)
		{
			task->is_finished = true;
			self->nabandoned++;
		}
		has_more |= !task->is_finished;
		for (int j = 0; work->scope == SCOPE_PLACEMENT && j < work->changes.added.count; j++)
			add_task(self, work->changes.added.items[j]->partition, work->changes.added.items[j]->bucket);
	}
	return has_more;
}

static void
measure(BucketList buckets, int64_t *files, int64_t *bytes)
{
	*files = *bytes = 0;
	for (int i = 0; i < buckets.count; i++)
	{
		*files += buckets.items[i]->nfiles;
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			require_intact(!__builtin_add_overflow(*bytes, buckets.items[i]->files[j]->size, bytes),
						   "the sizes of data files overflow");
	}
}

/* Returns whether another round is needed. */
static bool
run_round(Compaction *self, bool is_first)
{
	const CompactionRequest *request = self->request;
	CompactionResult *result = &self->result;

	load_version(self, is_first ? request->version : version_reload(request->version));
	if (is_first)
	{
		measure(self->live, &result->files_before, &result->bytes_before);
		list_tasks(self);
	}
	else
		require_same_table(write_layout_of(request->version), self->layout->version);

	WorkBatch batch = {self->layout, SNAPSHOT_COMPACT,
					   .allows_shared_writes = request->allows_shared_writes};
	int64_t snapshot_id = work_batch_run(&batch, fill_batch, self);

	result->snapshot_id = snapshot_id != 0 ? snapshot_id : result->snapshot_id;
	if (update_tasks(self, &batch) || self->is_interrupted)
		return true;
	if (request->strategy == COMPACT_OWED)
		return false;
	if (batch.commit)
		load_version(self, snapshot_commit_result(batch.commit));
	measure(self->live, &result->files_after, &result->bytes_after);
	return false;
}

CompactionResult
table_compact(const CompactionRequest *request)
{
	Arena *caller = arena_switch(arena_create("paimon compaction"));
	Compaction self = {.request = request, .arena = arena_current(), .tasks = hash_map_create()};
	bool has_more = true;

	for (bool is_first = true; has_more; is_first = false)
	{
		arena_switch(arena_create("paimon compaction round"));
		has_more = run_round(&self, is_first);
		arena_delete(arena_switch(self.arena));
	}
	if (self.nabandoned > 0)
		notice_with("Run paimon.compact() again when fewer are writing.",
					"%d of the buckets of Paimon table \"%s\" were skipped, because other commits "
					"kept changing them",
					self.nabandoned, version_label(request->version));
	arena_delete(arena_switch(caller));
	return self.result;
}

int
small_file_count(const BucketFiles *bucket, int64_t small_file_size)
{
	int count = 0;

	for (int i = 0; i < bucket->nfiles; i++)
		count += bucket->files[i]->size < small_file_size;
	return count > 1 ? count : 0;
}

Fragmentation
table_fragmentation(const TableVersion *version)
{
	Arena *caller = arena_switch(arena_create("paimon fragmentation"));
	CompactionRequest request = {.version = version, .strategy = COMPACT_MINOR};
	Compaction self = {.request = &request};
	Fragmentation found = {0};

	load_version(&self, version);

	int64_t small_file_size = small_file_size_of(self.layout);

	for (int i = 0; i < self.live.count; i++)
	{
		const BucketFiles *bucket = self.live.items[i];
		int runs = self.rules ? sorted_run_count(bucket) : 0;

		check_interrupts();
		found.sorted_runs = GREATER(found.sorted_runs, runs);
		found.small_files += small_file_count(bucket, small_file_size);
		found.is_due = found.is_due || needs_work(&self, bucket, INT64_MAX);
	}
	arena_delete(arena_switch(caller));
	return found;
}
