/*
 * redistribution.c
 *	  Copying a partition's rows into another number of buckets.
 *
 * Each old bucket of a keyed table is merged, and its records are dealt out in key
 * order.  That gives a new bucket one sorted run from each old one, and those are
 * then compacted.  If the number of buckets is multiplied, there is only one run,
 * which is not written twice.
 */
#include "table/compact/redistribution.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/compact/compaction_steps.h"
#include "table/merge/merged_rows.h"
#include "table/write/data_file.h"
#include "table/write/rolling_writer.h"
#include "vector/selection.h"

/* Rows of any further bucket wait for another pass over the input. */
#define MAX_OPEN_BUCKETS 32
#define MAX_OPEN_COLUMNS 4096 /* each has an encoder */
#define WRITERS_MEMORY (96 * MIB)

#define NO_WRITER MAX_OPEN_BUCKETS

typedef struct NewBucket
{
	BucketFiles contents;
	int64_t pass; /* the last in which it had a writer */
	int writer;
} NewBucket;

typedef struct Dealer
{
	RollingTarget target;
	const DataType *row_type;
	const int *key_columns; /* of the bucket key */
	Arena *arena;

	NewBucket **buckets;
	int nbuckets;
	HashMap *by_number;

	int64_t pass;
	int64_t first_pass; /* over the current input */
	bool needs_another_pass;
	RollingWriter *writers[MAX_OPEN_BUCKETS];
	NewBucket *open[MAX_OPEN_BUCKETS];
	int nopen;
	int max_open;
} Dealer;

/* Which of the open writers takes the bucket's rows in this pass, if any does. */
static int
writer_of_bucket(Dealer *dealer, int number)
{
	Bytes key = bytes_of(&number, sizeof(number));
	NewBucket *bucket = hash_map_get(dealer->by_number, key);

	if (bucket && bucket->pass >= dealer->first_pass)
		return bucket->pass == dealer->pass ? bucket->writer : NO_WRITER;
	if (dealer->nopen == dealer->max_open)
	{
		dealer->needs_another_pass = true;
		return NO_WRITER;
	}

	Arena *caller = arena_switch(dealer->arena);

	if (!bucket)
	{
		bucket = mem_new(NewBucket);
		bucket->contents = (BucketFiles){.partition = dealer->target.partition, .bucket = number};
		*hash_map_slot(dealer->by_number, key) = bucket;
		*array_push(dealer->buckets, dealer->nbuckets) = bucket;
	}
	bucket->pass = dealer->pass;
	bucket->writer = dealer->nopen++;
	dealer->target.bucket = number;
	dealer->open[bucket->writer] = bucket;
	dealer->writers[bucket->writer] = rolling_writer_open(&dealer->target, dealer->row_type);
	arena_switch(caller);
	return bucket->writer;
}

static void
deal_batch(Dealer *dealer, BatchReader *reader)
{
	const WriteLayout *layout = dealer->target.layout;
	int nkey_columns = bucket_key_type(layout->bucket_function)->nfields;
	Arena *caller = arena_switch(reader->batch_arena);
	Selection all = reader->selection;
	uint8_t *writers = mem_alloc(reader->nrows);
	Value *key = mem_new_array(Value, nkey_columns);

	/* A column that is first asked for under one bucket's selection would lack the others. */
	for (int i = 0; i < dealer->row_type->nfields; i++)
		batch_column(reader, i);
	FOR_EACH_ROW(all, {
		for (int i = 0; i < nkey_columns; i++)
			key[i] = vector_get(reader->columns[dealer->key_columns[i]], row);
		writers[row] = (uint8_t) writer_of_bucket(
			dealer, bucket_of_key(layout->bucket_function, key, layout->total_buckets));
	});
	for (int i = 0; i < dealer->nopen; i++)
	{
		reader->selection = selection_marked(all, writers, (uint8_t) i);
		rolling_writer_append(dealer->writers[i], reader);
	}
	arena_switch(caller);
}

static void
deal_all(Dealer *dealer, BatchReader *reader)
{
	while (batch_next(reader))
		deal_batch(dealer, reader);
}

