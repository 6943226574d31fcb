/*
 * rescan_cache.c
 *	  Serving a scan that is run again and again from one pass over its table.
 *
 * Nobody knows how often a nested loop or a correlated subquery will repeat a
 * scan. So the scan reads its files until that has cost as much as reading the
 * whole table. Then the rows that pass its unchanging clauses are kept, hashed by
 * the columns that the other clauses compare for equality.
 */
#include "postgres.h"

#include "bridge/settings.h"
#include "compute/lookup_table.h"
#include "fdw/exec/rescan_cache.h"
#include "fdw/translate/conditions.h"
#include "fdw/translate/early_evaluation.h"
#include "vector/filter.h"

/* Work is counted in records decoded. These are what the other steps are worth. */
#define FILE_WORK 2000
#define PASS_WORK 500
#define MIN_WORK 50000

struct RescanCache
{
	BatchNode *node;
	List *clauses;
	Bitmapset *changing; /* the parameters that have been seen to change */
	int64 passes;
	int64 hits;
	bool is_too_large;

	Arena *arena;
	LookupTable *table;	 /* NULL until it is filled */
	List *fixed_clauses; /* which its rows pass */
	List *changing_clauses;
	KeyList keys;
};

/* The kept rows that may match, narrowed to those that do. */
typedef struct CachedPass
{
	BatchReader reader;
	BatchReader *candidates;
	Filter *filter;
	List *conditions;
} CachedPass;

RescanCache *
rescan_cache_create(BatchNode *node, List *clauses)
{
	RescanCache *cache = mem_new(RescanCache);

	cache->node = node;
	cache->clauses = clauses;
	cache->arena = arena_create("paimon rescan cache");
	return cache;
}

void
rescan_cache_note_change(RescanCache *cache, const Bitmapset *parameters)
{
	if (bms_is_subset(parameters, cache->changing))
		return;

	Arena *caller = arena_switch(cache->node->arena);

	cache->changing = bms_add_members(cache->changing, parameters);
	if (cache->table && expression_uses_parameter((Node *) cache->fixed_clauses, parameters))
		cache->table = NULL;
	arena_switch(caller);
}

static const Predicate *
translate(const RescanCache *cache, List *clauses, List **residual)
{
	ConditionContext context = {cache->node->binding, 0, cache->node->state->ps.ps_ExprContext};

	*residual = clauses;
	return enable_filter_pushdown ? conditions_translate(&context, clauses, residual) : NULL;
}

/* The one value that the predicate leaves the column, or NULL. */
static const Value *
only_value(const Predicate *predicate, int column)
{
	const Predicate *list = predicate_find_list(predicate, column);

	return list && list->nliterals == 1 ? list->literals : NULL;
}

static void
fill(RescanCache *cache, PassOpener open_pass)
{
	const DataType *row_type = cache->node->binding->row_type;
	KeyColumn *keys = NULL;
	int nkeys = 0;
	ListCell *cell;

	arena_reset(cache->arena);
	workspace_clear(&cache->node->workspace);

	Arena *caller = arena_switch(cache->arena);

	cache->fixed_clauses = cache->changing_clauses = NIL;
	foreach (cell, cache->clauses)
	{
		/* The fixed ones are tested ahead of their turn, and on rows that no pass may ask for. */
		if (expression_uses_parameter(lfirst(cell), cache->changing) ||
			expression_may_fail(lfirst(cell)))
			cache->changing_clauses = lappend(cache->changing_clauses, lfirst(cell));
		else
			cache->fixed_clauses = lappend(cache->fixed_clauses, lfirst(cell));
	}

	List *residual;
	const Predicate *predicate = translate(cache, cache->changing_clauses, &residual);

	for (int column = 0; column < row_type->nfields && nkeys < MAX_KEY_COLUMNS; column++)
	{
		if (only_value(predicate, column))
			*array_push(keys, nkeys) = (KeyColumn){column, row_type->fields[column].type, NULL};
	}
	cache->keys = (KeyList){keys, nkeys};
	cache->table = lookup_table_create(open_pass(cache->node, cache->fixed_clauses), cache->keys,
									   &cache->node->workspace);
	cache->is_too_large = !cache->table;
	arena_switch(caller);
	if (cache->is_too_large)
		arena_reset(cache->arena);
}

static bool
advance_cached(BatchReader *reader)
{
	const CachedPass *pass = (CachedPass *) reader;

	if (!batch_follow(reader, pass->candidates))
		return false;
	filter_apply(pass->filter, pass->candidates);
	apply_conditions(pass->conditions, pass->candidates);
	reader->selection = pass->candidates->selection;
	return true;
}

static const Vector *
cached_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((CachedPass *) reader)->candidates, column);
}

static BatchReader *
open_cached(RescanCache *cache)
{
	static const BatchReaderOps ops = {advance_cached, cached_column};
	const DataType *row_type = cache->node->binding->row_type;
	Value *key = mem_new_array(Value, cache->keys.count);
	CachedPass *pass = mem_new(CachedPass);
	List *residual;
	const Predicate *predicate = translate(cache, cache->changing_clauses, &residual);

	for (int i = 0; i < cache->keys.count; i++)
	{
		const Value *value = only_value(predicate, cache->keys.items[i].column);

		if (!value)
			return NULL;
		key[i] = *value;
	}
	batch_reader_init(&pass->reader, &ops, row_type);
	pass->candidates = lookup_table_open(cache->table, key);
	pass->filter = filter_create(predicate);
	pass->conditions = compile_conditions(batch_node_compiler(cache->node, row_type), residual);
	cache->hits++;
	return &pass->reader;
}

static bool
is_worth_filling(const RescanCache *cache, const ScanCounters *counters)
{
	const TableSnapshot *snapshot = cache->node->binding->source->version->snapshot;
	int64 work =
		counters->records_read + counters->files_read * FILE_WORK + cache->passes * PASS_WORK;
	List *residual;

	/* A clause that is false for every row may be guarding the operands of the others. */
	return snapshot && !cache->is_too_large &&
		   work >= Max(snapshot->total_record_count, MIN_WORK) &&
		   !predicate_is_false(translate(cache, cache->clauses, &residual));
}

BatchReader *
rescan_cache_open(RescanCache *cache, const ScanCounters *counters, PassOpener open_pass)
{
	if (!cache->table && is_worth_filling(cache, counters))
		fill(cache, open_pass);
	cache->passes++;
	return cache->table ? open_cached(cache) : NULL;
}

int64
rescan_cache_hits(const RescanCache *cache)
{
	return cache->hits;
}
