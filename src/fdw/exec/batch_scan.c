/*
 * batch_scan.c
 *	  The running scan of a foreign table, as batches that pass its conditions.
 *
 * The snapshot is chosen when the executor starts.  Parameters are not read
 * until the first batch of each pass, when they are sure to have their values.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/table.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "bridge/pending_writes.h"
#include "bridge/pin_scope.h"
#include "bridge/row_guards.h"
#include "bridge/settings.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/plan/plan_private.h"
#include "fdw/translate/conditions.h"
#include "table/read/prune.h"

/* One pass over the table. */
typedef struct ScanPass
{
	BatchReader reader;
	BatchScan *scan;

	/* What the nodes above have asked for. */
	FilteredColumn *filters;
	int nfilters;
	const Predicate *key_ranges; /* of those filters */
	SummaryTaker taker;			 /* zeroed if there is none */
	int order_column;			 /* or -1 */
	bool descending;
	bool nulls_first;

	BatchReader *source;   /* NULL until the first batch */
	TableScan *table_scan; /* NULL unless the source reads files */
	SplitList splits;
	uint32 next_shared_split; /* for a scan that is whole */
	List *conditions;		  /* for the clauses that no predicate stands for exactly */
	Arena *bound_arena;
} ScanPass;

static void
count_io(BatchScan *scan, IoCounters mark)
{
	io_counters_add(&scan->statistics.io, mark, io_counters);
}

static ConditionContext
condition_context(const BatchScan *scan)
{
	return (ConditionContext){scan->node.binding, 0, scan->node.state->ps.ps_ExprContext};
}

static TableScan *
create_table_scan(BatchScan *scan, const Predicate *predicate)
{
	ScanRequest request = binding_request(scan->node.binding, predicate, &scan->statistics.files);

	return table_scan_create(&request);
}

SplitList
batch_scan_plan_for(BatchScan *scan, int nprocesses)
{
	ConditionContext context = condition_context(scan);
	IoCounters mark = io_counters;
	List *known = NIL;
	List *residual;
	ListCell *cell;

	foreach (cell, scan->clauses)
	{
		if (enable_filter_pushdown && internal_parameters(lfirst(cell)) == NIL)
			known = lappend(known, lfirst(cell));
	}

	const TableScan *table_scan =
		create_table_scan(scan, conditions_translate(&context, known, &residual));
	SplitList splits = table_scan_plan(table_scan);

	count_io(scan, mark);
	return scan->is_whole ? splits : table_scan_divide(table_scan, splits, nprocesses);
}

typedef struct SplitSummary
{
	const BranchScan *branch;
	const Split *split;
	const int *columns;
} SplitSummary;

static ColumnStats
summary_stats(void *arg, int takers_column)
{
	const SplitSummary *summary = arg;
	int column = summary->columns[takers_column];

	if (column < 0)
		return UNKNOWN_STATS;

	ColumnStats stats = split_exact_stats(summary->branch, summary->split, column);

	/* Reading the rows will then raise an error that names the file. */
	if (type_is_string(summary->branch->request.row_type->fields[column].type) &&
		((!stats.min.is_null && !text_fits_server(stats.min.bytes)) ||
		 (!stats.max.is_null && !text_fits_server(stats.max.bytes))))
		stats.min = stats.max = NULL_VALUE;
	return stats;
}

static bool
is_summarized(const ScanPass *pass, const Split *split)
{
	SplitSummary summary = {&pass->table_scan->branches[split->branch], split, pass->taker.columns};
	int64_t nrows = split_exact_count(summary.branch, split);

	if (nrows == UNKNOWN_COUNT ||
		(nrows > 0 && !pass->taker.take(pass->taker.arg, split->piece == 0 ? nrows : 0,
										summary_stats, &summary)))
		return false;
	pass->scan->statistics.files.files_summarized += split->piece == 0;
	return true;
}

static const Split *
take_split(ScanPass *pass)
{
	SharedScan *shared = pass->scan->shared;

	if (!shared)
		return split_list_next(&pass->splits);

	uint32 index = pass->scan->is_whole ? pass->next_shared_split++ : shared_scan_claim(shared);

	if (pass->order_column < 0)
		return shared_scan_split(shared, index);
	return index < shared->nsplits ? &pass->splits.items[index] : NULL;
}

