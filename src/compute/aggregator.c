/*
 * aggregator.c
 *	  GROUP BY on batches: groups, and the accumulators of each.
 */
#include "compute/aggregator.h"

#include "compute/row_loops.h"

typedef struct Aggregate
{
	Accumulator accumulator;

	/*
	 * For each group: of a distinct aggregate, the inputs taken; of another, the
	 * NULLs met, so that most need no count of their own. NULL while all are 0.
	 */
	int64_t *counts;

	Grouper *seen; /* of a distinct aggregate: pairs of a value and a group */
} Aggregate;

struct Aggregator
{
	Aggregation aggregation;
	int share;
	Grouper *grouper; /* NULL without keys */
	const DataType *shown_type;

	/* These last for a pass. */
	Arena *arena;
	Arena *distinct_arena;
	int ngroups;
	int capacity;
	int64_t *row_counts;
	ColumnStore *shown;
	Aggregate *aggregates;
};

/* The key that is this column of the input, if its table keeps a copy of each string; or -1. */
static int
find_string_key(const Aggregation *aggregation, int column)
{
	for (int i = 0; i < aggregation->keys.count; i++)
	{
		const KeyColumn *key = &aggregation->keys.items[i];

		if (key->column == column && key->type->storage == STORAGE_BYTES && !key->equality)
			return i;
	}
	return -1;
}

static Grouper *
create_distinct_grouper(const Aggregator *aggregator, const AggregateSpec *spec)
{
	int count = aggregator->grouper ? 2 : 1;
	Field *fields = mem_new_array(Field, 2);
	KeyColumn *keys = mem_new_array(KeyColumn, 2);

	fields[0].type = spec->accumulator.type;
	fields[1].type = type_scalar(TYPE_INT);
	keys[0] = (KeyColumn){0, fields[0].type, spec->equality};
	keys[1] = (KeyColumn){1, fields[1].type, NULL};
	return grouper_create(type_row(fields, count), (KeyList){keys, count},
						  aggregator->aggregation.workspace, aggregator->share);
}

static void
set_group_count(Aggregator *aggregator, int ngroups)
{
	int old = aggregator->capacity;
	int capacity = GREATER(ngroups, old + old / 2);

	aggregator->ngroups = ngroups;
	if (ngroups <= old)
		return;
	aggregator->capacity = capacity;
	aggregator->row_counts = mem_resize(aggregator->row_counts, capacity * sizeof(int64_t));
	memset(aggregator->row_counts + old, 0, (capacity - old) * sizeof(int64_t));
	for (int i = 0; i < aggregator->aggregation.naggregates; i++)
	{
		Aggregate *aggregate = &aggregator->aggregates[i];

		accumulator_grow(&aggregate->accumulator, capacity);
		if (!aggregate->counts)
			continue;
		aggregate->counts = mem_resize(aggregate->counts, capacity * sizeof(int64_t));
		memset(aggregate->counts + old, 0, (capacity - old) * sizeof(int64_t));
	}
}

static void
start_pass(Aggregator *aggregator)
{
	const Aggregation *aggregation = &aggregator->aggregation;
	Arena *caller = arena_switch(aggregator->arena);

	aggregator->capacity = 0;
	aggregator->row_counts = mem_alloc(0);
	aggregator->shown = column_store_create(aggregator->shown_type);
	for (int i = 0; i < aggregation->nshown; i++)
		aggregator->shown->borrows_strings[i] =
			find_string_key(aggregation, aggregation->shown[i]) >= 0;
	aggregator->aggregates = mem_new_array(Aggregate, aggregation->naggregates);
	for (int i = 0; i < aggregation->naggregates; i++)
		accumulator_init(&aggregator->aggregates[i].accumulator,
						 aggregation->aggregates[i].accumulator);
	set_group_count(aggregator, aggregator->grouper ? 0 : 1);

	arena_reset(aggregator->distinct_arena);
	arena_switch(aggregator->distinct_arena);
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		if (aggregation->aggregates[i].is_distinct)
			aggregator->aggregates[i].seen =
				create_distinct_grouper(aggregator, &aggregation->aggregates[i]);
	}
	arena_switch(caller);
}

