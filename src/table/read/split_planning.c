/*
 * split_planning.c
 *	  From a snapshot's files to splits.
 *
 * Overlap is judged on all of a bucket's visible files, before any is ruled out
 * by its values: a newer record that fails a condition still hides an older one
 * that passes it.
 */
#include <xxhash.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/sort.h"
#include "spec/binary_row.h"
#include "table/live_files.h"
#include "table/merge/key_range.h"
#include "table/read/prune.h"
#include "table/read/slices.h"
#include "table/read/table_format.h"

/*
 * A piece is at most this share of what is left for each process. Pieces so get smaller
 * towards the end, which lets the processes finish together. They start large because each
 * decodes its file's dictionaries again, and the pages at both of its ends.
 */
#define PIECE_SHARE 0.5
#define MIN_PIECE_SIZE (1 * MIB)

typedef struct Planner
{
	const BranchScan *scan;
	int branch;
	const IndexManifest *index;
	BucketTest *bucket_test;
	SplitList *splits;
} Planner;

typedef struct KeyedFile
{
	SplitFile member;
	Value min_key;
	Value max_key;
} KeyedFile;

static bool
is_visible(const BranchScan *scan, const DataFile *file)
{
	bool top_only = scan->rules.engine != ENGINE_NONE && scan->request.view == VIEW_READ_OPTIMIZED;

	return !read_rules_hide(&scan->rules, file->bucket, file->level) &&
		   (!top_only || file->level == scan->rules.top_level);
}

/*
 * A key stays in its bucket, a sliced row keeps its id and any other row stays in
 * its file, so a share holds still as others commit.  Servers of all versions and
 * byte orders must agree on this.
 */
static uint64_t
shard_hash(const ReadRules *rules, const Split *split)
{
	const DataFile *file = split->files[0].file;
	const char *identity = file->name;

	if (rules->engine != ENGINE_NONE)
		return XXH32(file->partition.data, file->partition.length, 0) + (uint64_t) file->bucket;
	if (rules->slices_columns && file->first_row_id != NOT_RECORDED)
	{
		int64_t first_row_id = file->first_row_id;

		for (int i = 1; i < split->nfiles; i++)
			first_row_id = LESSER(first_row_id, split->files[i].file->first_row_id);
		identity = string_format("%" PRId64, first_row_id);
	}
	return XXH32(identity, strlen(identity), 0);
}

static bool
is_in_shard(const BranchScan *scan, const Split *split)
{
	const ScanRequest *request = &scan->request;

	return request->nshards <= 1 ||
		   shard_hash(&scan->rules, split) % request->nshards == (uint64_t) request->shard;
}

static void
add_split(const Planner *planner, SplitKind kind, SplitFile *files, int nfiles, int nruns)
{
	Split split = {kind, planner->branch, files, nfiles, nruns, .piece = 0, .npieces = 1};
	const DataFile *first = files[0].file;

	check_interrupts();
	if (!is_in_shard(planner->scan, &split))
		return;
	if (bucket_test_allows(planner->bucket_test, first) && split_may_match(planner->scan, &split))
		*array_push(planner->splits->items, planner->splits->count) = split;
	else
	{
		planner->scan->request.counters->files_skipped += nfiles;
		planner->scan->request.counters->records_skipped += split_record_count(&split);
	}
}

static int
compare_by_sequence(const void *a, const void *b, void *arg)
{
	return THREE_WAY(((const SplitFile *) a)->file->min_sequence,
					 ((const SplitFile *) b)->file->min_sequence);
}

static void
plan_separate_files(const Planner *planner, SplitFile *files, int nfiles)
{
	for (int i = 0; i < nfiles; i++)
		add_split(planner, SPLIT_FILE, &files[i], 1, 1);
}

static int
compare_by_first_row(const void *a, const void *b, void *arg)
{
	return THREE_WAY(((const SplitFile *) a)->file->first_row_id,
					 ((const SplitFile *) b)->file->first_row_id);
}

static int
compare_newest_first(const void *a, const void *b, void *arg)
{
	return THREE_WAY(((const SplitFile *) b)->file->max_sequence,
					 ((const SplitFile *) a)->file->max_sequence);
}

