/*
 * aggregate_scan.c
 *	  Running aggregation on column batches.
 *
 * A batch that the kernels decline is returned row by row instead, each row as
 * a group of one, with the server evaluating the arguments.  So are all batches
 * if the table's types have changed since the plan was made.  Results and
 * errors are then the server's own by construction.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"

#include "base/bounds.h"
#include "bridge/settings.h"
#include "fdw/exec/aggregate_scan.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/compile.h"
#include "table/read/prune.h"

/* More would only trade the processor's cache for fewer repeats of each group. */
#define MAX_GROUP_MEMORY (64 * MIB)

typedef struct AggregateScan
{
	BatchScan batches;
	List *outputs;
	List *periods; /* one for each key */
	AggregateFunction *functions;
	ExprState **row_expressions; /* for each output, a key or an argument; NULL for count(*) */

	bool prepared;
	bool input_ended;
	const CompiledAggregation *compiled; /* NULL if no batch can be aggregated */
	BatchAggregator *aggregator;
	int checked_groups; /* whose text keys are known to be valid */

	/* What is being returned: some rows of a declined batch, or else some groups. */
	int next_row;
	int nrows;
	int next_group;
	int ngroups;
} AggregateScan;

typedef struct SplitSubject
{
	const BranchScan *branch;
	const Split *split;
} SplitSubject;

/* Waits for the first row, because it evaluates the constants in the arguments, which can fail. */
static void
prepare_aggregator(AggregateScan *scan)
{
	if (scan->prepared)
		return;

	ConditionContext context = {scan->batches.binding, 0, scan->batches.econtext};
	Arena *caller = arena_switch(scan->batches.pass_arena);
	const CompiledAggregation *compiled =
		aggregation_compile(&context, scan->outputs, scan->periods);

	scan->compiled = compiled;
	scan->aggregator = compiled
						   ? batch_aggregator_create(compiled->keys, compiled->nkeys,
													 compiled->aggregates, compiled->naggregates)
						   : NULL;
	scan->prepared = true;
	arena_switch(caller);
}

static ColumnStats
exact_stats(void *arg, int column)
{
	const SplitSubject *subject = arg;

	return split_exact_stats(subject->branch, subject->split, column);
}

static bool
absorb_split(BatchScan *batches, const BranchScan *branch, const Split *split)
{
	AggregateScan *scan = (AggregateScan *) batches;
	SplitSubject subject = {branch, split};
	int64_t nrows = split_exact_count(branch, split);

	if (nrows == UNKNOWN_COUNT)
		return false;
	if (nrows > 0)
		prepare_aggregator(scan);

	/* Every piece comes to the same decision, and the first answers for all. */
	if (nrows > 0 && (!scan->aggregator ||
					  !batch_aggregator_absorb(scan->aggregator, split->piece == 0 ? nrows : 0,
											   exact_stats, &subject)))
		return false;
	batches->statistics.files.files_summarized += split->piece == 0;
	return true;
}

void
aggregate_begin(ForeignScanState *node)
{
	List *aggregation =
		list_nth(castNode(ForeignScan, node->ss.ps.plan)->fdw_private, PRIVATE_AGGREGATION);
	AggregateScan *scan = mem_new(AggregateScan);
	ListCell *cell;

	batch_scan_begin(&scan->batches, node, list_nth(aggregation, AGGREGATION_CLAUSES));
	scan->batches.absorb_split = enable_metadata_aggregates ? absorb_split : NULL;
	scan->outputs = list_nth(aggregation, AGGREGATION_OUTPUTS);
	scan->periods = list_nth(aggregation, AGGREGATION_PERIODS);
	scan->functions = mem_new_array(AggregateFunction, list_length(scan->outputs));
	scan->row_expressions = mem_new_array(ExprState *, list_length(scan->outputs));
	foreach (cell, scan->outputs)
	{
		int index = foreach_current_index(cell);
		Expr *expression = lfirst(cell);

		if (IsA(expression, Aggref))
		{
			aggregate_function_of((Aggref *) expression, &scan->functions[index]);
			expression = aggregate_argument((Aggref *) expression);
		}
		scan->row_expressions[index] = ExecInitExpr(expression, NULL);
	}
	node->fdw_state = scan;
}

void
aggregate_restart(ForeignScanState *node)
{
	AggregateScan *scan = node->fdw_state;

	scan->prepared = scan->input_ended = false;
	scan->aggregator = NULL;
	scan->next_row = scan->nrows = scan->next_group = scan->ngroups = scan->checked_groups = 0;
}

