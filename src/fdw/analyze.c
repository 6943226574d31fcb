/*
 * analyze.c
 *	  ANALYZE of a foreign table.
 *
 * Sampling has two stages, as for a heap: some of the splits, then some of their
 * rows.  Only the chosen rows of a batch are decoded.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "utils/rel.h"
#include "utils/sampling.h"

#include "bridge/binding.h"
#include "bridge/partition_bounds.h"
#include "bridge/pin_scope.h"
#include "fdw/analyze.h"
#include "fdw/translate/conditions.h"

/* Splits are sampled only beyond this many, since the rows of one tend to be alike. */
#define SAMPLED_SPLITS 300

typedef struct Sample
{
	HeapTuple *rows;
	int capacity;
	int count;
	double seen;
	double to_skip;
	ReservoirStateData reservoir;
} Sample;

static TableScan *
open_table(Relation relation, const Bitmapset *attnums, const PartitionBounds *bounds,
		   Binding **binding)
{
	const Source *source =
		source_open(source_name_of(RelationGetRelid(relation)), relation->rd_rel->relowner,
					statement_pins(NULL, false), NULL);

	*binding = binding_create(source, relation, attnums);

	List *residual;
	const Predicate *predicate = conditions_translate(&(ConditionContext){.binding = *binding},
													  bounds ? bounds->clauses : NIL, &residual);
	ScanRequest request = binding_request(*binding, predicate, mem_new(ScanCounters));

	return table_scan_create(&request);
}

static double
record_count(SplitList splits)
{
	double count = 0;

	for (int i = 0; i < splits.count; i++)
		count += split_record_count(&splits.items[i]);
	return count;
}

static SplitList
choose_splits(SplitList splits)
{
	SplitList chosen = {0};
	BlockSamplerData sampler;

	BlockSampler_Init(&sampler, splits.count, SAMPLED_SPLITS,
					  pg_prng_uint32(&pg_global_prng_state));
	while (BlockSampler_HasMore(&sampler))
		*array_push(chosen.items, chosen.count) = splits.items[BlockSampler_Next(&sampler)];
	return chosen;
}

/* Narrows the reader's selection to the rows that enter the reservoir. */
static void
choose_rows(Sample *sample, BatchReader *reader, uint16_t *rows)
{
	int count = 0;

	for (int i = 0; i < reader->selection.count; i++)
	{
		if (sample->seen >= sample->capacity && sample->to_skip < 0)
			sample->to_skip =
				reservoir_get_next_S(&sample->reservoir, sample->seen, sample->capacity);
		if (sample->seen < sample->capacity || sample->to_skip-- <= 0)
			rows[count++] = (uint16_t) selection_row(reader->selection, i);
		sample->seen++;
	}
	reader->selection = (Selection){rows, count};
}

static void
keep_row(Sample *sample, HeapTuple row)
{
	if (sample->count < sample->capacity)
	{
		sample->rows[sample->count++] = row;
		return;
	}

	int victim = (int) (sample->capacity * sampler_random_fract(&sample->reservoir.randstate));

	heap_freetuple(sample->rows[victim]);
	sample->rows[victim] = row;
}

static int
acquire_sample(Relation relation, int elevel, HeapTuple *rows, int capacity, double *total_rows,
			   double *dead_rows)
{
	TupleDesc desc = RelationGetDescr(relation);
	Arena *scratch = arena_create("paimon analyze");
	Arena *caller = arena_switch(scratch);
	Sample sample = {.rows = rows, .capacity = capacity, .to_skip = -1};
	Datum *values = mem_new_array(Datum, desc->natts);
	bool *nulls = memset(mem_new_array(bool, desc->natts), true, desc->natts);
	uint16_t chosen_rows[BATCH_ROWS];
	Binding *binding;
	const PartitionBounds *bounds = partition_bounds_of(relation);
	TableScan *scan = open_table(relation, relation_attributes(relation), bounds, &binding);
	SplitList all = table_scan_plan(scan);
	SplitList chosen = choose_splits(all);
	double scale = record_count(all) / Max(record_count(chosen), 1.0);
	BatchReader *reader =
		partition_bounds_apply(bounds, binding, table_scan_open(scan, split_list_next, &chosen));

	arena_switch(caller);
	reservoir_init_selection_state(&sample.reservoir, capacity);
	while (batch_next(reader))
	{
		choose_rows(&sample, reader, chosen_rows);
		if (reader->selection.count > 0)
			binding_convert(binding, reader);
		for (int i = 0; i < reader->selection.count; i++)
		{
			binding_get_row(binding, i, values, nulls);
			keep_row(&sample, heap_form_tuple(desc, values, nulls));
		}
	}
	arena_delete(scratch);

	*total_rows = rint(sample.seen * Max(scale, 1.0));
	*dead_rows = 0;
	ereport(elevel,
			errmsg("\"%s\": scanned %.0f rows; %d rows in sample, %.0f estimated total rows",
				   RelationGetRelationName(relation), sample.seen, sample.count, *total_rows));
	return sample.count;
}

bool
fdw_analyze_table(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages)
{
	if (source_name_of(RelationGetRelid(relation)).listing)
		return false;

	Arena *scratch = arena_create("paimon analyze");
	Arena *caller = arena_switch(scratch);
	Binding *binding;
	const PartitionBounds *bounds = partition_bounds_of(relation);
	SplitList splits =
		table_scan_plan(open_table(relation, bounds ? bounds->attnums : NULL, bounds, &binding));
	double bytes = 0;

	for (int i = 0; i < splits.count; i++)
		bytes += (double) split_size(&splits.items[i]);
	arena_switch(caller);
	arena_delete(scratch);

	*pages = (BlockNumber) Min(floor(bytes / BLCKSZ) + 1, MaxBlockNumber);
	*acquire = acquire_sample;
	return true;
}