Aggregator *
aggregator_create(const Aggregation *aggregation)
{
	Aggregator *aggregator = mem_new(Aggregator);
	Field *shown = mem_new_array(Field, aggregation->nshown);
	int ntables = aggregation->keys.count > 0;

	for (int i = 0; i < aggregation->nshown; i++)
		shown[i] = aggregation->row_type->fields[aggregation->shown[i]];
	for (int i = 0; i < aggregation->naggregates; i++)
		ntables += aggregation->aggregates[i].is_distinct;
	aggregator->aggregation = *aggregation;
	aggregator->share = aggregation->share * ntables;
	aggregator->shown_type = type_row(shown, aggregation->nshown);
	if (aggregation->keys.count > 0)
		aggregator->grouper = grouper_create(aggregation->row_type, aggregation->keys,
											 aggregation->workspace, aggregator->share);
	aggregator->arena =
		aggregator->grouper ? aggregator->grouper->pass_arena : arena_create("paimon groups");
	aggregator->distinct_arena = arena_create("paimon distinct values");
	start_pass(aggregator);
	return aggregator;
}

static int64_t *
counts_of(const Aggregator *aggregator, Aggregate *aggregate)
{
	if (!aggregate->counts)
	{
		Arena *caller = arena_switch(aggregator->arena);

		aggregate->counts = mem_new_array(int64_t, aggregator->capacity);
		arena_switch(caller);
	}
	return aggregate->counts;
}

static GroupedRows
assign_groups(Aggregator *aggregator, const Vector *const *vectors, Selection rows,
			  bool may_put_off)
{
	const Aggregation *aggregation = &aggregator->aggregation;

	if (!aggregator->grouper)
		return (GroupedRows){rows, NULL, {NULL, 0}};

	GroupedRows grouped = may_put_off ? grouper_assign(aggregator->grouper, vectors, rows)
									  : grouper_insert(aggregator->grouper, vectors, rows);

	if (grouped.first_rows.count == 0)
		return grouped;

	const Vector **shown = mem_new_array(const Vector *, aggregation->nshown);

	for (int i = 0; i < aggregation->nshown; i++)
	{
		int key = find_string_key(aggregation, aggregation->shown[i]);

		shown[i] = vectors[aggregation->shown[i]];
		if (key >= 0)
			shown[i] = key_table_kept_strings(aggregator->grouper->table, key, shown[i]);
	}
	column_store_append(aggregator->shown, shown, grouped.first_rows);
	set_group_count(aggregator, aggregator->shown->count);
	return grouped;
}

/* Also counts the NULLs of each group, unless the array is NULL. */
static GroupedRows
drop_nulls(const Vector *input, GroupedRows grouped, int64_t *null_counts)
{
	uint16_t *rows = scratch_array(uint16_t, grouped.rows.count);
	uint32_t *groups = grouped.groups ? scratch_array(uint32_t, grouped.rows.count) : NULL;
	int count = 0;

	for (int i = 0; i < grouped.rows.count; i++)
	{
		int row = selection_row(grouped.rows, i);

		rows[count] = (uint16_t) row;
		if (groups)
			groups[count] = grouped.groups[i];
		if (groups && null_counts)
			null_counts[grouped.groups[i]] += input->nulls[row];
		count += !input->nulls[row];
	}
	if (!groups && null_counts)
		null_counts[0] += grouped.rows.count - count;
	return (GroupedRows){{rows, count}, groups, {NULL, 0}};
}

