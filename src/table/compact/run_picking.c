/*
 * run_picking.c
 *	  Choosing which of a keyed bucket's sorted runs to merge, and into which level.
 *
 * This is RocksDB's universal compaction, as Paimon has it.  Runs are ordered
 * newest first, and a compaction takes a prefix, so a deeper level always holds
 * older records.  The output never goes to level 0.
 */
#include "table/compact/run_picking.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/sort.h"
#include "table/read/prune.h"

/* For the runs that a merge has open.  Its writer takes about as much again. */
#define MERGE_MEMORY (96 * MIB)

/* Estimates of what an open run holds: for each column, a decoder and a page or two. */
#define MIN_COLUMN_MEMORY (4 * KIB)
#define FIXED_COLUMN_MEMORY (192 * KIB)
#define VARIABLE_COLUMN_MEMORY (512 * KIB)
#define MIN_RUN_MEMORY (32 * KIB)
#define NARROW_RUN_MEMORY (8 * MIB) /* few columns have large dictionaries and row groups */
#define EXPANSION 4					/* of a file's bytes, once decompressed */

typedef struct LevelRun
{
	int level;
	DataFileList files;
	double size;
} LevelRun;

/* A bucket's runs, newest first.  Their files are adjacent in one array. */
typedef struct Levels
{
	DataFileList files;
	LevelRun *runs;
	int count;
	int nnew; /* at level 0 */
	int top;
} Levels;

static int
compare_newest_first(const void *a, const void *b, void *arg)
{
	const DataFile *x = *(const DataFile *const *) a;
	const DataFile *y = *(const DataFile *const *) b;

	return x->level != y->level ? THREE_WAY(x->level, y->level)
								: THREE_WAY(y->max_sequence, x->max_sequence);
}

static Levels
levels_of(const BucketFiles *bucket)
{
	const DataFile **files = mem_copy(bucket->files, bucket->nfiles * sizeof(DataFile *));
	Levels levels = {{files, bucket->nfiles}, .runs = mem_new_array(LevelRun, bucket->nfiles)};

	sort_stably(files, bucket->nfiles, sizeof(DataFile *), compare_newest_first, NULL);
	for (int i = 0; i < bucket->nfiles; i++)
	{
		int level = files[i]->level;

		require_intact(level >= 0, "data file \"%s\" has level %d", files[i]->name, level);
		if (i == 0 || level == 0 || level != levels.top)
			levels.runs[levels.count++] = (LevelRun){level, {&files[i], 0}, 0};
		levels.runs[levels.count - 1].files.count++;
		levels.runs[levels.count - 1].size += (double) files[i]->size;
		levels.nnew += level == 0;
		levels.top = level;
	}
	return levels;
}

int
sorted_run_count(const BucketFiles *bucket)
{
	HashMap *levels = hash_map_create();
	int count = 0;

	/* Every commit asks, so this does without a sort. */
	for (int i = 0; i < bucket->nfiles; i++)
	{
		const int32_t *level = &bucket->files[i]->level;
		void **seen = *level == 0 ? NULL : hash_map_slot(levels, bytes_of(level, sizeof(*level)));

		count += !seen || !*seen;
		if (seen)
			*seen = levels;
	}
	return count;
}

static int
configured_top_level(const WriteLayout *layout)
{
	return GREATER(layout->rules.top_level, 1);
}

bool
file_is_owed_compaction(const WriteLayout *layout, const DataFile *file)
{
	if (file->bucket < 0)
		return false;
	if (layout->changelog_producer == PRODUCER_FULL_COMPACTION)
		return file->level < configured_top_level(layout);
	return layout->needs_lookup && file->level == 0;
}

static double
size_of_runs(const Levels *levels, int count)
{
	double size = 0;

	for (int i = 0; i < count; i++)
		size += levels->runs[i].size;
	return size;
}

/* A file's creation time is on its writer's wall clock. */
static bool
top_level_is_stale(const CompactionRules *rules, const LevelRun *top)
{
	int64_t now = clock_millis();
	int64_t offset =
		timezone_offset_at(rules->layout->version->context.writer_zone, now / MILLIS_PER_SECOND);
	int64_t limit = now + offset * MILLIS_PER_SECOND - rules->full_after_millis;

	for (int i = 0; top && i < top->files.count; i++)
	{
		if (top->files.items[i]->creation_millis >= limit)
			return false;
	}
	return true;
}

