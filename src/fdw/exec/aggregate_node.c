/*
 * aggregate_node.c
 *	  The executor node of aggregation on batches.
 *
 * Each grouping set has an aggregator of its own, and all are fed from one pass
 * over the input. A partial node never spills: when its memory is full it returns
 * its groups and starts again, and the server's Finalize Aggregate merges them.
 *
 * The processes of a parallel-aware node instead exchange their rows by key, so
 * that each can finish the groups of the partitions that it takes.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "base/compat_explain.h"
#include "fdw/exec/aggregate_node.h"
#include "fdw/exec/aggregate_results.h"
#include "fdw/exec/operator.h"
#include "fdw/exec/reshape.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/key_form.h"

#define NODE_NAME OPERATOR_PREFIX "Aggregate"

typedef struct SetOfKeys
{
	const List *keys;
	int *place_of; /* for each of the node's shown columns, its place among the set's, or -1 */
	Aggregator *aggregator;
} SetOfKeys;

typedef struct AggregateReader
{
	BatchReader reader;
	const struct AggregateNode *node;
	Reshape *reshape;
	BatchReader *input;
	bool input_ended;
	Exchange *exchange; /* or NULL */

	int *shown; /* the input's column for each */
	KeyColumn *keys;
	AggregateSpec *specs; /* each different one once */
	int nspecs;
	AggregateCall **calls;
	int *spec_of_call;
	SetOfKeys *sets;
	int nsets;

	/* The groups that are being returned. */
	int set; /* -1 while the input is read */
	int next_group;
	int ngroups;
} AggregateReader;

typedef struct AggregateNode
{
	Operator operator;
	bool is_partial;
	int nkeys;
	int nshown;
	const List *groupings;
	const List *arguments;
	AggregateReader *reader;
} AggregateNode;

static void *
private_of(const AggregateNode *node, int slot)
{
	return list_nth(node->operator.plan->custom_private, slot);
}

static Node *
output_at(const AggregateNode *node, int column)
{
	return (Node *) list_nth_node(TargetEntry, node->operator.plan->custom_scan_tlist, column)
		->expr;
}

static void
begin_aggregate(Operator *operator)
{
	AggregateNode *node = (AggregateNode *) operator;

	node->is_partial = boolVal(private_of(node, AGGREGATE_IS_PARTIAL));
	node->nkeys = list_length(private_of(node, AGGREGATE_OPERATORS));
	node->groupings = private_of(node, AGGREGATE_GROUPINGS);
	node->arguments = private_of(node, AGGREGATE_ARGUMENTS);
	node->nshown = list_length(operator->plan->custom_scan_tlist) - list_length(node->groupings) -
				   list_length(node->arguments);
	batch_input_mark_aggregated(operator->inputs[0]);
}

static KeyColumn
add_key(const AggregateReader *self, const DataType *input_type, int column, Oid opno,
		Oid collation)
{
	const DataType *type = input_type->fields[column].type;
	Oid sql_type = operator_input_type(&self->node->operator, 0, column);
	KeyForm form = key_form(opno, collation, type, sql_type, type, sql_type);

	return (KeyColumn){reshape_add_column(self->reshape, column, form.left), form.type,
					   form.equality};
}

static void
add_shown_columns(AggregateReader *self, const DataType *input_type, Field *fields)
{
	const AggregateNode *node = self->node;

	self->shown = mem_new_array(int, node->nshown);
	self->keys = mem_new_array(KeyColumn, node->nkeys);
	for (int i = 0; i < node->nshown; i++)
	{
		fields[i].type = steady_type(input_type->fields[i].type);
		self->shown[i] = reshape_add_column(self->reshape, i, fields[i].type);
		if (i < node->nkeys)
			self->keys[i] =
				add_key(self, input_type, i, list_nth_oid(private_of(node, AGGREGATE_OPERATORS), i),
						exprCollation(output_at(node, i)));
	}
}

/* Calls such as sum(x) and avg(x) share their state. */
static int
add_spec(AggregateReader *self, AggregateSpec spec)
{
	for (int i = 0; i < self->nspecs && spec.accumulator.kind != ACCUMULATE_CUSTOM; i++)
	{
		const AggregateSpec *other = &self->specs[i];

		if (other->accumulator.kind == spec.accumulator.kind &&
			other->accumulator.column == spec.accumulator.column &&
			other->is_distinct == spec.is_distinct)
			return i;
	}
	*array_push(self->specs, self->nspecs) = spec;
	return self->nspecs - 1;
}

/*
 * Finalize Aggregate reads only one state for all the calls that share a transition function, as
 * avg and stddev of a float do. So the average must then return the variance's fuller state.
 */
