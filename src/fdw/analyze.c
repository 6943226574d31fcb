/*
 * analyze.c
 *	  ANALYZE of a foreign table.
 *
 * Sampling has two stages, as for a heap: some of the splits, then some of their
 * rows.  Only the chosen rows of a batch are decoded.
 *
 * A heap's sample holds only pointers to its wide values, which are TOASTed, and
 * most statistics just count such values.  Ours has nothing to point to.  So once
 * the sample is large, a few wide values of each column stand in for the rest.
 */
#include "postgres.h"

#include <math.h>

#include "access/detoast.h"
#include "access/htup_details.h"
#include "utils/datum.h"
#include "utils/rel.h"
#include "utils/sampling.h"

#include "base/bounds.h"
#include "bridge/binding.h"
#include "bridge/partition_bounds.h"
#include "bridge/pin_scope.h"
#include "fdw/analyze.h"
#include "fdw/translate/conditions.h"

/* Splits are sampled only beyond this many, since the rows of one tend to be alike. */
#define SAMPLED_SPLITS 300

#define WIDE_VALUE_BYTES 1024 /* the server's WIDTH_THRESHOLD */
#define LARGE_SAMPLE_BYTES ((size_t) (32 * MIB))
#define STAND_IN_BYTES ((size_t) (8 * MIB))

typedef struct Sample
{
	size_t bytes;	  /* of the rows */
	List **stand_ins; /* for each attribute: TOAST pointers to wide values in memory */
	size_t stand_in_bytes;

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
		source_open(source_name_to_read(RelationGetRelid(relation)), relation->rd_rel->relowner,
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

static Datum
stand_in_for(Sample *sample, int attribute, Datum value)
{
	List **known = &sample->stand_ins[attribute];

	if (*known != NIL && sample->stand_in_bytes >= STAND_IN_BYTES)
		return PointerGetDatum(list_nth(
			*known,
			(int) (list_length(*known) * sampler_random_fract(&sample->reservoir.randstate))));

	varatt_indirect target = {(struct varlena *) DatumGetPointer(datumCopy(value, false, -1))};
	char *pointer = palloc0(INDIRECT_POINTER_SIZE);

	SET_VARTAG_EXTERNAL(pointer, VARTAG_INDIRECT);
	memcpy(VARDATA_EXTERNAL(pointer), &target, sizeof(target));
	sample->stand_in_bytes += VARSIZE_ANY(target.pointer);
	*known = lappend(*known, pointer);
	return PointerGetDatum(pointer);
}

static HeapTuple
form_row(Sample *sample, TupleDesc desc, Datum *values, bool *nulls)
{
	for (int i = 0; sample->bytes >= LARGE_SAMPLE_BYTES && i < desc->natts; i++)
	{
		if (!nulls[i] && TupleDescAttr(desc, i)->attlen == -1 &&
			VARSIZE_ANY(DatumGetPointer(values[i])) > WIDE_VALUE_BYTES)
			values[i] = stand_in_for(sample, i, values[i]);
	}
	return heap_form_tuple(desc, values, nulls);
}

static void
keep_row(Sample *sample, HeapTuple row)
{
	sample->bytes += row->t_len;
	if (sample->count < sample->capacity)
	{
		sample->rows[sample->count++] = row;
		return;
	}

	int victim = (int) (sample->capacity * sampler_random_fract(&sample->reservoir.randstate));

	sample->bytes -= sample->rows[victim]->t_len;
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
	sample.stand_ins = mem_new_array(List *, desc->natts);
	reservoir_init_selection_state(&sample.reservoir, capacity);
	while (batch_next(reader))
	{
		choose_rows(&sample, reader, chosen_rows);
		if (reader->selection.count > 0)
			binding_convert(binding, reader);
		for (int i = 0; i < reader->selection.count; i++)
		{
			binding_get_row(binding, i, values, nulls);
			keep_row(&sample, form_row(&sample, desc, values, nulls));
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
	if (source_name_to_read(RelationGetRelid(relation)).listing)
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