static bool
full_compaction_is_due(const CompactionRules *rules, const Levels *levels)
{
	const LevelRun *oldest = &levels->runs[levels->count - 1];
	const LevelRun *top = oldest->level == levels->top ? oldest : NULL;
	double total = size_of_runs(levels, levels->count);
	double new_size = total - (top ? top->size : 0);

	if (file_is_owed_compaction(rules->layout, levels->files.items[0]) &&
		rules->layout->changelog_producer == PRODUCER_FULL_COMPACTION)
		return true;
	if (rules->full_after_commits > 0 && levels->count - (top != NULL) >= rules->full_after_commits)
		return true;
	if (levels->count == 1)
		return false;
	return (rules->full_after_millis != NO_TRIGGER && top_level_is_stale(rules, top)) ||
		   total < (double) rules->full_below_size ||
		   (rules->full_above_new_size != NO_TRIGGER &&
			new_size > (double) rules->full_above_new_size) ||
		   (levels->count >= rules->run_trigger &&
			(total - oldest->size) * 100 > (double) rules->amplification_percent * oldest->size);
}

/* Adds to a prefix each run that is not much larger than all those before it. */
static int
extend_by_size(const CompactionRules *rules, const Levels *levels, int count, bool is_decided)
{
	double size = size_of_runs(levels, count);

	for (; count < levels->count; count++, is_decided = true)
	{
		const LevelRun *next = &levels->runs[count];

		/* Above levels 0 and 1 there would be no room for the output. */
		if (size * (100 + (double) rules->size_ratio_percent) < next->size * 100 &&
			(!is_decided || next->level > 1))
			break;
		size += next->size;
	}
	return is_decided ? count : 0;
}

/*
 * Folding a retraction into a later record loses it, so the result would merge
 * with the older records that it had removed.
 */
static bool
must_take_every_run(const CompactionRules *rules, const Levels *levels, int count)
{
	const ReadRules *read_rules = &rules->layout->rules;

	if (read_rules->engine < ENGINE_PARTIAL_UPDATE || read_rules->levels_cumulative)
		return false;
	for (int i = 0; i < count; i++)
	{
		for (int j = 0; j < levels->runs[i].files.count; j++)
		{
			if (levels->runs[i].files.items[j]->retraction_count != 0)
				return true;
		}
	}
	return false;
}

/* How many runs to take, which may be none. */
static int
pick_universally(const CompactionRules *rules, const Levels *levels)
{
	int count = 0;

	if (full_compaction_is_due(rules, levels))
		return levels->count;
	if (levels->count >= rules->run_trigger)
		count = extend_by_size(rules, levels, 1, false);
	if (count == 0 && levels->count > rules->run_trigger)
		count = extend_by_size(rules, levels, levels->count - (int) rules->run_trigger + 1, true);
	if (count == 0 && rules->empties_level_0 && levels->nnew > 0)
		count = extend_by_size(rules, levels, levels->nnew, true);
	return count;
}

/* What a file with those columns can hold open, however large it is. */
static double
most_file_memory(const DataType *file_type)
{
	double memory = 0;

	for (int i = 0; i < file_type->nfields; i++)
		memory += file_type->fields[i].type->storage >= STORAGE_BYTES ? VARIABLE_COLUMN_MEMORY
																	  : FIXED_COLUMN_MEMORY;
	return GREATER(memory, NARROW_RUN_MEMORY);
}

/* A run has one file open at a time.  Its rows count too, since numbers compress very well. */
static double
run_memory(const LevelRun *run, int ncolumns, double most)
{
	double decoders = GREATER((double) ncolumns * MIN_COLUMN_MEMORY, MIN_RUN_MEMORY);
	double pages = 0;

	for (int i = 0; i < run->files.count; i++)
	{
		const DataFile *file = run->files.items[i];

		pages = GREATER(pages, (double) file->size * EXPANSION);
		pages = GREATER(pages, (double) file->row_count * ncolumns * sizeof(int64_t));
	}
	return LESSER(decoders + pages, most);
}