static void
plan_slices(const Planner *planner, SplitFile *files, int nfiles)
{
	sort_stably(files, nfiles, sizeof(SplitFile), compare_by_first_row, NULL);
	for (int start = 0, end; start < nfiles; start = end)
	{
		/* A file from before row tracking has no ids, and so no other slice. */
		bool has_ids = files[start].file->first_row_id != NOT_RECORDED;
		int64_t limit = has_ids ? slice_end(files[start].file) : INT64_MIN;

		for (end = start + 1; end < nfiles && files[end].file->first_row_id < limit; end++)
			limit = GREATER(limit, slice_end(files[end].file));
		sort_stably(files + start, end - start, sizeof(SplitFile), compare_newest_first, NULL);
		add_split(planner, end - start == 1 ? SPLIT_FILE : SPLIT_SLICES, files + start, end - start,
				  1);
	}
}

static int
compare_by_keys(const void *a, const void *b, void *key_type)
{
	const KeyedFile *x = a;
	const KeyedFile *y = b;
	int order = value_compare(key_type, x->min_key, y->min_key);

	return order != 0 ? order : value_compare(key_type, x->max_key, y->max_key);
}

static int
compare_by_last_key(const void *a, const void *b, void *key_type)
{
	return value_compare(key_type, (*(const KeyedFile *const *) a)->max_key,
						 (*(const KeyedFile *const *) b)->max_key);
}

/*
 * Packs files whose keys overlap, and which are in key order, into as few runs as
 * can be.  Each continues a run that has ended before its first key, if there is one.
 */
static void
plan_section(const Planner *planner, const KeyedFile *files, int nfiles)
{
	const DataType *key_type = planner->scan->request.version->schema->key_type;
	SplitFile *members = mem_new_array(SplitFile, nfiles);
	const KeyedFile **by_last_key = mem_new_array(const KeyedFile *, nfiles);
	int *free_runs = mem_new_array(int, nfiles);
	int nfree = 0;
	int nended = 0;
	int nruns = 0;

	for (int i = 0; i < nfiles; i++)
		by_last_key[i] = &files[i];
	sort_stably(by_last_key, nfiles, sizeof(KeyedFile *), compare_by_last_key, (void *) key_type);
	for (int i = 0; i < nfiles; i++)
	{
		check_interrupts();
		while (nended < i &&
			   value_compare(key_type, by_last_key[nended]->max_key, files[i].min_key) < 0)
			free_runs[nfree++] = members[by_last_key[nended++] - files].run;
		members[i] = files[i].member;
		members[i].run = nfree > 0 ? free_runs[--nfree] : nruns++;
	}
	mem_free(free_runs);
	mem_free(by_last_key);
	add_split(planner, nfiles == 1 ? SPLIT_FILE : SPLIT_MERGE, members, nfiles, nruns);
}

static bool
needs_no_merge(const ReadRules *rules, const SplitFile *files, int nfiles)
{
	for (int i = 0; i < nfiles; i++)
	{
		const DataFile *file = files[i].file;

		if (file->level == 0 || file->retraction_count > 0 ||
			(!rules->levels_disjoint && file->level != files[0].file->level))
			return false;
	}
	return true;
}

static void
plan_keyed(const Planner *planner, const SplitFile *members, int nfiles)
{
	const DataType *key_type = planner->scan->request.version->schema->key_type;
	KeyedFile *files = mem_new_array(KeyedFile, nfiles);

	for (int i = 0; i < nfiles; i++)
	{
		const DataFile *file = members[i].file;

		check_interrupts();
		files[i] = (KeyedFile){members[i], binary_row_decode(file->min_key, key_type),
							   binary_row_decode(file->max_key, key_type)};

		/* It would seem to overlap nothing, and escape the merge. */
		require_intact(nfiles == 1 ||
						   value_compare(key_type, files[i].min_key, files[i].max_key) <= 0,
					   "data file \"%s\" is not sorted by its primary key", file->name);
	}
	sort_stably(files, nfiles, sizeof(KeyedFile), compare_by_keys, (void *) key_type);

	for (int start = 0, end; start < nfiles; start = end)
	{
		Value limit = files[start].max_key;

		for (end = start + 1;
			 end < nfiles && value_compare(key_type, files[end].min_key, limit) <= 0; end++)
		{
			if (value_compare(key_type, files[end].max_key, limit) > 0)
				limit = files[end].max_key;
		}
		plan_section(planner, files + start, end - start);
	}
	mem_free(files);
}