static const Split *
next_split(void *arg)
{
	ScanPass *pass = arg;

	for (;;)
	{
		const Split *split = take_split(pass);

		CHECK_FOR_INTERRUPTS();
		if (!split || !pass->taker.take || pass->conditions != NIL || !is_summarized(pass, split))
			return split;
	}
}

static BatchReader *
open_files(ScanPass *pass, const Predicate *predicate)
{
	pass->table_scan = create_table_scan(pass->scan, predicate);
	if (pass->key_ranges)
		table_scan_narrow(pass->table_scan, pass->key_ranges);
	if (!pass->scan->shared)
		pass->splits = table_scan_plan(pass->table_scan);
	else if (pass->order_column >= 0)
		pass->splits = shared_scan_all_splits(pass->scan->shared);

	/* The processes of a parallel scan all come to the same order, and take places in that. */
	if (pass->order_column >= 0)
		table_scan_order_splits(pass->table_scan, pass->splits, pass->order_column,
								pass->descending, pass->nulls_first);
	return table_scan_open(pass->table_scan, next_split, pass);
}

static void
start_pass(ScanPass *pass, List *clauses)
{
	BatchNode *node = &pass->scan->node;
	const Source *source = node->binding->source;
	ConditionContext context = condition_context(pass->scan);
	const Predicate *predicate =
		enable_filter_pushdown ? conditions_translate(&context, clauses, &clauses) : NULL;

	pass->conditions =
		compile_conditions(batch_node_compiler(node, pass->reader.row_type), clauses);
	pass->source = source->name.listing
					   ? listing_open(source->name.listing, source->catalog, &source->context,
									  source->version, pass->reader.row_type, predicate)
					   : open_files(pass, predicate);
}

static bool advance_pass(BatchReader *reader);

static const Vector *
pass_column(BatchReader *reader, int column)
{
	const ScanPass *pass = (ScanPass *) reader;
	IoCounters mark = io_counters;
	const Vector *vector = batch_source_column(reader, pass->source, column);

	count_io(pass->scan, mark);
	return vector;
}

static const Vector *
pass_field(BatchReader *reader, int column, int field)
{
	const ScanPass *pass = (ScanPass *) reader;
	IoCounters mark = io_counters;
	const Vector *vector = batch_field(pass->source, column, field);

	count_io(pass->scan, mark);
	return vector;
}

static BatchReader *
open_scan(BatchNode *node)
{
	static const BatchReaderOps ops = {advance_pass, pass_column};
	ScanPass *pass = mem_new(ScanPass);

	batch_reader_init(&pass->reader, &ops, node->binding->row_type);
	pass->reader.field = pass_field;
	pass->scan = (BatchScan *) node;
	pass->order_column = -1;
	return &pass->reader;
}

/* For the cache: the rows that pass only some of the clauses. */
static BatchReader *
open_for_cache(BatchNode *node, List *clauses)
{
	BatchReader *reader = open_scan(node);
	Arena *caller = arena_switch(reader->arena);

	start_pass((ScanPass *) reader, clauses);
	arena_switch(caller);
	return reader;
}

static bool
advance_pass(BatchReader *reader)
{
	ScanPass *pass = (ScanPass *) reader;
	BatchScan *scan = pass->scan;
	IoCounters counted = scan->statistics.io;
	IoCounters mark = io_counters;

	if (!pass->source)
	{
		Arena *caller = arena_switch(reader->arena);

		if (scan->cache && !scan->shared)
			pass->source = rescan_cache_open(scan->cache, &scan->statistics.files, open_for_cache);
		if (!pass->source)
			start_pass(pass, scan->clauses);
		arena_switch(caller);
	}

	bool found = batch_follow(reader, pass->source);

	for (int i = 0; found && i < pass->nfilters; i++)
		key_filter_apply(&pass->filters[i], pass->source);
	if (found)
	{
		apply_conditions(pass->conditions, pass->source);
		reader->selection = pass->source->selection;
	}
	if (found && scan->watch && reader->selection.count > 0)
		row_watch_batch(scan->watch, pass->source);

	/* A pass that filled the cache meanwhile has counted the same requests. */
	scan->statistics.io = counted;
	count_io(scan, mark);
	return found;
}

