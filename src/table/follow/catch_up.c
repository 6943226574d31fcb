/*
 * catch_up.c
 *	  Planning the changes that bring a copy of a table to a later snapshot.
 *
 * The commits in between are sorted into those that add records, those that
 * only rearrange them, and all others.  A partition that one of the last kind
 * touched is rebuilt.  Only files that a commit added are ever read: those it
 * deleted vanish with the snapshot before it.
 */
#include "table/follow/catch_up.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/sort.h"
#include "spec/binary_row.h"
#include "table/follow/changes.h"

typedef struct Planner
{
	CatchUp *plan;
	Arena *arena; /* the plan's; each commit is reviewed in one of its own */
	const TableVersion *version;
	const ReadRules *rules;
	HashMap *rebuilt; /* by partition */
	HashMap *steps_by_bucket;
	Step **additions; /* one for each bucket that got records */
	int nadditions;
} Planner;

typedef struct Commit
{
	const TableVersion *version;
	const TableVersion *previous; /* without a snapshot, if that has expired */
	BucketList added;
	BucketList deleted;
} Commit;

bool
schema_keys_cross_partitions(const TableSchema *schema)
{
	for (int i = 0; i < schema->partition_keys.count && schema_has_primary_key(schema); i++)
	{
		if (string_list_find(schema->primary_keys, schema->partition_keys.items[i]) < 0)
			return true;
	}
	return false;
}

TableScan *
catch_up_scan(const CatchUp *plan, const DataType *row_type, const Predicate *predicate)
{
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = plan->request.version,
		.row_type = row_type,
		.predicate = predicate,
		.counters = mem_new(ScanCounters),
	});
	ReadRules *rules = &scan->branches[0].rules;

	/*
	 * Under deletion vectors a query skips level 0 until it is compacted.  We merge it
	 * at once, so that the compaction then changes nothing in the copy.
	 */
	rules->hides_level_0 &= rules->engine == ENGINE_FIRST_ROW;
	return scan;
}

static void
rebuild_partition(Planner *planner, Bytes partition)
{
	CatchUp *plan = planner->plan;
	const TableSchema *schema = planner->version->schema;
	void **slot = hash_map_slot(planner->rebuilt, partition);
	Arena *caller = arena_switch(planner->arena);

	if (!plan->request.knows_partitions || schema->partition_keys.count == 0 ||
		schema_keys_cross_partitions(schema))
		plan->rebuilds_all = true;
	else if (!*slot)
		*array_push(plan->rebuilt_partitions, plan->nrebuilt) =
			binary_row_decode(bytes_copy(partition), schema->partition_type);
	*slot = plan;
	arena_switch(caller);
}

static bool
is_rebuilt(const Planner *planner, Bytes partition)
{
	return planner->plan->rebuilds_all || hash_map_get(planner->rebuilt, partition);
}

static int64_t
deleted_rows(const IndexManifest *index, const DataFile *file)
{
	const DeletionRef *deletions = index ? index_manifest_find(index, file) : NULL;

	return deletions ? deletions->cardinality : 0;
}

/* A file's deletion vector only grows, so its size tells whether it changed. */
static void
rebuild_where_vectors_grew(Planner *planner, const Commit *commit)
{
	const TableSnapshot *previous = commit->previous->snapshot;
	const char *name = commit->version->snapshot->index_manifest.name;

	if (!name || (previous && string_equal(name, previous->index_manifest.name)))
		return;

	const IndexManifest *before = version_index_manifest(commit->previous);
	const IndexManifest *after = version_index_manifest(commit->version);
	BucketList live = version_committed_files(commit->version);

	for (int i = 0; i < live.count; i++)
	{
		for (int j = 0; j < live.items[i]->nfiles; j++)
		{
			const DataFile *file = live.items[i]->files[j];
			int64_t count = deleted_rows(after, file);

			check_interrupts();
			if (count == NOT_RECORDED || count != deleted_rows(before, file))
				rebuild_partition(planner, file->partition);
		}
	}
}

static uint64_t
count_rows(const TableVersion *version, BucketList buckets)
{
	const IndexManifest *index = version_index_manifest(version);
	uint64_t count = 0;

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];

			count += (uint64_t) file->row_count - (uint64_t) deleted_rows(index, file);
		}
	}
	return count;
}

