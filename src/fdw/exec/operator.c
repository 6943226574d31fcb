/*
 * operator.c
 *	  What our CustomScan nodes share: their children, their filter, and their tuples.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/ruleutils.h"

#include "base/compat_explain.h"
#include "fdw/exec/operator.h"
#include "fdw/plan/plan_private.h"
#include "vector/filter.h"

/* An operator's own reader, with the conditions that are tested on its batches. */
typedef struct FilteredReader
{
	BatchReader reader;
	BatchReader *source;
	List *conditions;

	/* See operator_enforce_filter(). A scan applies a filter's predicate too. */
	FilteredColumn *key_filters;
	int nkey_filters;
	const Predicate *key_ranges;
} FilteredReader;

static Operator *
operator_of(BatchNode *node)
{
	return (Operator *) node->state;
}

static List *
batch_filter_of(const Operator *operator)
{
	return list_nth(operator->plan->custom_exprs, EXPRS_FILTER);
}

static bool
advance_filtered(BatchReader *reader)
{
	const FilteredReader *self = (FilteredReader *) reader;

	if (!batch_follow(reader, self->source))
		return false;

	/* key_filter_apply() gives up a filter that drops few rows; a fresh copy forgets its counts. */
	for (int i = 0; i < self->nkey_filters; i++)
	{
		FilteredColumn use = self->key_filters[i];

		key_filter_apply(&use, self->source);
	}
	if (self->key_ranges)
		filter_apply(filter_create(self->key_ranges), self->source);
	apply_conditions(self->conditions, self->source);
	reader->selection = self->source->selection;
	return true;
}

static const Vector *
filtered_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((FilteredReader *) reader)->source, column);
}

static BatchReader *
open_operator(BatchNode *node)
{
	static const BatchReaderOps ops = {advance_filtered, filtered_column};
	Operator *operator= operator_of(node);
	BatchReader *source = operator->kind->open(operator);
	FilteredReader *self = mem_new(FilteredReader);

	batch_reader_init(&self->reader, &ops, source->row_type);
	self->source = source;
	self->conditions =
		compile_conditions(batch_node_compiler(node, source->row_type), batch_filter_of(operator));
	return &self->reader;
}

void
operator_enforce_filter(Operator *operator, int column, const KeyFilter *filter)
{
	FilteredReader *self = (FilteredReader *) operator->base.node.reader;

	*array_push(self->key_filters, self->nkey_filters) =
		(FilteredColumn){.filter = filter, .column = column};
	self->key_ranges = predicate_combine(
		PREDICATE_AND, self->key_ranges,
		key_filter_predicate(filter, column, self->reader.row_type->fields[column].type));
}

static void
add_filter(BatchNode *node, int column, const KeyFilter *filter)
{
	Operator *operator= operator_of(node);

	if (operator->kind->add_filter)
		operator->kind->add_filter(operator, column, filter);
}

static void
begin_operator(CustomScanState *state, EState *estate, int eflags)
{
	static const BatchNodeOps ops = {open_operator, add_filter, NULL};
	Operator *operator=(Operator *) state;
	const Plan *plan = state->ss.ps.plan;
	ListCell *cell;

	batch_node_init(&operator->base.node, &ops, &state->ss);
	operator->tuples =
		scan_tuples_create(&operator->base.node, list_concat_copy(plan->targetlist, plan->qual));
	foreach (cell, operator->plan->custom_plans)
	{
		PlanState *child =
			ExecInitNode(lfirst(cell), estate, eflags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));

		state->custom_ps = lappend(state->custom_ps, child);
		operator->inputs[foreach_current_index(cell)] = batch_input_create(child);
	}
	if (operator->kind->begin)
		operator->kind->begin(operator);
}

static pg_noinline bool
load_batch(Operator *operator)
{
	BatchNode *node = &operator->base.node;
	BatchReader *reader = node->reader ? node->reader : batch_node_open(node);

	operator->next_row = operator->nrows = 0;
	if (!batch_next(reader))
		return false;
	scan_tuples_load(operator->tuples, reader);
	operator->nrows = reader->selection.count;
	return true;
}