static void
add_filter(BatchNode *node, int column, const KeyFilter *filter)
{
	ScanPass *pass = (ScanPass *) node->reader;

	if (!enable_filter_pushdown)
		return;
	*array_push(pass->filters, pass->nfilters) =
		(FilteredColumn){.filter = filter, .column = column};
	pass->key_ranges = predicate_combine(
		PREDICATE_AND, pass->key_ranges,
		key_filter_predicate(filter, column, pass->reader.row_type->fields[column].type));
}

void
batch_scan_offer_summaries(BatchScan *scan, SummaryTaker taker)
{
	if (enable_metadata_aggregates)
		((ScanPass *) scan->node.reader)->taker = taker;
}

void
batch_scan_prefer_order(BatchScan *scan, int column, bool descending, bool nulls_first)
{
	ScanPass *pass = (ScanPass *) scan->node.reader;

	pass->order_column = column;
	pass->descending = descending;
	pass->nulls_first = nulls_first;
}

void
batch_scan_set_bound(BatchScan *scan, const Predicate *bound, const int *column_of)
{
	ScanPass *pass = (ScanPass *) scan->node.reader;
	Arena *old = pass->bound_arena;

	if (!pass->table_scan || !enable_filter_pushdown)
		return;

	Arena *caller = arena_switch(scan->node.pass_arena);

	arena_switch(pass->bound_arena = arena_create("paimon scan bound"));
	table_scan_narrow(pass->table_scan, predicate_combine(PREDICATE_AND, pass->key_ranges,
														  predicate_relocate(bound, column_of)));
	arena_switch(caller);
	if (old)
		arena_delete(old);
}

static void
restart_scan(BatchNode *node)
{
	const BatchScan *scan = (BatchScan *) node;

	if (scan->cache)
		rescan_cache_note_change(scan->cache, node->state->ps.chgParam);
}

static const BatchNodeOps scan_ops = {open_scan, add_filter, restart_scan};

BatchScan *
batch_scan_of(BatchNode *node)
{
	return node && node->ops == &scan_ops ? (BatchScan *) node : NULL;
}

/* A row that another transaction has updated is rechecked by an executor of its own. */
static MemoryContext
statement_context(const EState *estate)
{
	while (estate->es_epq_active)
		estate = estate->es_epq_active->parentestate;
	return estate->es_query_cxt;
}

void
batch_scan_begin(BatchScan *scan, ForeignScanState *state)
{
	const ForeignScan *plan = castNode(ForeignScan, state->ss.ps.plan);
	Oid userid = linitial_oid(list_nth(plan->fdw_private, SCAN_USER));
	EState *estate = state->ss.ps.state;
	ListCell *cell;

	batch_node_init(&scan->node, &scan_ops, &state->ss);
	scan->relation = state->ss.ss_currentRelation;
	scan->userid = OidIsValid(userid) ? userid : GetUserId();
	foreach (cell, (List *) list_nth(plan->fdw_private, SCAN_ATTNUMS))
		scan->attnums = bms_add_member(scan->attnums, lfirst_int(cell));
	scan->clauses = plan->fdw_exprs;
	scan->is_whole = boolVal(list_nth(plan->fdw_private, SCAN_IS_WHOLE));

	if (IsParallelWorker() && plan->scan.plan.parallel_aware)
		return;
	batch_scan_bind(scan, statement_pins(statement_context(estate), true));

	const Source *source = scan->node.binding->source;

	row_guards_check_history(estate, scan->relation, scan->userid, source);
	scan->watch = row_watch_create(estate, plan->scan.scanrelid, source, scan->userid);
	if (ExecRelationIsTargetRelation(estate, plan->scan.scanrelid))
		binding_require_exact_keys(scan->node.binding, scan->relation);

	/* A watch must know which file each row is from. */
	if (enable_rescan_cache && !scan->watch && !source->name.listing)
		scan->cache = rescan_cache_create(&scan->node, scan->clauses);
}

void
batch_scan_bind(BatchScan *scan, PinSet *pins)
{
	Arena *caller = arena_switch(scan->node.arena);
	IoCounters mark = io_counters;
	SourceName name = source_name_to_read(RelationGetRelid(scan->relation));

	scan->node.binding =
		binding_create(source_open(name, scan->userid, pins, NULL), scan->relation, scan->attnums);
	pending_add_visible_files(scan->node.binding->source);
	count_io(scan, mark);
	arena_switch(caller);
}

void
batch_scan_end(BatchScan *scan)
{
	batch_node_restart(&scan->node);
	workspace_clear(&scan->node.workspace);
}
