/*
 * aggregator.c
 *	  Counts, sums, minimums and maximums of groups of rows.
 */
#include "compute/aggregator.h"

#include <math.h>

#include "base/bounds.h"

/* So many integers within this bound cannot overflow a sum. */
#define MAX_SUMMED_ROWS (INT64_C(1) << 26)
#define MAX_SUMMED_INTEGER 0x1p100

/* Beyond these, a floating sum, or the squares that the server's avg keeps, may overflow. */
#define MAX_SUMMED_DOUBLE 1e100
#define MAX_SUMMED_FLOAT 1e25

/* What the groups of one batch may take in any case, so that a low limit does not thrash. */
#define FEW_GROUPS_MEMORY ((size_t) (16 * MIB))

/* One aggregate's state, in an array by group. */
typedef struct Accumulator
{
	Aggregate aggregate;
	int64_t *null_counts;
	Int128 *sums;
	double *real_sums;
	Value *extremes;
} Accumulator;

struct BatchAggregator
{
	const GroupKey *keys;
	int nkeys;
	Accumulator *accumulators;
	int naccumulators;
	int *accumulator_of; /* for each aggregate */
	uint64_t batch_number;

	Arena *group_arena; /* holds the rest, and the accumulators' arrays */
	Grouping *grouping;
	int capacity;
	int64_t *row_counts;
	int64_t summed_rows;
};

static int
find_accumulator(BatchAggregator *aggregator, Aggregate aggregate)
{
	for (int i = 0; i < aggregator->naccumulators; i++)
	{
		const Aggregate *other = &aggregator->accumulators[i].aggregate;

		if (other->kind == aggregate.kind && other->input == aggregate.input &&
			other->rounds_to_float == aggregate.rounds_to_float)
			return i;
	}
	array_push(aggregator->accumulators, aggregator->naccumulators)->aggregate = aggregate;
	return aggregator->naccumulators - 1;
}

BatchAggregator *
batch_aggregator_create(const GroupKey *keys, int nkeys, const Aggregate *aggregates,
						int naggregates)
{
	BatchAggregator *aggregator = mem_new(BatchAggregator);

	aggregator->keys = keys;
	aggregator->nkeys = nkeys;
	aggregator->accumulator_of = mem_new_array(int, naggregates);
	for (int i = 0; i < naggregates; i++)
		aggregator->accumulator_of[i] = find_accumulator(aggregator, aggregates[i]);
	aggregator->group_arena = arena_create("paimon groups");
	arena_set_bounded(aggregator->group_arena);
	batch_aggregator_clear(aggregator);
	return aggregator;
}

void
batch_aggregator_clear(BatchAggregator *aggregator)
{
	arena_reset(aggregator->group_arena);

	Arena *caller = arena_switch(aggregator->group_arena);

	aggregator->grouping = grouping_create(aggregator->keys, aggregator->nkeys);
	aggregator->capacity = 0;
	aggregator->row_counts = NULL;
	aggregator->summed_rows = 0;
	for (int i = 0; i < aggregator->naccumulators; i++)
		aggregator->accumulators[i] =
			(Accumulator){.aggregate = aggregator->accumulators[i].aggregate};
	arena_switch(caller);
}

#define GROW(array, from, to, initial) \
	do \
	{ \
		(array) = mem_resize((array), (to) * sizeof(*(array))); \
		for (int group = (from); group < (to); group++) \
			(array)[group] = (initial); \
	} while (0)

static void
make_room_for_groups(BatchAggregator *aggregator)
{
	int old = aggregator->capacity;
	int capacity = GREATER(grouping_count(aggregator->grouping), old * 2);

	if (grouping_count(aggregator->grouping) <= old)
		return;

	Arena *caller = arena_switch(aggregator->group_arena);

	GROW(aggregator->row_counts, old, capacity, 0);
	for (int i = 0; i < aggregator->naccumulators; i++)
	{
		Accumulator *accumulator = &aggregator->accumulators[i];
		const Aggregate *aggregate = &accumulator->aggregate;

		GROW(accumulator->null_counts, old, capacity, 0);

		/* Only -0 leaves every number, itself included, as it is. */
		if (aggregate->kind == AGGREGATE_SUM && type_is_floating(aggregate->input->type))
			GROW(accumulator->real_sums, old, capacity, -0.0);
		else if (aggregate->kind == AGGREGATE_SUM)
			GROW(accumulator->sums, old, capacity, 0);
		else if (aggregate->kind != AGGREGATE_COUNT)
			GROW(accumulator->extremes, old, capacity, NULL_VALUE);
	}
	aggregator->capacity = capacity;
	arena_switch(caller);
}