/*
 * Of a prefix of the runs, keeps the oldest that fit in memory together, and at least
 * two.  The newer ones are treated as if they had not been committed yet.  Returns how
 * many those are.
 */
static int
postpone_newest_runs(const WriteLayout *layout, Levels *levels, int count)
{
	double most = most_file_memory(layout->file_type);
	double memory = 0;
	int nwaiting = count;

	for (; nwaiting > 0; nwaiting--)
	{
		memory += run_memory(&levels->runs[nwaiting - 1], layout->file_type->nfields, most);
		if (memory > (double) MERGE_MEMORY && count - nwaiting >= 2)
			break;
	}

	int nfiles = (int) (levels->runs[nwaiting].files.items - levels->files.items);

	levels->files = (DataFileList){levels->files.items + nfiles, levels->files.count - nfiles};
	levels->runs += nwaiting;
	levels->count -= nwaiting;
	levels->nnew = GREATER(levels->nnew - nwaiting, 0);
	return nwaiting;
}

static CompactionUnit
unit_of_prefix(const CompactionRules *rules, const Levels *levels, int count, bool is_partial)
{
	bool takes_all = count == levels->count;
	CompactionUnit unit = {
		.inputs = levels->files,
		.output_level = takes_all ? levels->top : levels->runs[count].level - 1,
		.top_level = levels->top,
		.is_partial = is_partial,

		/* By "sequence.field", a record that waits can be older than a retraction here. */
		.drops_retractions = (takes_all && !is_partial) || rules->layout->has_deletion_vectors,
	};

	if (!takes_all)
	{
		unit.inputs.count = (int) (levels->runs[count].files.items - levels->files.items);
		unit.deeper = (DataFileList){levels->runs[count].files.items,
									 levels->files.count - unit.inputs.count};
	}
	return unit;
}

bool
unit_must_rewrite(const CompactionRules *rules, const CompactionUnit *unit, const DataFile *file)
{
	if (unit->is_full &&
		(rules->rewrites_all_files || (rules->index && index_manifest_find(rules->index, file))))
		return true;
	if (!unit->drops_retractions)
		return false;
	return file->retraction_count != 0 ||
		   (rules->expiry &&
			record_has_expired(
				rules->expiry,
				file_column_stats(&rules->scan->branches[0], file, rules->expiry->column).min));
}

/* A bucket that is all at the top level needs only some of its files rewritten. */
static DataFileList
files_to_rewrite(const CompactionRules *rules, const CompactionUnit *unit)
{
	DataFileList files = {0};

	for (int i = 0; i < unit->inputs.count; i++)
	{
		if (unit_must_rewrite(rules, unit, unit->inputs.items[i]))
			*array_push(files.items, files.count) = unit->inputs.items[i];
	}
	return files;
}

CompactionUnit
pick_unit(const CompactionRules *rules, CompactionStrategy strategy, const BucketFiles *bucket)
{
	Levels levels = levels_of(bucket);

	levels.top = GREATER(levels.top, configured_top_level(rules->layout));

	int count = strategy == COMPACT_FULL ? levels.count : pick_universally(rules, &levels);

	if (count == 0)
		return (CompactionUnit){0};

	/* What fits of level 0 goes by size, or each step would rewrite the whole bucket. */
	int nnew_waiting = postpone_newest_runs(rules->layout, &levels, levels.nnew);

	if (nnew_waiting > 0)
		count = extend_by_size(rules, &levels, levels.nnew, true);
	if (must_take_every_run(rules, &levels, count))
		count = levels.count;

	/* The deeper runs that were picked need memory too. */
	int nwaiting = postpone_newest_runs(rules->layout, &levels, count);

	CompactionUnit unit =
		unit_of_prefix(rules, &levels, count - nwaiting, nnew_waiting + nwaiting > 0);

	unit.is_full = strategy == COMPACT_FULL && !unit.is_partial;
	unit.has_gaps = levels.runs[0].level == levels.top;
	if (unit.has_gaps)
		unit.inputs = files_to_rewrite(rules, &unit);
	return unit;
}
