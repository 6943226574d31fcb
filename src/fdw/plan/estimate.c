/*
 * estimate.c
 *	  The size of a relation, and the cost of reading it.
 *
 * Estimates come from the manifests of the current snapshot, which stay cached
 * for the scan that follows.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/rel.h"

#include "bridge/pin_scope.h"
#include "bridge/settings.h"
#include "fdw/plan/bound_restrictions.h"
#include "fdw/plan/estimate.h"
#include "fdw/translate/conditions.h"

#define LISTING_ROWS 100

/* Costs, in units of cpu_tuple_cost. */
#define OPEN_TABLE_COST 1000.0
#define OPEN_FILE_COST 1000.0
#define DECODE_VALUE_COST 0.05
#define MERGE_RECORD_COST 0.3

static Bitmapset *
used_attributes(RelOptInfo *rel, Relation relation)
{
	Bitmapset *offset = NULL;
	Bitmapset *attnums = NULL;
	ListCell *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &offset);
	foreach (cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &offset);

	for (int member = -1; (member = bms_next_member(offset, member)) >= 0;)
	{
		int attnum = member + FirstLowInvalidHeapAttributeNumber;

		if (attnum == InvalidAttrNumber)
			return relation_attributes(relation);
		if (attnum > 0)
			attnums = bms_add_member(attnums, attnum);
	}
	return attnums;
}

/* Whether the predicate is exactly what partition pruning applies. */
static bool
selects_partitions(const Binding *binding, const Predicate *predicate)
{
	const DataType *partition_type = binding->source->version->schema->partition_type;

	if (predicate_is_leaf(predicate))
		return type_find_field_id(partition_type,
								  binding->row_type->fields[predicate->column].id) >= 0;
	for (int i = 0; i < predicate->nchildren; i++)
	{
		if (!selects_partitions(binding, predicate->children[i]))
			return false;
	}
	return true;
}

/* Translates what is known so far, and collects the clauses that select within partitions. */
static const Predicate *
known_predicate(PlannerInfo *root, RelOptInfo *rel, const Binding *binding, List **row_clauses)
{
	ConditionContext context = {binding, rel->relid, NULL};
	int count = list_length(rel->baserestrictinfo);
	const Predicate **parts = mem_new_array(const Predicate *, count);
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		Node *clause = (Node *) lfirst_node(RestrictInfo, cell)->clause;
		Translation translation = {NULL, false};

		if (enable_filter_pushdown && condition_is_batchable(clause, rel->relid))
			translation =
				condition_translate(&context, condition_with_estimates(root, clause, rel->relid));
		parts[foreach_current_index(cell)] = translation.predicate;
		if (!translation.exact || !translation.predicate ||
			!selects_partitions(binding, translation.predicate))
			*row_clauses = lappend(*row_clauses, lfirst(cell));
	}
	return predicate_combine_all(PREDICATE_AND, parts, count);
}

/* The most rows that conditions on the whole primary key leave. */
static double
key_limit(const Binding *binding, const Predicate *predicate)
{
	const TableSchema *schema = binding->source->version->schema;
	const int *columns =
		type_positions(schema_project(schema, schema->primary_keys), binding->row_type);
	double keys = schema_has_primary_key(schema) ? 1 : INFINITY;

	for (int i = 0; i < schema->primary_keys.count; i++)
	{
		const Predicate *list = predicate_find_list(predicate, columns[i]);

		if (!list)
			return INFINITY;
		keys *= list->nliterals;
	}
	return keys;
}