static bool
can_sum(const Aggregate *aggregate, int count)
{
	const Lanes *lanes = &aggregate->input->lanes;
	const double *reals = lanes->values;
	double limit = aggregate->rounds_to_float ? MAX_SUMMED_FLOAT : MAX_SUMMED_DOUBLE;
	bool too_large = false;

	if (lanes->kind != LANES_REAL)
		return lanes->bound < MAX_SUMMED_INTEGER;
	for (int i = 0; i < count; i++)
		too_large |= fabs(reals[i]) > limit && !isinf(reals[i]);
	return !too_large;
}

/* Here and below, NULL groups means that all rows are in group 0. */
static void
sum_integers(Int128 *restrict sums, const Lanes *lanes, const uint32_t *groups, int count)
{
	const int64_t *narrow = lanes->values;

	if (lanes->nulls || lanes->kind == LANES_WIDE)
	{
		for (int i = 0; i < count; i++)
			sums[groups ? groups[i] : 0] +=
				lanes->nulls && lanes->nulls[i] ? 0 : lanes_integer(lanes, i);
	}
	else if (groups)
	{
		for (int i = 0; i < count; i++)
			sums[groups[i]] += narrow[i];
	}
	else
	{
		Int128 sum = 0;

		for (int i = 0; i < count; i++)
			sum += narrow[i];
		sums[0] += sum;
	}
}

static void
sum_reals(Accumulator *accumulator, const Lanes *lanes, const uint32_t *groups, int count)
{
	double *restrict sums = accumulator->real_sums;
	const double *reals = lanes->values;
	bool rounds = accumulator->aggregate.rounds_to_float;

	for (int i = 0; i < count; i++)
	{
		double *sum = &sums[groups ? groups[i] : 0];

		if (!lanes->nulls || !lanes->nulls[i])
			*sum = rounds ? (float) (*sum + reals[i]) : *sum + reals[i];
	}
}

static inline void
offer_extreme(BatchAggregator *aggregator, Accumulator *accumulator, uint32_t group, Value value)
{
	const DataType *type = accumulator->aggregate.input->type;
	Value *best = &accumulator->extremes[group];

	/* On a tie the newer value wins, as in the server; only the two zeros could tell. */
	if (!best->is_null)
	{
		int order = type->storage <= STORAGE_INT128 ? THREE_WAY(value.integer, best->integer)
													: predicate_compare(type, value, *best);

		if (order == 0 ? !type_is_floating(type)
					   : (order < 0) != (accumulator->aggregate.kind == AGGREGATE_MIN))
			return;
	}
	if (type->storage == STORAGE_BYTES)
	{
		Arena *caller = arena_switch(aggregator->group_arena);

		value = value_copy(type, value);
		mem_free(best->is_null ? NULL : (void *) best->bytes.data);
		arena_switch(caller);
	}
	*best = value;
}

static void
find_extremes(BatchAggregator *aggregator, Accumulator *accumulator, const Lanes *lanes,
			  const uint32_t *groups, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (lanes->nulls && lanes->nulls[i])
			continue;
		offer_extreme(aggregator, accumulator, groups ? groups[i] : 0,
					  lanes->kind == LANES_REAL ? value_of_real(((const double *) lanes->values)[i])
					  : lanes->kind == LANES_BYTES
						  ? value_of_bytes(((const Bytes *) lanes->values)[i])
						  : value_of_integer(lanes_integer(lanes, i)));
	}
}

static void
accumulate(BatchAggregator *aggregator, Accumulator *accumulator, const uint32_t *groups, int count)
{
	const Lanes *lanes = &accumulator->aggregate.input->lanes;

	for (int i = 0; lanes->nulls && i < count; i++)
		accumulator->null_counts[groups ? groups[i] : 0] += lanes->nulls[i];
	if (accumulator->sums)
		sum_integers(accumulator->sums, lanes, groups, count);
	else if (accumulator->real_sums)
		sum_reals(accumulator, lanes, groups, count);
	else if (accumulator->extremes)
		find_extremes(aggregator, accumulator, lanes, groups, count);
}

static bool
evaluate_inputs(BatchAggregator *aggregator, BatchReader *reader)
{
	aggregator->batch_number++;
	for (int i = 0; i < aggregator->naccumulators; i++)
	{
		const Aggregate *aggregate = &aggregator->accumulators[i].aggregate;

		if (!aggregate->input)
			continue;
		if (!lanes_evaluate(aggregate->input, reader, aggregator->batch_number))
			return false;
		if (aggregate->kind == AGGREGATE_SUM && !can_sum(aggregate, reader->selection.count))
			return false;
	}
	return true;
}

