/*
 * batch_input.c
 *	  A child plan's output as batches, with a column for each entry of its target list.
 */
#include "postgres.h"

#include "executor/execPartition.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "bridge/convert/datum_vector.h"
#include "compute/row_loops.h"
#include "fdw/exec/batch_input.h"
#include "fdw/exec/concatenation.h"
#include "fdw/exec/scan_tuples.h"
#include "fdw/exec/text_check.h"
#include "fdw/exec/tuple_batches.h"
#include "fdw/translate/conditions.h"

/* A plan's rows, with its qual and target list applied. */
typedef struct NodeReader
{
	BatchReader reader;
	const BatchInput *input;
	BatchReader *source;
	ExprState *gate; /* a Result's one-time filter, until it has been tested */
	List *conditions;
	Expression **columns;
	TextCheck *text_checks;
} NodeReader;

/* At most one of node, below and members is set. With none, the plan's tuples are gathered. */
struct BatchInput
{
	PlanState *plan;
	bool was_opened;

	BatchNode *node;
	ScanTuples *qual_tuples; /* NULL unless only the server can test the node's qual */
	BatchInput *below;		 /* the child of a plan that only filters and projects */
	NodeReader *node_reader; /* for either of those, in an open pass */

	List *members;				  /* a BatchInput for each child of an Append */
	const DataType *member_types; /* in an open pass: those of the whole */
	BatchReader **member_readers;
};

/* The server can test a subplan ahead of the row's turn too, given a tuple. */
static bool
is_testable_early(Node *qual)
{
	ListCell *cell;

	if (contain_volatile_functions(qual))
		return false;
	foreach (cell, pull_var_clause(qual, 0))
	{
		if (lfirst_node(Var, cell)->varattno <= 0)
			return false;
	}
	return true;
}

/* An Append that chooses among its children as it runs must be left to do so. */
static bool
is_plain_append(const PlanState *plan)
{
	const AppendState *append = IsA(plan, AppendState) ? (const AppendState *) plan : NULL;

	return append && !plan->plan->parallel_aware && append->as_nasyncplans == 0 &&
		   append->as_nplans > 0 &&
		   !(append->as_prune_state && append->as_prune_state->do_exec_prune);
}

static PlanState *
projected_child(PlanState *plan)
{
	if (IsA(plan, SubqueryScanState))
		return ((SubqueryScanState *) plan)->subplan;
	return IsA(plan, ResultState) ? outerPlanState(plan) : NULL;
}

static bool
has_batches(const BatchInput *input)
{
	ListCell *cell;

	foreach (cell, input->members)
	{
		if (has_batches(lfirst(cell)))
			return true;
	}
	return input->node || input->below;
}

BatchInput *
batch_input_create(PlanState *plan)
{
	BatchInput *input = mem_new(BatchInput);
	BatchNode *node = batch_node_of(plan);
	Node *qual = (Node *) plan->plan->qual;

	check_stack_depth();
	input->plan = plan;
	if ((node || projected_child(plan)) &&
		!condition_is_batchable((Node *) plan->plan->targetlist, 0))
		return input;
	if (projected_child(plan) && condition_is_batchable(qual, 0))
	{
		BatchInput *below = batch_input_create(projected_child(plan));

		input->below = has_batches(below) ? below : NULL;
	}
	if (node && is_testable_early(qual))
	{
		input->node = node;
		if (!condition_is_batchable(qual, 0))
			input->qual_tuples = scan_tuples_create(node, (List *) qual);
	}
	for (int i = 0; is_plain_append(plan) && i < ((AppendState *) plan)->as_nplans; i++)
		input->members =
			lappend(input->members, batch_input_create(((AppendState *) plan)->appendplans[i]));
	return input;
}

static void
apply_qual_by_tuples(const BatchInput *input, BatchReader *source)
{
	uint16_t *rows = scratch_array(uint16_t, source->selection.count);
	int count = 0;

	scan_tuples_load(input->qual_tuples, source);
	for (int i = 0; i < source->selection.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		scan_tuples_store(input->qual_tuples, i);
		if (ExecQual(input->plan->qual, input->plan->ps_ExprContext))
			rows[count++] = (uint16_t) selection_row(source->selection, i);
	}
	source->selection = (Selection){rows, count};
}

static bool
advance_node(BatchReader *reader)
{
	NodeReader *self = (NodeReader *) reader;
	const BatchInput *input = self->input;
	BatchReader *source = self->source;
	Instrumentation *instrument = input->plan->instrument;

	check_stack_depth();
	if (instrument)
		InstrStartNode(instrument);

	bool found = ExecQual(self->gate, input->plan->ps_ExprContext) && batch_follow(reader, source);

	self->gate = NULL;
	if (found)
	{
		if (input->qual_tuples)
			apply_qual_by_tuples(input, source);
		apply_conditions(self->conditions, source);
		InstrCountFiltered1(input->plan, reader->selection.count - source->selection.count);
		reader->selection = source->selection;
	}
	if (instrument)
		InstrStopNode(instrument, found ? reader->selection.count : 0);
	return found;
}

static const Vector *
node_column(BatchReader *reader, int column)
{
	const NodeReader *self = (NodeReader *) reader;
	const BatchNode *node = self->input->node;
	int passed_on = expression_column(self->columns[column]);

	self->source->selection = reader->selection;

	const Vector *vector = expression_evaluate(self->columns[column], self->source);

	if (node && node->binding && passed_on >= 0 && type_is_string(vector->type))
		text_check_column(&self->text_checks[column], node->binding, self->source, passed_on);
	return vector;
}

