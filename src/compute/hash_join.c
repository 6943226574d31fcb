/*
 * hash_join.c
 *	  Hash joins on batches.
 *
 * While each probe row has one match at most, a batch of the result keeps the
 * probe batch's row numbers. Its columns then pass through without a copy, and
 * are decoded only for the rows that the consumer still wants.
 *
 * If the build side outgrows its memory, both sides are partitioned on disk, and
 * each pair of partitions is joined by a join of its own.
 */
#include "compute/hash_join.h"

#include "compute/row_loops.h"

/* Rows that share a key cannot be divided, so beyond this depth memory is exceeded instead. */
#define MAX_SPILL_DEPTH 4

/* Each pair may get a copy of its build row's strings, so long ones come in shorter batches. */
#define MAX_BATCH_BYTES ((size_t) (16 * MIB))
#define MIN_BATCH_PAIRS 16

typedef enum JoinPhase
{
	PHASE_BUILD,
	PHASE_NEXT_PROBE,
	PHASE_PAIRS,	  /* of the current probe batch */
	PHASE_PROBE_ROWS, /* its rows that are returned alone */
	PHASE_BUILD_ROWS, /* likewise, once the probe side has ended */
	PHASE_PARTITIONS,
	PHASE_DONE,
} JoinPhase;

typedef struct HashJoin HashJoin;

/* The candidate pairs, as the condition reads them. */
typedef struct PairReader
{
	BatchReader reader;
	HashJoin *join;
} PairReader;

struct HashJoin
{
	BatchReader reader;
	JoinRequest request;
	Arena *arena;
	int depth;
	JoinPhase phase;
	PairReader pairs;

	JoinTable *table;
	uint8_t *build_matched; /* NULL unless build rows are returned alone */
	int next_build_row;
	FilteredColumn *filters;
	int nfilters;

	/* The current probe batch. */
	Selection probe_rows; /* all that are still needed */
	uint16_t *candidates; /* those that have a key in the table */
	uint32_t *next_match; /* for each, the next build row to pair it with */
	int ncandidates;
	int next_candidate;
	uint8_t *probe_matched; /* by row; NULL unless probe rows are returned alone */

	/* The current batch of the result. A side whose array is NULL is missing. */
	const uint32_t *probe_row_of;
	const uint32_t *build_row_of;
	bool is_aligned; /* with the probe batch, and so without probe_row_of */

	Partitions *build_partitions;
	Partitions *probe_partitions;
	int next_partition;
	Arena *partition_arena;
	BatchReader *partition_join;
};

static HashJoin *create_join(const JoinRequest *request, int depth);

static bool
outputs(const HashJoin *join, int rows)
{
	return (join->request.output & rows) != 0;
}

/* Whether it is enough to know that a probe row's key occurs. */
static bool
needs_only_keys(const HashJoin *join)
{
	return !outputs(join, OUTPUT_PAIRS | OUTPUT_BUILD_ROWS) && !join->request.condition;
}

static const Vector *
probe_column(HashJoin *join, const BatchReader *reader, int column)
{
	BatchReader *probe = join->request.probe.reader;

	/* A column is made once, so it must cover the rows of all batches that this one leads to. */
	bool is_last_use =
		join->is_aligned && reader == &join->reader && join->phase == PHASE_NEXT_PROBE;

	probe->selection = is_last_use ? reader->selection : join->probe_rows;

	const Vector *vector = batch_column(probe, column);

	return join->is_aligned
			   ? vector
			   : vector_take(vector, join->probe_row_of, reader->nrows, reader->selection);
}

const Vector *
hash_join_missing_column(const BatchReader *join, int column)
{
	const DataType *type = join->row_type->fields[column].type;

	return vector_of_nulls(type_is_varying(type) ? type_decimal(MAX_DECIMAL_PRECISION, type->scale)
												 : type,
						   join->nrows);
}

static const Vector *
joined_column(HashJoin *join, const BatchReader *reader, int column)
{
	int nprobe = join->request.probe.reader->row_type->nfields;

	if (column < nprobe && (join->is_aligned || join->probe_row_of))
		return probe_column(join, reader, column);
	if (column >= nprobe && join->build_row_of)
		return column_store_take(join->table->rows, column - nprobe, join->build_row_of,
								 reader->nrows, reader->selection);
	return hash_join_missing_column(reader, column);
}