/* Whether a commit of kind COMPACT leaves the table's rows as they were. */
static bool
compaction_keeps_rows(const Planner *planner, const Commit *commit)
{
	/* Some writers commit a DELETE from an append table as a compaction. */
	if (planner->rules->engine == ENGINE_NONE)
		return count_rows(commit->version, commit->added) ==
			   count_rows(commit->previous, commit->deleted);

	for (int i = 0; i < commit->deleted.count; i++)
	{
		if (commit->deleted.items[i]->bucket == BUCKET_POSTPONED)
			return false;
	}
	return !properties_get(&planner->version->schema->options, "record-level.expire-time", NULL);
}

/* Under data evolution, a new file can hold new values for old rows. */
static bool
amends_rows(const Planner *planner, const Commit *commit, const BucketFiles *bucket)
{
	const TableSnapshot *previous = commit->previous->snapshot;

	if (!planner->rules->slices_columns || commit->version->snapshot->id == 1)
		return false;
	if (!previous || previous->next_row_id == NOT_RECORDED)
		return true;
	for (int i = 0; i < bucket->nfiles; i++)
	{
		if (bucket->files[i]->first_row_id < previous->next_row_id)
			return true;
	}
	return false;
}

static void
add_records(Planner *planner, const BucketFiles *bucket)
{
	void **slot =
		hash_map_slot(planner->steps_by_bucket, bucket_identity(bucket->partition, bucket->bucket));
	Step *step = *slot;
	SplitList splits = {0};

	changes_plan_bucket(planner->plan->scan, bucket, &splits);

	Arena *caller = arena_switch(planner->arena);

	if (!step)
	{
		*slot = *array_push(planner->additions, planner->nadditions) = step = mem_new(Step);
		step->kind = planner->rules->engine == ENGINE_NONE ? STEP_ADD : STEP_LOOK_UP;
		step->partition = bytes_copy(bucket->partition);
		step->bucket = bucket->bucket;
	}
	for (int i = 0; i < splits.count; i++)
		*array_push(step->splits.items, step->splits.count) = *split_copy(&splits.items[i]);
	arena_switch(caller);
}

/* Adds what one commit asks of the copy: partitions to rebuild, or records to apply. */
static void
review_commit(Planner *planner, const Commit *commit)
{
	const char *kind = commit->version->snapshot->commit_kind;
	bool is_compaction = string_equal(kind, "COMPACT");
	bool keeps_rows = is_compaction && compaction_keeps_rows(planner, commit);

	if (planner->rules->engine == ENGINE_NONE || string_equal(kind, "OVERWRITE"))
		rebuild_where_vectors_grew(planner, commit);
	for (int i = 0; i < commit->deleted.count && !keeps_rows; i++)
		rebuild_partition(planner, commit->deleted.items[i]->partition);

	/*
	 * Under the other engines, the compacted keys are looked up again.  A first-row
	 * table shows rows only once they are compacted, and a floating-point aggregate
	 * can change when its terms are combined in another order.
	 */
	if (keeps_rows &&
		(planner->rules->engine == ENGINE_NONE || planner->rules->engine == ENGINE_DEDUPLICATE))
		return;
	for (int i = 0; i < commit->added.count; i++)
	{
		if (amends_rows(planner, commit, commit->added.items[i]))
			rebuild_partition(planner, commit->added.items[i]->partition);
		else
			add_records(planner, commit->added.items[i]);
	}
}

static void
review_commits(Planner *planner, int64_t after)
{
	const TableVersion *last = planner->version;
	const TableDir *dir = &last->table->dir;
	Arena *arenas[] = {arena_create("paimon commit review"), arena_create("paimon commit review")};
	Commit commit = {.version =
						 version_at(last, after > 0 ? table_dir_snapshot(dir, after) : NULL)};

	for (int64_t id = after + 1; id <= last->snapshot->id && !planner->plan->rebuilds_all; id++)
	{
		/* The other arena holds the previous commit. */
		arena_reset(arenas[id & 1]);
		arena_switch(arenas[id & 1]);

		const TableSnapshot *snapshot =
			id == last->snapshot->id ? last->snapshot : table_dir_snapshot(dir, id);

		if (!snapshot)
			fail(FAIL_MISSING_FILE, "snapshot %" PRId64 " has expired", id);
		commit.previous = commit.version;
		commit.version = version_at(last, snapshot);
		commit.added = version_added_files(last, &snapshot->delta_list, 1);
		commit.deleted = version_deleted_files(last, snapshot->delta_list);
		review_commit(planner, &commit);
	}
	arena_switch(planner->arena);
	arena_delete(arenas[0]);
	arena_delete(arenas[1]);
}