static void
deal_keyed_rows(Dealer *dealer, const WriteLayout *layout, const BucketFiles *bucket)
{
	const CompactionRules *rules = compaction_rules_of(layout);
	OrderedMerge *merge = ordered_merge_open(&(OrderedMergeRequest){
		.scan = &rules->scan->branches[0],
		.inputs = sections_of(rules, (DataFileList){bucket->files, bucket->nfiles}),
	});

	for (MergedKeys keys; (keys = ordered_merge_next(merge)).count > 0;)
		deal_all(dealer, merged_results_open(merge, keys, false));
}

/* Rows with one bucket key are all in one old bucket, and so keep their order. */
static void
deal_append_rows(Dealer *dealer, const WriteLayout *layout, BucketList buckets)
{
	const TableVersion *version = version_at(layout->version, layout->version->snapshot);
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version, .row_type = dealer->row_type, .counters = mem_new(ScanCounters)});
	SplitList splits = {0};

	for (int i = 0; i < buckets.count; i++)
		table_scan_plan_bucket(scan, buckets.items[i], version_index_manifest(version), &splits);
	deal_all(dealer, table_scan_open(scan, split_list_next, &splits));
}

/* The input is one bucket of a keyed table, or all those of an append table. */
static void
deal_input(Dealer *dealer, const WriteLayout *layout, BucketList input)
{
	dealer->first_pass = dealer->pass + 1;
	do
	{
		Arena *caller = arena_switch(arena_create("paimon redistribution pass"));

		dealer->pass++;
		dealer->needs_another_pass = false;
		dealer->nopen = 0;
		if (layout->is_keyed)
			deal_keyed_rows(dealer, layout, input.items[0]);
		else
			deal_append_rows(dealer, layout, input);
		arena_delete(arena_switch(caller));
		for (int i = 0; i < dealer->nopen; i++)
		{
			DataFileList files = rolling_writer_finish(dealer->writers[i]);
			BucketFiles *contents = &dealer->open[i]->contents;

			for (int j = 0; j < files.count; j++)
				*array_push(contents->files, contents->nfiles) = files.items[j];
		}
	} while (dealer->needs_another_pass);
}

static void
compact_new_bucket(const CompactionRules *rules, BucketFiles *bucket, Leftovers *leftovers)
{
	ChangeSet changes = compact_in_steps(rules, COMPACT_FULL, bucket, NULL, leftovers);

	remove_rewritten_files(rules->layout, &changes);
	*bucket = bucket_after_changes(bucket, &changes);
}

DataFileList
redistribute(const WriteLayout *layout, BucketList buckets, int new_count, Leftovers *leftovers)
{
	WriteLayout *rescaled = mem_copy(layout, sizeof(WriteLayout));
	int most_writers = GREATER(MAX_OPEN_COLUMNS / layout->file_type->nfields, 2);
	int max_open = LESSER(LESSER(new_count, most_writers), MAX_OPEN_BUCKETS);
	Dealer dealer = {
		.target = {.layout = rescaled,
				   .partition = buckets.items[0]->partition,
				   .source = FILE_FROM_COMPACTION,
				   .memory = WRITERS_MEMORY / max_open,
				   .leftovers = leftovers},
		.row_type = record_type_of(layout),
		.arena = arena_current(),
		.max_open = max_open,
		.by_number = hash_map_create(),
	};
	DataFileList files = {0};

	/* The rows do not change, so there is nothing to look up or to tell streaming readers. */
	rescaled->total_buckets = new_count;
	rescaled->changelog_producer = PRODUCER_NONE;
	rescaled->needs_lookup = rescaled->has_deletion_vectors = false;
	dealer.key_columns = type_positions(bucket_key_type(layout->bucket_function), dealer.row_type);
	if (!layout->is_keyed)
		deal_input(&dealer, layout, buckets);
	for (int i = 0; layout->is_keyed && i < buckets.count; i++)
		deal_input(&dealer, layout, (BucketList){&buckets.items[i], 1});

	const CompactionRules *rules = layout->is_keyed ? compaction_rules_of(rescaled) : NULL;

	for (int i = 0; i < dealer.nbuckets; i++)
	{
		BucketFiles *bucket = &dealer.buckets[i]->contents;

		if (rules)
			compact_new_bucket(rules, bucket, leftovers);
		data_file_list_add_all(&files, (DataFileList){bucket->files, bucket->nfiles});
	}
	return files;
}