static const Vector *
result_column(BatchReader *reader, int column)
{
	HashJoin *join = (HashJoin *) reader;

	return join->partition_join ? batch_source_column(reader, join->partition_join, column)
								: joined_column(join, reader, column);
}

static const Vector *
pair_column(BatchReader *reader, int column)
{
	return joined_column(((PairReader *) reader)->join, reader, column);
}

static bool
advance_pairs(BatchReader *reader)
{
	const BatchReader *result = &((PairReader *) reader)->join->reader;

	reader->nrows = result->nrows;
	reader->selection = result->selection;
	return true;
}

static void
create_filters(HashJoin *join)
{
	const JoinRequest *request = &join->request;

	for (int key = 0; key < request->build.keys.count; key++)
	{
		const KeyFilter *filter =
			key_filter_create(join->table->rows->columns[request->build.keys.items[key].column]);

		if (!filter)
			continue;
		*array_push(join->filters, join->nfilters) =
			(FilteredColumn){.filter = filter, .column = request->probe.keys.items[key].column};
		if (request->offer_filter)
			request->offer_filter(request->arg, key, filter);
	}
}

static JoinPhase
spill(HashJoin *join)
{
	const JoinRequest *request = &join->request;

	join->build_partitions =
		join_table_spill(join->table, request->build.reader, request->workspace, join->depth);
	join->table = NULL;
	join->probe_partitions = partitions_create(request->workspace, request->probe.reader->row_type,
											   request->probe.keys, join->depth, 1);
	partitions_add_all(join->probe_partitions, request->probe.reader);
	partitions_finish(join->probe_partitions);
	join->partition_arena = arena_create("paimon join partition");
	return PHASE_PARTITIONS;
}

static JoinPhase
build(HashJoin *join)
{
	const JoinRequest *request = &join->request;

	join->table = request->table;
	if (!join->table)
	{
		join->table = join_table_create(request->build.reader->row_type, request->build.keys,
										needs_only_keys(join)					? KEEP_ONE_PER_KEY
										: outputs(join, OUTPUT_UNMATCHED_BUILD) ? KEEP_ALL
																				: KEEP_MATCHABLE);
		if (!join_table_fill(join->table, request->build.reader,
							 join->depth < MAX_SPILL_DEPTH ? request->workspace : NULL))
			return spill(join);
		arena_set_parent(join->table->arena, request->table_arena);
	}
	if (outputs(join, OUTPUT_BUILD_ROWS))
		join->build_matched = mem_alloc_zero(join->table->rows->count);
	if (outputs(join, OUTPUT_UNMATCHED_PROBE))
		return PHASE_NEXT_PROBE;
	if (join->table->rows->count == 0)
		return PHASE_DONE;
	create_filters(join);
	return PHASE_NEXT_PROBE;
}

static void
find_candidates(HashJoin *join)
{
	BatchReader *probe = join->request.probe.reader;
	KeyList keys = join->request.probe.keys;

	for (int i = 0; i < join->nfilters; i++)
		key_filter_apply(&join->filters[i], probe);
	for (int i = 0; i < keys.count && probe->selection.count > 0; i++)
		batch_column(probe, keys.items[i].column);

	Selection rows = probe->selection.count > 0
						 ? keys_not_null(keys, probe->columns, probe->selection)
						 : probe->selection;
	uint16_t *restrict candidates = scratch_array(uint16_t, rows.count);
	uint32_t *restrict found = scratch_array(uint32_t, rows.count);
	int count = 0;

	if (rows.count > 0)
		join_table_find(join->table, keys, probe->columns, rows, found);
	for (int i = 0; i < rows.count; i++)
	{
		candidates[count] = (uint16_t) selection_row(rows, i);
		found[count] = found[i];
		count += found[i] != NO_KEY;
	}
	join->candidates = candidates;
	join->next_match = found;
	join->ncandidates = count;
	join->next_candidate = 0;
	join->probe_rows = outputs(join, OUTPUT_UNMATCHED_PROBE) || count == probe->selection.count
						   ? probe->selection
						   : (Selection){candidates, count};
}