/* Raises the error for invalid text now, while it is known which file holds it. */
static void
check_new_keys(AggregateScan *scan)
{
	const Grouping *groups = batch_aggregator_groups(scan->aggregator);

	for (int i = 0; i < scan->compiled->nkeys; i++)
	{
		const GroupKey *key = &scan->compiled->keys[i];

		for (int group = scan->checked_groups;
			 type_is_string(key->type) && group < grouping_count(groups); group++)
		{
			Value text = grouping_key(groups, group, i);

			if (!text.is_null)
				binding_check_text(scan->batches.binding, scan->batches.reader->origin, key->column,
								   text.bytes);
		}
	}
	scan->checked_groups = grouping_count(groups);
}

/* Reads until there are rows or groups to return, or nothing is left. */
static void
consume_input(AggregateScan *scan)
{
	BatchScan *batches = &scan->batches;
	size_t memory_limit = Min(get_hash_memory_limit(), (size_t) MAX_GROUP_MEMORY);

	if (scan->ngroups > 0)
	{
		batch_aggregator_clear(scan->aggregator);
		scan->checked_groups = 0;
	}
	scan->next_row = scan->nrows = scan->next_group = scan->ngroups = 0;

	while (!scan->aggregator || !batch_aggregator_is_full(scan->aggregator, memory_limit))
	{
		scan->input_ended = !batch_scan_next(batches);
		if (scan->input_ended)
			break;
		prepare_aggregator(scan);
		if (!scan->aggregator || !batch_aggregator_consume(scan->aggregator, batches->reader))
		{
			binding_convert(batches->binding, batches->reader);
			scan->nrows = batches->reader->selection.count;
			return;
		}
		check_new_keys(scan);
	}
	scan->ngroups =
		scan->aggregator ? grouping_count(batch_aggregator_groups(scan->aggregator)) : 0;
}

static NullableDatum
output_of_row(const AggregateScan *scan, int output)
{
	NullableDatum input = {(Datum) 0, false};

	if (scan->row_expressions[output])
		input.value =
			ExecEvalExpr(scan->row_expressions[output], scan->batches.econtext, &input.isnull);
	return output < list_length(scan->periods) ? input
											   : state_of_input(&scan->functions[output], input);
}

static NullableDatum
output_of_group(const AggregateScan *scan, int output)
{
	const CompiledAggregation *compiled = scan->compiled;

	if (output < compiled->nkeys)
	{
		const GroupKey *key = &compiled->keys[output];
		Value value =
			grouping_key(batch_aggregator_groups(scan->aggregator), scan->next_group, output);

		return (NullableDatum){value.is_null ? (Datum) 0
											 : value_to_datum(key->type, value, INVALID_TEXT_ERROR),
							   value.is_null};
	}

	int index = output - compiled->nkeys;
	const LaneExpression *input = compiled->aggregates[index].input;
	AggregateResult result = batch_aggregator_result(scan->aggregator, scan->next_group, index);

	/* Which file holds the least or greatest string is no longer known, but its column is. */
	if (scan->functions[output].form == STATE_VALUE && type_is_string(input->type) &&
		result.count > 0)
		binding_check_text(scan->batches.binding, NULL, input->column, result.value.bytes);
	return state_of_result(&scan->functions[output], input ? input->type : NULL, result);
}

TupleTableSlot *
aggregate_iterate(ForeignScanState *node)
{
	AggregateScan *scan = node->fdw_state;
	BatchScan *batches = &scan->batches;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	while (scan->next_row == scan->nrows && scan->next_group == scan->ngroups)
	{
		IoCounters mark = io_counters;

		if (scan->input_ended)
			return slot;
		consume_input(scan);
		batch_scan_count_io(batches, mark);
	}

	bool is_row = scan->next_row < scan->nrows;

	if (is_row)
		binding_get_row(batches->binding, scan->next_row++, batches->slot->tts_values,
						batches->slot->tts_isnull);
	for (int i = 0; i < list_length(scan->outputs); i++)
	{
		NullableDatum output = is_row ? output_of_row(scan, i) : output_of_group(scan, i);

		slot->tts_values[i] = output.value;
		slot->tts_isnull[i] = output.isnull;
	}
	scan->next_group += !is_row;
	return ExecStoreVirtualTuple(slot);
}