static void
add_rows(BatchAggregator *aggregator, BatchReader *reader)
{
	int count = reader->selection.count;
	uint32_t *groups = aggregator->nkeys > 0 ? mem_alloc(count * sizeof(uint32_t)) : NULL;

	if (groups)
		grouping_assign(aggregator->grouping, reader, groups);
	else
		grouping_find(aggregator->grouping, NULL);
	make_room_for_groups(aggregator);

	int64_t *restrict row_counts = aggregator->row_counts;

	aggregator->summed_rows += count;
	row_counts[0] += groups ? 0 : count;
	for (int i = 0; groups && i < count; i++)
		row_counts[groups[i]]++;
	for (int i = 0; i < aggregator->naccumulators; i++)
	{
		if (aggregator->accumulators[i].aggregate.input)
			accumulate(aggregator, &aggregator->accumulators[i], groups, count);
	}
}

bool
batch_aggregator_consume(BatchAggregator *aggregator, BatchReader *reader)
{
	Arena *caller = arena_switch(reader->batch_arena);
	bool evaluated = evaluate_inputs(aggregator, reader);

	if (evaluated)
		add_rows(aggregator, reader);
	arena_switch(caller);
	return evaluated;
}

static bool
is_all_null(ColumnStats stats)
{
	return stats.null_count != UNKNOWN_COUNT && stats.null_count == stats.row_count;
}

static bool
stats_suffice(const Aggregate *aggregate, StatsSource source, void *arg)
{
	if (!aggregate->input)
		return true;
	if (aggregate->kind == AGGREGATE_SUM || aggregate->input->operation != OPERATION_COLUMN)
		return false;

	ColumnStats stats = source(arg, aggregate->input->column);

	return stats.null_count != UNKNOWN_COUNT &&
		   (aggregate->kind == AGGREGATE_COUNT || is_all_null(stats) ||
			(!stats.min.is_null && !stats.max.is_null));
}

/* False unless all of the rows have the same keys. */
static bool
find_common_keys(const BatchAggregator *aggregator, StatsSource source, void *arg, Value *keys)
{
	for (int i = 0; i < aggregator->nkeys; i++)
	{
		ColumnStats stats = source(arg, aggregator->keys[i].column);

		keys[i] = is_all_null(stats) ? NULL_VALUE : stats.min;
		if (!is_all_null(stats) &&
			(stats.null_count != 0 || stats.min.is_null ||
			 value_compare(aggregator->keys[i].type, stats.min, stats.max) != 0))
			return false;
	}
	return true;
}

bool
batch_aggregator_absorb(BatchAggregator *aggregator, int64_t nrows, StatsSource stats, void *arg)
{
	Value *keys = mem_new_array(Value, aggregator->nkeys);
	bool possible = find_common_keys(aggregator, stats, arg, keys);

	for (int i = 0; possible && i < aggregator->naccumulators; i++)
		possible = stats_suffice(&aggregator->accumulators[i].aggregate, stats, arg);
	if (possible && nrows > 0)
	{
		uint32_t group = grouping_find(aggregator->grouping, keys);

		make_room_for_groups(aggregator);
		aggregator->row_counts[group] += nrows;
		for (int i = 0; i < aggregator->naccumulators; i++)
		{
			Accumulator *accumulator = &aggregator->accumulators[i];
			const Aggregate *aggregate = &accumulator->aggregate;
			ColumnStats input =
				aggregate->input ? stats(arg, aggregate->input->column) : (ColumnStats){0};

			accumulator->null_counts[group] += input.null_count;
			if (accumulator->extremes && !is_all_null(input))
				offer_extreme(aggregator, accumulator, group,
							  aggregate->kind == AGGREGATE_MIN ? input.min : input.max);
		}
	}
	mem_free(keys);
	return possible;
}

bool
batch_aggregator_is_full(const BatchAggregator *aggregator, size_t memory_limit)
{
	if (aggregator->capacity <= BATCH_ROWS)
		memory_limit = GREATER(memory_limit, FEW_GROUPS_MEMORY);
	return aggregator->summed_rows > MAX_SUMMED_ROWS - BATCH_ROWS ||
		   arena_size(aggregator->group_arena) > memory_limit;
}

const Grouping *
batch_aggregator_groups(const BatchAggregator *aggregator)
{
	return aggregator->grouping;
}

AggregateResult
batch_aggregator_result(const BatchAggregator *aggregator, int group, int aggregate)
{
	const Accumulator *accumulator =
		&aggregator->accumulators[aggregator->accumulator_of[aggregate]];
	AggregateResult result = {aggregator->row_counts[group] - accumulator->null_counts[group],
							  NULL_VALUE};

	if (accumulator->extremes)
		result.value = accumulator->extremes[group];
	else if (accumulator->sums && result.count > 0)
		result.value = value_of_integer(accumulator->sums[group]);
	else if (accumulator->real_sums && result.count > 0)
		result.value = value_of_real(accumulator->real_sums[group]);
	return result;
}