static JoinPhase
next_probe_batch(HashJoin *join)
{
	BatchReader *probe = join->request.probe.reader;

	if (!batch_next(probe))
		return join->build_matched ? PHASE_BUILD_ROWS : PHASE_DONE;

	Arena *caller = arena_switch(probe->batch_arena);

	find_candidates(join);
	join->probe_matched = outputs(join, OUTPUT_MATCHED_PROBE | OUTPUT_UNMATCHED_PROBE)
							  ? mem_alloc_zero(probe->nrows)
							  : NULL;
	arena_switch(caller);
	return PHASE_PAIRS;
}

/* For keys that are unique in the table: all of the probe batch's pairs at once. */
static void
pair_aligned(HashJoin *join)
{
	BatchReader *reader = &join->reader;
	int nrows = join->request.probe.reader->nrows;
	bool is_every_row = join->ncandidates == nrows;
	uint32_t *build_rows = is_every_row ? join->next_match : scratch_array(uint32_t, nrows);

	for (int i = 0; !is_every_row && i < join->ncandidates; i++)
		build_rows[join->candidates[i]] = join->next_match[i];
	join->build_row_of = build_rows;
	join->next_candidate = join->ncandidates;
	reader->nrows = nrows;
	reader->selection = (Selection){is_every_row ? NULL : join->candidates, join->ncandidates};
}

/* Whether a candidate's further matches can make no difference. */
static inline bool
is_settled(const HashJoin *join, int probe_row, uint32_t build_row)
{
	if (outputs(join, OUTPUT_PAIRS))
		return false;

	/* Without a condition, all the rows of a key are marked together. */
	return join->build_matched ? !join->request.condition && join->build_matched[build_row]
							   : join->probe_matched[probe_row];
}

static int
pairs_per_batch(const HashJoin *join)
{
	size_t fitting = MAX_BATCH_BYTES / GREATER(join->table->rows->longest_string, 1);

	return (int) LESSER(GREATER(fitting, MIN_BATCH_PAIRS), BATCH_ROWS);
}

static void
pair_along_chains(HashJoin *join, int limit)
{
	uint32_t *restrict probe_rows = scratch_array(uint32_t, BATCH_ROWS);
	uint32_t *restrict build_rows = scratch_array(uint32_t, BATCH_ROWS);
	int candidate = join->next_candidate;
	int count = 0;

	while (candidate < join->ncandidates && count < limit)
	{
		uint32_t match = join->next_match[candidate];

		if (is_settled(join, join->candidates[candidate], match))
			match = NO_KEY;
		for (; match != NO_KEY && count < limit; match = join_table_next(join->table, match))
		{
			probe_rows[count] = join->candidates[candidate];
			build_rows[count++] = match;
		}
		join->next_match[candidate] = match;
		candidate += match == NO_KEY;
	}
	join->next_candidate = candidate;
	join->probe_row_of = probe_rows;
	join->build_row_of = build_rows;
	join->reader.nrows = GREATER(count, 1);
	join->reader.selection = (Selection){NULL, count};
}

static void
mark_matches(HashJoin *join)
{
	Selection pairs = join->reader.selection;

	for (int i = 0; join->build_matched && i < pairs.count; i++)
		join->build_matched[join->build_row_of[selection_row(pairs, i)]] = true;
	for (int i = 0; join->probe_matched && i < pairs.count; i++)
	{
		int pair = selection_row(pairs, i);

		join->probe_matched[join->is_aligned ? (uint32_t) pair : join->probe_row_of[pair]] = true;
	}
}

static JoinPhase
next_pairs(HashJoin *join)
{
	BatchReader *reader = &join->reader;
	int limit = pairs_per_batch(join);

	join->is_aligned = !join->table->previous_of_row && limit == BATCH_ROWS;
	if (join->is_aligned)
		pair_aligned(join);
	else
		pair_along_chains(join, limit);
	if (join->request.condition && reader->selection.count > 0)
	{
		batch_next(&join->pairs.reader);
		expression_filter(join->request.condition, &join->pairs.reader);
		reader->selection = join->pairs.reader.selection;
	}
	mark_matches(join);
	if (!outputs(join, OUTPUT_PAIRS))
		reader->selection.count = 0;
	if (join->next_candidate < join->ncandidates)
		return PHASE_PAIRS;
	return join->probe_matched ? PHASE_PROBE_ROWS : PHASE_NEXT_PROBE;
}