/* The vectors are the values and, if there are keys, their groups. */
static void
add_distinct_pairs(Aggregator *aggregator, Aggregate *aggregate, const Vector *const *pairs,
				   Selection rows)
{
	Selection fresh = grouper_assign(aggregate->seen, pairs, rows).first_rows;
	uint32_t *groups = mem_new_array(uint32_t, fresh.count);
	int64_t *counts = counts_of(aggregator, aggregate);

	for (int i = 0; i < fresh.count; i++)
	{
		if (aggregator->grouper)
			groups[i] = VECTOR_AT(uint32_t, pairs[1], selection_row(fresh, i));
		counts[groups[i]]++;
	}
	accumulator_add(&aggregate->accumulator, pairs[0], fresh, groups);
}

static void
add_distinct(Aggregator *aggregator, Aggregate *aggregate, const Vector *input, GroupedRows grouped)
{
	Vector groups = {.values = grouped.groups};

	if (grouped.groups)
		groups.type = aggregate->seen->row_type->fields[1].type;
	if (grouped.groups && grouped.rows.rows)
	{
		groups.values = scratch_array(uint32_t, BATCH_ROWS);
		for (int i = 0; i < grouped.rows.count; i++)
			((uint32_t *) groups.values)[grouped.rows.rows[i]] = grouped.groups[i];
	}
	add_distinct_pairs(aggregator, aggregate, (const Vector *[]){input, &groups}, grouped.rows);
}

static void
accumulate(Aggregator *aggregator, Aggregate *aggregate, const Vector *input, GroupedRows grouped)
{
	if (input->nulls)
		grouped =
			drop_nulls(input, grouped, aggregate->seen ? NULL : counts_of(aggregator, aggregate));
	if (grouped.rows.count == 0)
		return;
	if (aggregate->seen)
		add_distinct(aggregator, aggregate, input, grouped);
	else
		accumulator_add(&aggregate->accumulator, input, grouped.rows, grouped.groups);
}

void
aggregator_add(Aggregator *aggregator, BatchReader *reader)
{
	const Vector *const *vectors = batch_all_columns(reader);
	Arena *caller = arena_switch(reader->batch_arena);
	GroupedRows grouped = assign_groups(aggregator, vectors, reader->selection, true);
	int64_t *restrict row_counts = aggregator->row_counts;

	if (!grouped.groups)
		row_counts[0] += grouped.rows.count;
	for (int i = 0; grouped.groups && i < grouped.rows.count; i++)
		row_counts[grouped.groups[i]]++;
	for (int i = 0; i < aggregator->aggregation.naggregates; i++)
	{
		Aggregate *aggregate = &aggregator->aggregates[i];

		if (aggregate->accumulator.spec.column >= 0)
			accumulate(aggregator, aggregate, vectors[aggregate->accumulator.spec.column], grouped);
	}
	arena_switch(caller);
}

static bool
is_all_null(ColumnStats stats)
{
	return stats.null_count != UNKNOWN_COUNT && stats.null_count == stats.row_count;
}

static bool
stats_suffice(const AggregateSpec *spec, StatsSource source, void *arg)
{
	AccumulatorKind kind = spec->accumulator.kind;

	if (spec->accumulator.column < 0)
		return true;
	if (spec->is_distinct ||
		(kind != ACCUMULATE_COUNT && kind != ACCUMULATE_MIN && kind != ACCUMULATE_MAX))
		return false;

	ColumnStats stats = source(arg, spec->accumulator.column);

	return stats.null_count != UNKNOWN_COUNT && (kind == ACCUMULATE_COUNT || is_all_null(stats) ||
												 (!stats.min.is_null && !stats.max.is_null));
}

/* False unless the column has one value in all of the rows. */
static bool
find_constant(const Aggregation *aggregation, int column, ColumnStats stats, const Vector **vectors)
{
	const DataType *type = aggregation->row_type->fields[column].type;

	if (!is_all_null(stats) && (stats.null_count != 0 || stats.min.is_null || stats.max.is_null ||
								value_compare(type, stats.min, stats.max) != 0))
		return false;
	vectors[column] = vector_of_one(type, is_all_null(stats) ? NULL_VALUE : stats.min);
	return true;
}