/* Not through ExecScan(), which would take a node without a relation for a pushed-down join. */
static TupleTableSlot *
next_tuple(CustomScanState *state)
{
	Operator *operator=(Operator *) state;
	PlanState *plan = &state->ss.ps;

	while (operator->next_row<operator->nrows || load_batch(operator))
	{
		CHECK_FOR_INTERRUPTS();
		scan_tuples_store(operator->tuples, operator->next_row++);
		if (ExecQual(plan->qual, plan->ps_ExprContext))
			return plan->ps_ProjInfo ? ExecProject(plan->ps_ProjInfo)
									 : plan->ps_ExprContext->ecxt_scantuple;
		InstrCountFiltered1(plan, 1);
	}
	return NULL;
}

static void
end_pass(Operator *operator)
{
	if (operator->kind->restart)
		operator->kind->restart(operator);
	batch_node_restart(&operator->base.node);
	workspace_clear(&operator->base.node.workspace);
	if (operator->exchange)
		exchange_close(operator->exchange);
	operator->next_row = operator->nrows = 0;
}

/* The children are rescanned when they are next opened. */
static void
rescan_operator(CustomScanState *state)
{
	ListCell *cell;

	foreach (cell, state->custom_ps)
	{
		if (state->ss.ps.chgParam)
			UpdateChangedParamSet(lfirst(cell), state->ss.ps.chgParam);
	}
	end_pass((Operator *) state);
}

static void
end_operator(CustomScanState *state)
{
	ListCell *cell;

	end_pass((Operator *) state);
	foreach (cell, state->custom_ps)
		ExecEndNode(lfirst(cell));
}

static Size
estimate_dsm(CustomScanState *state, ParallelContext *context)
{
	return exchange_shared_size();
}

static void
initialize_dsm(CustomScanState *state, ParallelContext *context, void *memory)
{
	Operator *self = (Operator *) state;

	self->exchange =
		exchange_create(memory, context, state->ss.ps.state, &self->base.node.workspace);
}

static void
reinitialize_dsm(CustomScanState *state, ParallelContext *context, void *memory)
{
	Operator *self = (Operator *) state;

	if (self->exchange)
		exchange_reset(self->exchange);
}

static void
initialize_worker(CustomScanState *state, shm_toc *toc, void *memory)
{
	Operator *self = (Operator *) state;

	self->exchange = exchange_attach(memory, state->ss.ps.state, &self->base.node.workspace);
}

/* The shared memory is about to go. */
static void
shut_down(CustomScanState *state)
{
	Operator *self = (Operator *) state;

	if (self->exchange)
		exchange_close(self->exchange);
	self->exchange = NULL;
}

void
explain_expressions(const char *label, List *expressions, List *context, ExplainState *explain)
{
	List *texts = NIL;
	ListCell *cell;

	foreach (cell, expressions)
		texts = lappend(texts, deparse_expression(lfirst(cell), context,
												  explain_qualifies_columns(explain), false));
	if (texts != NIL)
		ExplainPropertyList(label, texts, explain);
}

static void
explain_operator(CustomScanState *state, List *ancestors, ExplainState *explain)
{
	Operator *operator=(Operator *) state;
	List *context = set_deparse_context_plan(explain->deparse_cxt, state->ss.ps.plan, ancestors);

	operator->kind->explain(operator, context, explain);
	explain_expressions("Batch Filter", batch_filter_of(operator), context, explain);
	if (explain->analyze)
		explain_workspace(&operator->base.node.workspace, explain);
}

Node *
operator_create(const OperatorKind *kind, CustomScan *plan)
{
	Operator *operator= mem_alloc_zero(kind->size);
	CustomExecMethods methods = {
		.CustomName = kind->name,
		.BeginCustomScan = begin_operator,
		.ExecCustomScan = next_tuple,
		.EndCustomScan = end_operator,
		.ReScanCustomScan = rescan_operator,
		.EstimateDSMCustomScan = estimate_dsm,
		.InitializeDSMCustomScan = initialize_dsm,
		.ReInitializeDSMCustomScan = reinitialize_dsm,
		.InitializeWorkerCustomScan = initialize_worker,
		.ShutdownCustomScan = shut_down,
		.ExplainCustomScan = explain_operator,
	};

	NodeSetTag(operator, T_CustomScanState);
	operator->base.state.methods = mem_copy(&methods, sizeof(methods));
	operator->kind = kind;
	operator->plan = plan;
	return (Node *) operator;
}

Oid
operator_input_type(const Operator *operator, int input, int column)
{
	const Plan *child = list_nth(operator->plan->custom_plans, input);

	return exprType((Node *) list_nth_node(TargetEntry, child->targetlist, column)->expr);
}