static void
add_step(CatchUp *plan, Step *step)
{
	double records = 0;

	if (step->splits.count == 0 && !step_clears(step))
		return;
	for (int i = 0; i < step->splits.count; i++)
		records += split_record_count(&step->splits.items[i]);
	step->records = (int64_t) GREATER(LESSER(records, 1e15), 0);
	*array_push(plan->steps, plan->nsteps) = step;
}

/*
 * One step deletes the old rows of all rebuilt partitions.  With keys, it spares
 * those that the table still has, and a step for each bucket writes the rows.
 * Without keys, the same step writes them, since old and new cannot be told apart.
 */
static void
plan_rebuilding(const Planner *planner)
{
	CatchUp *plan = planner->plan;
	bool is_keyed = planner->rules->engine != ENGINE_NONE;
	bool has_old_rows = plan->request.state != COPY_EMPTY;
	Step *clearing = mem_new(Step);

	clearing->kind = is_keyed ? STEP_SWEEP : STEP_REPLACE;
	for (int i = 0; i < plan->live.count; i++)
	{
		const BucketFiles *bucket = plan->live.items[i];

		check_interrupts();
		if (!is_rebuilt(planner, bucket->partition))
			continue;
		if (has_old_rows)
			table_scan_plan_bucket(plan->scan, bucket, plan->index, &clearing->splits);
		if (is_keyed || !has_old_rows)
		{
			Step *step = mem_new(Step);

			*step =
				(Step){.kind = STEP_ADD, .partition = bucket->partition, .bucket = bucket->bucket};
			table_scan_plan_bucket(plan->scan, bucket, plan->index, &step->splits);
			add_step(plan, step);
		}
	}
	if (has_old_rows)
		add_step(plan, clearing);
}

/* The clearing step comes first.  Then the largest, so that workers finish at about one time. */
static int
compare_steps(const void *a, const void *b, void *arg)
{
	const Step *x = *(Step *const *) a;
	const Step *y = *(Step *const *) b;

	return step_clears(x) || step_clears(y) ? THREE_WAY(x->kind, y->kind)
											: THREE_WAY(y->records, x->records);
}

static int64_t
digest_of_plan(const CatchUp *plan)
{
	uint64_t digest = (uint64_t) plan->nrebuilt * 2 + plan->rebuilds_all;

	for (int i = 0; i < plan->nsteps; i++)
	{
		const Step *step = plan->steps[i];

		digest = XXH64(&step->kind, sizeof(step->kind), digest);
		for (int j = 0; j < step->splits.count; j++)
		{
			const Split *split = &step->splits.items[j];

			for (int k = 0; k < split->nfiles; k++)
				digest =
					XXH64(split->files[k].file->name, strlen(split->files[k].file->name), digest);
		}
	}
	return (int64_t) digest;
}

CatchUp *
catch_up_plan(const CatchUpRequest *request)
{
	CatchUp *plan = mem_new(CatchUp);

	plan->request = *request;
	plan->scan = catch_up_scan(plan, request->row_type, NULL);
	plan->live = version_committed_files(request->version);
	plan->index = version_index_manifest(request->version);
	plan->rebuilds_all = request->state != COPY_AT_SNAPSHOT;

	Planner planner = {
		.plan = plan,
		.arena = arena_current(),
		.version = request->version,
		.rules = &plan->scan->branches[0].rules,
		.rebuilt = hash_map_create(),
		.steps_by_bucket = hash_map_create(),
	};

	if (!plan->rebuilds_all)
		review_commits(&planner, request->after_snapshot);
	if (plan->rebuilds_all || plan->nrebuilt > 0)
		plan_rebuilding(&planner);
	for (int i = 0; i < planner.nadditions; i++)
	{
		if (!is_rebuilt(&planner, planner.additions[i]->partition))
			add_step(plan, planner.additions[i]);
	}
	sort_stably(plan->steps, plan->nsteps, sizeof(Step *), compare_steps, NULL);
	plan->digest = digest_of_plan(plan);
	return plan;
}