static void
absorb_stats(Aggregator *aggregator, Aggregate *aggregate, uint32_t group, ColumnStats stats)
{
	const AccumulatorSpec *spec = &aggregate->accumulator.spec;

	counts_of(aggregator, aggregate)[group] += stats.null_count;
	if (spec->kind != ACCUMULATE_COUNT && !is_all_null(stats))
		accumulator_add(
			&aggregate->accumulator,
			vector_of_one(spec->type, spec->kind == ACCUMULATE_MIN ? stats.min : stats.max),
			(Selection){NULL, 1}, &group);
}

bool
aggregator_absorb(Aggregator *aggregator, int64_t nrows, StatsSource stats, void *arg)
{
	const Aggregation *aggregation = &aggregator->aggregation;
	const Vector **vectors = mem_new_array(const Vector *, aggregation->row_type->nfields);
	bool possible = true;

	for (int i = 0; possible && i < aggregation->keys.count + aggregation->nshown; i++)
	{
		int column = i < aggregation->nshown
						 ? aggregation->shown[i]
						 : aggregation->keys.items[i - aggregation->nshown].column;

		possible = find_constant(aggregation, column, stats(arg, column), vectors);
	}
	for (int i = 0; possible && i < aggregation->naggregates; i++)
		possible = stats_suffice(&aggregation->aggregates[i], stats, arg);
	if (!possible || nrows == 0)
		return possible;

	/* A summary cannot be put off as rows can. */
	if (aggregator->grouper && aggregator->grouper->overflow)
		return false;

	GroupedRows grouped = assign_groups(aggregator, vectors, (Selection){NULL, 1}, false);
	uint32_t group = grouped.groups ? grouped.groups[0] : 0;

	aggregator->row_counts[group] += nrows;
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		int column = aggregation->aggregates[i].accumulator.column;

		if (column >= 0)
			absorb_stats(aggregator, &aggregator->aggregates[i], group, stats(arg, column));
	}
	return true;
}

bool
aggregator_is_full(const Aggregator *aggregator)
{
	return aggregator->grouper &&
		   (aggregator->grouper->overflow || grouper_is_full(aggregator->grouper));
}

int
aggregator_finish(Aggregator *aggregator)
{
	for (int i = 0; i < aggregator->aggregation.naggregates; i++)
	{
		Aggregate *aggregate = &aggregator->aggregates[i];

		for (BatchReader *pairs; aggregate->seen && (pairs = grouper_next_pass(aggregate->seen));)
		{
			while (batch_next(pairs))
			{
				Arena *caller = arena_switch(pairs->batch_arena);

				add_distinct_pairs(aggregator, aggregate, batch_all_columns(pairs),
								   pairs->selection);
				arena_switch(caller);
			}
		}
	}
	return aggregator->ngroups;
}

bool
aggregator_next_pass(Aggregator *aggregator)
{
	if (!aggregator->grouper)
		return false;

	BatchReader *rows = grouper_next_pass(aggregator->grouper);

	start_pass(aggregator);
	while (rows && batch_next(rows))
		aggregator_add(aggregator, rows);
	return rows != NULL;
}

const ColumnStore *
aggregator_shown(const Aggregator *aggregator)
{
	return aggregator->shown;
}

const Accumulator *
aggregator_accumulator(const Aggregator *aggregator, int aggregate)
{
	return &aggregator->aggregates[aggregate].accumulator;
}

int64_t
aggregator_count(const Aggregator *aggregator, int index, int group)
{
	const Aggregate *aggregate = &aggregator->aggregates[index];
	int64_t count = aggregate->counts ? aggregate->counts[group] : 0;

	return aggregate->seen ? count : aggregator->row_counts[group] - count;
}