static const Aggref *
call_with_fullest_state(const AggregateNode *node, const Aggref *aggref)
{
	ListCell *cell;

	foreach (cell, node->operator.plan->custom_scan_tlist)
	{
		const Aggref *other = (Aggref *) lfirst_node(TargetEntry, cell)->expr;

		if (node->is_partial && IsA(other, Aggref) && other->aggtransno == aggref->aggtransno &&
			aggregate_function_of(other) == FUNCTION_VARIANCE)
			return other;
	}
	return aggref;
}

static void
add_call(AggregateReader *self, const DataType *input_type, int index, const Aggref *aggref)
{
	int column = list_nth_int(self->node->arguments, index);
	KeyColumn input = {-1, NULL, NULL};

	if (aggref->aggdistinct)
		input =
			add_key(self, input_type, column,
					linitial_node(SortGroupClause, aggref->aggdistinct)->eqop, aggref->inputcollid);
	else if (column >= 0)
	{
		input.type = input_type->fields[column].type;
		input.column = reshape_add_column(self->reshape, column, input.type);
	}
	self->calls[index] = aggregate_call_create(call_with_fullest_state(self->node, aggref),
											   input.column, input.type);
	self->spec_of_call[index] =
		add_spec(self, (AggregateSpec){self->calls[index]->spec, aggref->aggdistinct != NIL,
									   input.equality});
}

static void
create_set(AggregateReader *self, SetOfKeys *set, Workspace *workspace)
{
	const AggregateNode *node = self->node;
	KeyColumn *keys = mem_new_array(KeyColumn, node->nkeys);
	int *shown = mem_new_array(int, node->nshown);
	Aggregation aggregation = {self->input->row_type, {keys, 0},	shown,	   0,
							   self->specs,			  self->nspecs, workspace, self->nsets};

	set->place_of = mem_new_array(int, node->nshown);
	for (int i = 0; i < node->nshown; i++)
	{
		bool is_key = list_member_int(set->keys, i);

		set->place_of[i] = is_key || i >= node->nkeys ? aggregation.nshown : -1;
		if (set->place_of[i] >= 0)
			shown[aggregation.nshown++] = self->shown[i];
		if (is_key)
			keys[aggregation.keys.count++] = self->keys[i];
	}
	set->aggregator = aggregator_create(&aggregation);
}

/* Reads until the input ends, or a partial node has no room for more groups. */
static void
consume_input(AggregateReader *self)
{
	while (!self->node->is_partial || !aggregator_is_full(self->sets[0].aggregator))
	{
		self->input_ended = !batch_next(self->input);
		if (self->input_ended)
			break;
		for (int i = 0; i < self->nsets; i++)
			aggregator_add(self->sets[i].aggregator, self->input);
	}
}

/* The first call sends the input. One partition at a time makes a smaller table than all would. */
static void
consume_partition(AggregateReader *self)
{
	if (self->set < 0)
		exchange_send(self->exchange, self->input, true, (KeyList){self->keys, self->node->nkeys});

	Arena *caller = arena_switch(arena_create("paimon exchanged rows"));
	BatchReader *rows = exchange_take_partition(self->exchange, self->input->row_type);

	Assert(self->nsets == 1);
	self->input_ended = !rows;
	while (rows && batch_next(rows))
		aggregator_add(self->sets[0].aggregator, rows);
	arena_delete(arena_switch(caller));
}

/* Moves on to the next groups that are in memory together; false if there are no more. */
static bool
next_groups(AggregateReader *self)
{
	if (self->set < 0 || !aggregator_next_pass(self->sets[self->set].aggregator))
	{
		if (self->input_ended)
			self->set++;
		else
		{
			(self->exchange ? consume_partition : consume_input)(self);
			self->set = 0;
		}
	}
	if (self->set == self->nsets)
		return false;
	self->next_group = 0;
	self->ngroups = aggregator_finish(self->sets[self->set].aggregator);
	return true;
}

static bool
advance_groups(BatchReader *reader)
{
	AggregateReader *self = (AggregateReader *) reader;

	while (self->next_group == self->ngroups)
	{
		if (!next_groups(self))
			return false;
	}
	reader->position = self->next_group;
	reader->nrows = Min(self->ngroups - self->next_group, BATCH_ROWS);
	self->next_group += reader->nrows;
	return true;
}

static const Vector *
grouping_column(const SetOfKeys *set, const List *keys)
{
	int absent = 0;
	const ListCell *cell;

	foreach (cell, keys)
		absent = absent << 1 | !list_member_int(set->keys, lfirst_int(cell));
	return vector_constant(type_scalar(TYPE_INT), value_of_integer(absent));
}