static JoinPhase
next_probe_rows(HashJoin *join)
{
	join->is_aligned = true;
	join->reader.nrows = join->request.probe.reader->nrows;
	join->reader.selection = selection_marked(join->probe_rows, join->probe_matched,
											  outputs(join, OUTPUT_MATCHED_PROBE));
	return PHASE_NEXT_PROBE;
}

static JoinPhase
next_build_rows(HashJoin *join)
{
	int first = join->next_build_row;
	int count = LESSER(join->table->rows->count - first, BATCH_ROWS);
	uint32_t *rows = scratch_array(uint32_t, count);

	if (count == 0)
		return PHASE_DONE;
	for (int i = 0; i < count; i++)
		rows[i] = first + i;
	join->build_row_of = rows;
	join->next_build_row += count;
	join->reader.nrows = count;
	join->reader.selection = selection_marked((Selection){NULL, count}, join->build_matched + first,
											  outputs(join, OUTPUT_MATCHED_BUILD));
	return PHASE_BUILD_ROWS;
}

static JoinPhase
next_from_partitions(HashJoin *join)
{
	if (join->partition_join && batch_follow(&join->reader, join->partition_join))
		return PHASE_PARTITIONS;
	join->partition_join = NULL;
	arena_reset(join->partition_arena);
	if (join->next_partition == PARTITION_COUNT)
		return PHASE_DONE;

	int partition = join->next_partition++;

	if (partition_size(join->probe_partitions, partition) == 0 &&
		!outputs(join, OUTPUT_UNMATCHED_BUILD))
		return PHASE_PARTITIONS;

	Arena *caller = arena_switch(join->partition_arena);
	JoinRequest request = join->request;

	request.build.reader = partition_open(join->build_partitions, partition);
	request.probe.reader = partition_open(join->probe_partitions, partition);
	request.table_arena = join->partition_arena;
	request.offer_filter = NULL;

	/* A partition that got every row has just one key, most likely. */
	bool is_indivisible = partition_is_only(join->build_partitions, partition);

	join->partition_join =
		&create_join(&request, is_indivisible ? MAX_SPILL_DEPTH : join->depth + 1)->reader;
	arena_switch(caller);
	return PHASE_PARTITIONS;
}

/* Takes one step. Some steps give no rows, and batch_next() then asks again. */
static bool
advance_join(BatchReader *reader)
{
	HashJoin *join = (HashJoin *) reader;

	reader->nrows = 1;
	reader->selection.count = 0;
	join->probe_row_of = join->build_row_of = NULL;
	join->is_aligned = false;
	if (join->phase == PHASE_BUILD)
	{
		Arena *caller = arena_switch(join->arena);

		join->phase = build(join);
		arena_switch(caller);
	}
	if (join->phase == PHASE_NEXT_PROBE)
		join->phase = next_probe_batch(join);

	if (join->phase == PHASE_PAIRS)
		join->phase = next_pairs(join);
	else if (join->phase == PHASE_PROBE_ROWS)
		join->phase = next_probe_rows(join);
	else if (join->phase == PHASE_BUILD_ROWS)
		join->phase = next_build_rows(join);
	else if (join->phase == PHASE_PARTITIONS)
		join->phase = next_from_partitions(join);
	return join->phase != PHASE_DONE;
}

static HashJoin *
create_join(const JoinRequest *request, int depth)
{
	static const BatchReaderOps result_ops = {advance_join, result_column};
	static const BatchReaderOps pair_ops = {advance_pairs, pair_column};
	HashJoin *join = mem_new(HashJoin);

	batch_reader_init(&join->reader, &result_ops, request->row_type);
	if (request->condition)
		batch_reader_init(&join->pairs.reader, &pair_ops, request->row_type);
	join->pairs.join = join;
	join->request = *request;
	join->arena = arena_current();
	join->depth = depth;
	return join;
}

BatchReader *
hash_join_open(const JoinRequest *request)
{
	return &create_join(request, 0)->reader;
}

bool
hash_join_is_at_build_rows(const BatchReader *reader)
{
	const HashJoin *join = (const HashJoin *) reader;

	if (join->partition_join)
		return hash_join_is_at_build_rows(join->partition_join);
	return !join->is_aligned && !join->probe_row_of;
}

JoinTable *
hash_join_table(const BatchReader *join)
{
	return ((const HashJoin *) join)->table;
}
