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
#include "table/compact/compaction_steps.h"
#include "table/compact/postponed_rows.h"
#include "table/maintain/append_compaction.h"

/* After losing a bucket to rivals this often, it is left to them. */
#define MAX_REPLANS 10

/* A round does work of one phase, the first that has any. */
typedef enum Phase
{
	PHASE_PLACING, /* postponed rows, which changes the other buckets of their partitions */

	/*
	 * Compactions that make committed rows, or their changelog, visible.  Those of all
	 * the buckets go in one snapshot, so that no reader sees only part of a transaction.
	 */
	PHASE_REVEALING,
	PHASE_MERGING,
} Phase;

typedef struct BucketTask
{
	bool is_finished;
	int replans;
	int64_t newest_sequence; /* that the bucket had at first */
} BucketTask;

typedef struct Compaction
{
	const CompactionRequest *request;
	const WriteLayout *first_layout;
	Arena *arena;
	HashMap *tasks; /* by bucket_identity() */
	CompactionResult result;
	CompactionProgress progress;
	int nabandoned; /* tasks */
	bool has_tasks;
	bool is_done;

	/* These last for one round. */
	const WriteLayout *layout;
	const CompactionRules *rules; /* NULL for an append table */
	BucketList live;
} Compaction;

static void
load_version(Compaction *self, const TableVersion *version)
{
	self->layout = write_layout_of(version);
	self->rules = self->layout->is_keyed ? compaction_rules_of(self->layout) : NULL;
	self->live =
		version_live_files(version, version->schema->partition_type, self->request->partitions);
}

/* Files newer than that are left to their own commits, or under many writers we would not end. */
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
		return append_compaction_is_due(self->request, self->layout, bucket);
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

/* Finishes the bucket's task if others have done the work. */
static bool
is_wanted(const Compaction *self, const BucketFiles *bucket)
{
	BucketTask *task = task_of(self, bucket);

	check_interrupts();
	if (task && !task->is_finished)
		task->is_finished = !needs_work(self, bucket, task->newest_sequence);
	return task && !task->is_finished;
}

static void
compact_bucket(Compaction *self, WorkBatch *batch, const BucketFiles *bucket)
{
	CompactionStrategy strategy = is_wanted(self, bucket) ? self->request->strategy : COMPACT_OWED;
	WorkScope scope = !self->rules						   ? SCOPE_INPUTS
					  : bucket->bucket == BUCKET_POSTPONED ? SCOPE_PLACEMENT
														   : SCOPE_LEVELS;
	BucketWork *work = work_batch_add(batch, scope, bucket, self->live);

	require_no_other_writer(self->layout->version, batch->allows_shared_writes);
	progress_report("compacting", LESSER(self->progress.done, self->progress.total),
					self->progress.total);
	if (scope == SCOPE_INPUTS)
		work->changes = append_compact_bucket(self->request, self->layout, bucket, &work->leftovers,
											  &work->has_more);
	else if (scope == SCOPE_PLACEMENT)
		place_postponed_rows(self->rules, work);
	else if (batch->is_indivisible)
		work->changes =
			compact_in_steps(self->rules, strategy, bucket, &self->progress, &work->leftovers);
	else
	{
		CompactionUnit unit = pick_unit(self->rules, strategy, bucket);

		work->changes = keyed_compaction_run(self->rules, &unit, &self->progress, &work->leftovers);
		work->has_more = unit.is_partial;
	}
	self->progress.done += record_count_of_bucket(bucket);
}

static Phase
phase_of(const Compaction *self, const BucketFiles *bucket)
{
	bool reveals = self->layout->rules.hides_level_0 || self->request->strategy == COMPACT_OWED;

	if (bucket->bucket == BUCKET_POSTPONED)
		return PHASE_PLACING;
	return reveals && is_owed(self->layout, bucket, INT64_MAX) ? PHASE_REVEALING : PHASE_MERGING;
}

static void
fill_batch(WorkBatch *batch, void *arg)
{
	Compaction *self = arg;
	Phase phase = PHASE_MERGING;

	for (int i = 0; i < self->live.count; i++)
	{
		Phase own = phase_of(self, self->live.items[i]);

		if (own < phase && is_wanted(self, self->live.items[i]))
			phase = own;
	}
	batch->is_indivisible = phase == PHASE_REVEALING;
	for (int i = 0; i < self->live.count; i++)
	{
		const BucketFiles *bucket = self->live.items[i];

		if (phase_of(self, bucket) != phase || !(batch->is_indivisible || is_wanted(self, bucket)))
			continue;
		compact_bucket(self, batch, bucket);
		if (!batch->is_indivisible && work_batch_is_full(batch))
			break;
	}
}

static void
update_task(Compaction *self, const BucketWork *work)
{
	BucketTask *task = task_of(self, work->buckets.items[0]);
	DataFileList added = work->changes.added;

	if (!task || task->is_finished)
		return;
	task->is_finished = !work->is_stale && !work->has_more;
	if (work->is_stale && self->request->strategy != COMPACT_OWED && ++task->replans == MAX_REPLANS)
	{
		task->is_finished = true;
		self->nabandoned++;
	}
	for (int i = 0; work->scope == SCOPE_PLACEMENT && !work->is_stale && i < added.count; i++)
		add_task(self, added.items[i]->partition, added.items[i]->bucket);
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

static void
run_round(Compaction *self)
{
	const CompactionRequest *request = self->request;
	CompactionResult *result = &self->result;

	load_version(self, self->has_tasks ? version_reload(request->version) : request->version);
	require_same_table(self->first_layout, self->layout->version);
	if (!self->has_tasks)
	{
		measure(self->live, &result->files_before, &result->bytes_before);
		list_tasks(self);
		self->has_tasks = true;
	}

	WorkBatch batch = {self->layout, SNAPSHOT_COMPACT,
					   .allows_shared_writes = request->allows_shared_writes};
	int64_t snapshot_id = work_batch_run(&batch, fill_batch, self);

	for (int i = 0; i < batch.count; i++)
		update_task(self, batch.items[i]);
	if (snapshot_id != 0)
		result->snapshot_id = snapshot_id;
	if (batch.count == 0)
		measure(self->live, &result->files_after, &result->bytes_after);
	self->is_done = batch.count == 0 || (request->strategy == COMPACT_OWED && snapshot_id != 0);
}

CompactionResult
table_compact(const CompactionRequest *request)
{
	Arena *caller = arena_switch(arena_create("paimon compaction"));
	Compaction self = {.request = request,
					   .first_layout = write_layout_of(request->version),
					   .arena = arena_current(),
					   .tasks = hash_map_create()};

	while (!self.is_done)
	{
		arena_switch(arena_create("paimon compaction round"));
		run_round(&self);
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