static const Vector *
group_column(BatchReader *reader, int column)
{
	const AggregateReader *self = (AggregateReader *) reader;
	const SetOfKeys *set = &self->sets[self->set];
	int grouping = column - self->node->nshown;
	int call = grouping - list_length(self->node->groupings);

	if (call >= 0)
		return aggregate_results(self->calls[call], set->aggregator, self->spec_of_call[call],
								 reader);
	if (grouping >= 0)
		return grouping_column(set, list_nth(self->node->groupings, grouping));
	if (set->place_of[column] < 0)
		return vector_of_nulls(reader->row_type->fields[column].type, reader->nrows);
	return column_store_slice(aggregator_shown(set->aggregator), set->place_of[column],
							  (int) reader->position, reader->nrows);
}

static bool
absorb_summary(void *aggregator, int64_t nrows, StatsSource stats, void *stats_arg)
{
	return aggregator_absorb(aggregator, nrows, stats, stats_arg);
}

static void
ask_for_summaries(const AggregateReader *self)
{
	int ncolumns = self->input->row_type->nfields;
	int *columns = mem_new_array(int, ncolumns);

	for (int i = 0; i < ncolumns; i++)
		columns[i] = reshape_source_column(self->reshape, i);
	batch_input_offer_summaries(
		self->node->operator.inputs[0],
		(SummaryTaker){absorb_summary, self->sets[0].aggregator, columns, ncolumns});
}

static BatchReader *
open_aggregate(Operator *operator)
{
	static const BatchReaderOps ops = {advance_groups, group_column};
	AggregateNode *node = (AggregateNode *) operator;
	AggregateReader *self = node->reader = mem_new(AggregateReader);
	BatchReader *input = batch_input_open(operator->inputs[0]);
	const List *sets = private_of(node, AGGREGATE_SETS);
	int ncolumns = list_length(operator->plan->custom_scan_tlist);
	int first_call = ncolumns - list_length(node->arguments);
	Field *fields = mem_new_array(Field, ncolumns);

	*self = (AggregateReader){
		.node = node,
		.reshape = reshape_begin(input),
		.exchange = operator->exchange,
		.calls = mem_new_array(AggregateCall *, ncolumns),
		.spec_of_call = mem_new_array(int, ncolumns),
		.sets = mem_new_array(SetOfKeys, list_length(sets)),
		.nsets = list_length(sets),
		.set = -1,
	};
	for (int i = 0; i < ncolumns; i++)
	{
		fields[i] = (Field){.id = NO_FIELD_ID, .name = "", .type = type_scalar(TYPE_INT)};
		if (i < first_call)
			continue;
		add_call(self, input->row_type, i - first_call, (Aggref *) output_at(node, i));
		fields[i].type = self->calls[i - first_call]->result_type;
	}
	add_shown_columns(self, input->row_type, fields);
	self->input = reshape_open(self->reshape);
	for (int i = 0; i < self->nsets; i++)
	{
		self->sets[i].keys = list_nth(sets, i);
		create_set(self, &self->sets[i], &operator->base.node.workspace);
	}
	if (self->nsets == 1 && !self->exchange)
		ask_for_summaries(self);
	batch_reader_init(&self->reader, &ops, type_row(fields, ncolumns));
	return &self->reader;
}

/* A filter on a key drops whole groups, and so may drop their rows. */
static void
add_filter(Operator *operator, int column, const KeyFilter *filter)
{
	const AggregateNode *node = (AggregateNode *) operator;
	const AggregateReader *self = node->reader;

	if (column >= node->nkeys || self->nsets > 1 ||
		reshape_source_column(self->reshape, self->shown[column]) != column)
		return;
	batch_input_add_filter(operator->inputs[0], column, filter);
	operator_enforce_filter(operator, column, filter);
}

static void
explain_aggregate(Operator *operator, List * context, ExplainState *explain)
{
	const AggregateNode *node = (AggregateNode *) operator;
	int nsets = list_length(private_of(node, AGGREGATE_SETS));
	List *keys = NIL;

	for (int i = 0; i < node->nkeys; i++)
		keys = lappend(keys, output_at(node, i));
	if (node->is_partial)
		ExplainPropertyText("Partial Mode", "Partial", explain);
	explain_expressions("Group Key", keys, context, explain);
	if (nsets > 1)
		ExplainPropertyInteger("Grouping Sets", NULL, nsets, explain);
}

static Node *
create_state(CustomScan *plan)
{
	static const OperatorKind kind = {
		.name = NODE_NAME,
		.size = sizeof(AggregateNode),
		.open = open_aggregate,
		.add_filter = add_filter,
		.begin = begin_aggregate,
		.explain = explain_aggregate,
	};

	return operator_create(&kind, plan);
}

const CustomScanMethods aggregate_node_methods = {NODE_NAME, create_state};