/* The planner may give a scan all of the table's columns, even those that nobody reads. */
static Expr *
output_of(const BatchInput *input, int column)
{
	Expr *output = list_nth_node(TargetEntry, input->plan->plan->targetlist, column)->expr;
	const Binding *binding = input->node ? input->node->binding : NULL;

	if (binding && IsA(output, Var) && binding->column_of[((Var *) output)->varattno] < 0)
		return (Expr *) makeNullConst(exprType((Node *) output), -1, InvalidOid);
	return output;
}

static BatchReader *
open_node(BatchInput *input)
{
	static const BatchReaderOps ops = {advance_node, node_column};
	const Plan *plan = input->plan->plan;
	int ncolumns = list_length(plan->targetlist);
	NodeReader *self = input->node_reader = mem_new(NodeReader);
	Field *fields = mem_new_array(Field, ncolumns);

	self->input = input;
	self->source = input->node ? batch_node_open(input->node) : batch_input_open(input->below);
	self->gate = IsA(plan, Result) ? ((ResultState *) input->plan)->resconstantqual : NULL;

	Compiler *compiler = input->node
							 ? batch_node_compiler(input->node, self->source->row_type)
							 : compiler_for_columns(self->source->row_type, NULL, input->plan);

	self->conditions = input->qual_tuples ? NIL : compile_conditions(compiler, plan->qual);
	self->columns = mem_new_array(Expression *, ncolumns);
	self->text_checks = mem_new_array(TextCheck, ncolumns);
	for (int i = 0; i < ncolumns; i++)
	{
		self->columns[i] = compile_expression(compiler, output_of(input, i));
		fields[i] =
			(Field){.id = NO_FIELD_ID, .name = "", .type = expression_type(self->columns[i])};
	}
	batch_reader_init(&self->reader, &ops, type_row(fields, ncolumns));
	return &self->reader;
}

static BatchReader *
open_members(BatchInput *input)
{
	ListCell *cell;

	input->member_readers = mem_new_array(BatchReader *, list_length(input->members));
	foreach (cell, input->members)
		input->member_readers[foreach_current_index(cell)] = batch_input_open(lfirst(cell));

	BatchReader *reader =
		concatenation_open(input->plan, input->member_readers, list_length(input->members));

	input->member_types = reader->row_type;
	return reader;
}

BatchReader *
batch_input_open(BatchInput *input)
{
	if (input->was_opened || input->plan->chgParam)
	{
		Arena *caller = arena_switch(input->plan->state->es_query_cxt);

		ExecReScan(input->plan);
		arena_switch(caller);
	}
	input->was_opened = true;
	if (input->node || input->below)
		return open_node(input);
	return input->members ? open_members(input) : tuple_batches_open(input->plan);
}

/* Whether an Append leaves a member's column in the form that it has. */
static bool
is_passed_on(const BatchInput *input, int member, int column)
{
	return type_equal(input->member_readers[member]->row_type->fields[column].type,
					  input->member_types->fields[column].type);
}

void
batch_input_add_filter(BatchInput *input, int column, const KeyFilter *filter)
{
	int node_column =
		input->node_reader ? expression_column(input->node_reader->columns[column]) : -1;
	ListCell *cell;

	if (node_column >= 0 && input->below)
		batch_input_add_filter(input->below, node_column, filter);
	else if (node_column >= 0 && input->node->ops->add_filter)
	{
		Arena *caller = arena_switch(input->node->pass_arena);

		input->node->ops->add_filter(input->node, node_column, filter);
		arena_switch(caller);
	}
	foreach (cell, input->members)
	{
		if (is_passed_on(input, foreach_current_index(cell), column))
			batch_input_add_filter(lfirst(cell), column, filter);
	}
}

/* The same taker, with its columns given as those of the member, or for -1, of the source. */
static SummaryTaker
taker_below(const BatchInput *input, int member, SummaryTaker taker)
{
	int *columns = mem_copy(taker.columns, taker.ncolumns * sizeof(int));

	for (int i = 0; i < taker.ncolumns; i++)
	{
		if (columns[i] >= 0 && member < 0)
			columns[i] = expression_column(input->node_reader->columns[columns[i]]);
		else if (columns[i] >= 0 && !is_passed_on(input, member, columns[i]))
			columns[i] = -1;
	}
	taker.columns = columns;
	return taker;
}

void
batch_input_offer_summaries(const BatchInput *input, SummaryTaker taker)
{
	ListCell *cell;

	if (input->plan->plan->qual != NIL)
		return;
	if (batch_scan_of(input->node))
		batch_scan_offer_summaries(batch_scan_of(input->node), taker_below(input, -1, taker));
	if (input->below)
		batch_input_offer_summaries(input->below, taker_below(input, -1, taker));
	foreach (cell, input->members)
		batch_input_offer_summaries(lfirst(cell),
									taker_below(input, foreach_current_index(cell), taker));
}

void
batch_input_mark_aggregated(const BatchInput *input)
{
	ListCell *cell;

	if (batch_scan_of(input->node))
		batch_scan_of(input->node)->is_aggregated = true;
	if (input->below)
		batch_input_mark_aggregated(input->below);
	foreach (cell, input->members)
		batch_input_mark_aggregated(lfirst(cell));
}

BatchScan *
batch_input_scan(const BatchInput *input)
{
	if (input->plan->plan->qual != NIL)
		return NULL;
	return input->below ? batch_input_scan(input->below) : batch_scan_of(input->node);
}

int
batch_input_scan_column(const BatchInput *input, int column)
{
	column = expression_column(input->node_reader->columns[column]);
	return input->below && column >= 0 ? batch_input_scan_column(input->below, column) : column;
}