static void
estimate_table(PlannerInfo *root, RelOptInfo *rel, RelationInfo *info)
{
	List *row_clauses = NIL;
	const Predicate *predicate = known_predicate(root, rel, info->binding, &row_clauses);
	const TableSnapshot *snapshot = info->binding->source->version->snapshot;
	double limit = key_limit(info->binding, predicate);
	ScanCounters skipped = {0};
	Arena *scratch = arena_create("paimon estimate");
	Arena *caller = arena_switch(scratch);
	ScanRequest request = binding_request(info->binding, predicate, &skipped);
	SplitList splits = table_scan_plan(table_scan_create(&request));
	double rows = 0;

	for (int i = 0; i < splits.count; i++)
	{
		const Split *split = &splits.items[i];
		double records = split_record_count(split);

		info->files += split->nfiles;
		info->bytes += (double) split_size(split);
		info->records += records;
		info->merged_records += split->kind == SPLIT_MERGE ? records : 0;

		/* The runs share anything from none of their keys to all. */
		rows += records / sqrt(split->nruns);
	}
	arena_switch(caller);
	arena_delete(scratch);

	double all_records = snapshot ? (double) snapshot->total_record_count : 0;

	rel->tuples = Max(rows, all_records / Max(info->name.nshards, 1));
	rel->pages = (BlockNumber) Min(ceil(info->bytes / BLCKSZ), MaxBlockNumber);
	set_baserel_size_estimates(root, rel);

	/* Skipping files has already had part of the conditions' effect. */
	double selected = (rows + skipped.records_skipped) *
					  clauselist_selectivity(root, row_clauses, 0, JOIN_INNER, NULL);

	rel->rows = clamp_row_est(Min(Min(selected, rows), limit));
}

void
fdw_get_rel_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	RelationInfo *info = mem_new(RelationInfo);
	Relation relation = table_open(relid, NoLock);

	restrict_to_partition_bounds(root, rel, relation);
	rel->fdw_private = info;
	info->relid = relid;
	info->attnums = used_attributes(rel, relation);
	info->name = source_name_to_read(relid);
	if (info->name.listing)
	{
		info->records = rel->tuples = LISTING_ROWS;
		set_baserel_size_estimates(root, rel);
	}
	else
	{
		Oid userid = OidIsValid(rel->userid) ? rel->userid : GetUserId();

		info->binding =
			binding_create(source_open(info->name, userid, statement_pins(NULL, false), NULL),
						   relation, info->attnums);
		info->statistics = statistics_create(info->binding);
		statistics_set_widths(info->statistics, root, rel);
		estimate_table(root, rel, info);
	}
	table_close(relation, NoLock);
}

static RelationStatistics *
statistics_of(const RelOptInfo *rel)
{
	const RelationInfo *info = rel->fdw_private;

	return info && rel->fdwroutine && rel->fdwroutine->GetForeignRelSize == fdw_get_rel_size
			   ? info->statistics
			   : NULL;
}

void
estimate_install_hook(void)
{
	statistics_install_hook(statistics_of);
}

double
estimate_share_read(PlannerInfo *root, RelOptInfo *rel, AttrNumber attnum)
{
	const RelationInfo *info = rel->fdw_private;
	double share;

	if (!info->binding || !bms_is_member(attnum, info->attnums))
		return 1;

	const Binding *binding = info->binding;
	int column = binding->column_of[attnum];

	if (!datum_converter_is_faithful(binding->columns[column].converter))
		return 1;
	if (statistics_searched_share(info->statistics, root, rel, attnum, &share))
		return share;

	/* Files are sorted by the first column of the key, and apart for each partition. */
	const TableSchema *schema = binding->source->version->schema;
	int32 id = binding->row_type->fields[column].id;
	bool orders_files = type_find_field_id(schema->key_type, id) == 0 ||
						type_find_field_id(schema->partition_type, id) >= 0;

	return orders_files ? 1 / Max(info->files, 1) : 1;
}

Cost
scan_startup_cost(void)
{
	return OPEN_TABLE_COST * cpu_tuple_cost;
}

Cost
scan_read_cost(const RelationInfo *info)
{
	return cpu_tuple_cost *
		   (info->files * OPEN_FILE_COST +
			info->records * (1 + bms_num_members(info->attnums)) * DECODE_VALUE_COST +
			info->merged_records * MERGE_RECORD_COST);
}

int
scan_parallel_workers(RelOptInfo *rel)
{
	if (!rel->consider_parallel || !bms_is_empty(rel->lateral_relids))
		return 0;
	return compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);
}

/* As the server reckons it: the leader helps less the more workers it must serve. */
double
scan_parallel_divisor(int nworkers)
{
	return nworkers + (parallel_leader_participation ? Max(1.0 - 0.3 * nworkers, 0.0) : 0.0);
}