/* Returns whether the bucket has any visible file, matching or not. */
static bool
plan_bucket(const Planner *planner, const BucketFiles *bucket)
{
	const ReadRules *rules = &planner->scan->rules;
	SplitFile *files = mem_new_array(SplitFile, bucket->nfiles);
	int nfiles = 0;

	for (int i = 0; i < bucket->nfiles; i++)
	{
		const DataFile *file = bucket->files[i];

		check_interrupts();
		if (is_visible(planner->scan, file))
			files[nfiles++] = (SplitFile){
				file, version_deletions(planner->scan->request.version, planner->index, file), 0};
	}

	if (rules->slices_columns)
		plan_slices(planner, files, nfiles);
	else if (rules->engine == ENGINE_NONE)
	{
		sort_stably(files, nfiles, sizeof(SplitFile), compare_by_sequence, NULL);
		plan_separate_files(planner, files, nfiles);
	}
	else if (needs_no_merge(rules, files, nfiles))
		plan_separate_files(planner, files, nfiles);
	else
		plan_keyed(planner, files, nfiles);
	return nfiles > 0;
}

static SplitList
plan_branches(const TableScan *scan)
{
	HashMap *winners = hash_map_create(); /* for each partition, the branch that supplies it */
	SplitList splits = {0};

	for (int i = 0; i < scan->nbranches; i++)
	{
		const BranchScan *branch = &scan->branches[i];
		const ScanRequest *request = &branch->request;
		BucketList buckets =
			version_live_files(request->version, request->row_type, request->predicate);
		Planner planner = {branch, i, version_index_manifest(request->version),
						   bucket_test_create(branch), &splits};

		for (int j = 0; j < buckets.count; j++)
		{
			void **winner = hash_map_slot(winners, buckets.items[j]->partition);

			check_interrupts();
			if ((!*winner || *winner == branch) && plan_bucket(&planner, buckets.items[j]))
				*winner = (void *) branch;
		}
	}
	return splits;
}

SplitList
table_scan_plan(const TableScan *scan)
{
	const TableFormat *format = scan->branches[0].request.version->format;
	SplitList splits = {0};

	if (!format)
		return plan_branches(scan);
	format->plan(&scan->branches[0], &splits);
	return splits;
}

void
table_scan_plan_file(const BranchScan *scan, SplitFile *file, SplitList *splits)
{
	add_split(&(Planner){scan, 0, NULL, NULL, splits}, SPLIT_FILE, file, 1, 1);
}

void
table_scan_plan_bucket(const TableScan *scan, const BucketFiles *bucket, const IndexManifest *index,
					   SplitList *splits)
{
	plan_bucket(&(Planner){&scan->branches[0], 0, index, NULL, splits}, bucket);
}

static int
compare_largest_first(const void *a, const void *b, void *arg)
{
	return THREE_WAY(split_size(b), split_size(a));
}

SplitList
table_scan_divide(const TableScan *scan, SplitList splits, int nprocesses)
{
	SplitList pieces = {0};
	double left = 0;

	sort_stably(splits.items, splits.count, sizeof(Split), compare_largest_first, NULL);
	for (int i = 0; i < splits.count; i++)
		left += (double) split_size(&splits.items[i]);
	for (int i = 0; i < splits.count; i++)
	{
		Split piece = splits.items[i];
		const TableSchema *schema = scan->branches[piece.branch].request.version->schema;
		double size = (double) split_size(&piece);
		double piece_size = GREATER(left / nprocesses * PIECE_SHARE, (double) MIN_PIECE_SIZE);

		if (piece.kind == SPLIT_FILE || (piece.kind == SPLIT_MERGE && key_range_divisible(schema)))
			piece.npieces = GREATER((int) (size / piece_size + 0.5), 1);
		for (; piece.piece < piece.npieces; piece.piece++)
			*array_push(pieces.items, pieces.count) = piece;
		left -= size;
	}
	return pieces;
}
