/*
 * scan_plan.c
 *	  Paths and plans for scans of foreign tables.
 *
 * Only a parallel-aware scan may run in a worker, because only it is handed
 * the leader's snapshot.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"

#include "base/compat.h"
#include "bridge/settings.h"
#include "fdw/plan/scan_plan.h"
#include "fdw/translate/conditions.h"

/* The least that a lookup decodes: about a page of each column. */
#define LOOKUP_RECORDS 20000.0

static bool
is_pushable(RelOptInfo *rel, RestrictInfo *restriction)
{
	Node *clause = (Node *) restriction->clause;

	return enable_filter_pushdown && !restriction->pseudoconstant &&
		   restriction_is_securely_promotable(restriction, rel) &&
		   condition_is_batchable(clause, rel->relid) && condition_is_pushable(clause, rel->relid);
}

Cost
scan_qual_cost(PlannerInfo *root, RelOptInfo *rel)
{
	Cost cost = 0;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		QualCost one;

		cost_qual_eval_node(&one, lfirst(cell), root);
		cost += is_pushable(rel, lfirst(cell)) ? 0 : one.per_tuple;
	}
	return cost;
}

static ForeignPath *
make_path(PlannerInfo *root, RelOptInfo *rel, const RelationInfo *read, double rows, double share,
		  Relids outer)
{
	Cost startup =
		scan_startup_cost() + rel->baserestrictcost.startup + rel->reltarget->cost.startup;
	Cost qual_cost = scan_qual_cost(root, rel);
	double converted = qual_cost > 0 ? Max(read->records, rows) : rows;
	Cost run = scan_read_cost(read) + converted * (cpu_tuple_cost + qual_cost) +
			   rows * rel->reltarget->cost.per_tuple;
	ForeignPath *path = foreign_scan_path(root, rel, clamp_row_est(rows * share), startup,
										  startup + run * share, outer);

	path->path.parallel_safe = false;
	return path;
}

/* The index in the binding of the column that a join clause compares for equality, or -1. */
static int
looked_up_column(RelOptInfo *rel, RestrictInfo *restriction)
{
	const RelationInfo *info = rel->fdw_private;
	Bitmapset *attributes = NULL;
	int member;

	pull_varattnos((Node *) restriction->clause, rel->relid, &attributes);
	if (!restriction->mergeopfamilies || !is_pushable(rel, restriction) ||
		!bms_get_singleton_member(attributes, &member))
		return -1;
	return info->binding->column_of[member + FirstLowInvalidHeapAttributeNumber];
}

/* Whether the table is laid out by the column, so that one value is in few places. */
static bool
is_clustered_by(const Binding *binding, int column)
{
	const TableSchema *schema = binding->source->version->schema;
	const Field *field = &binding->row_type->fields[column];
	StringList bucket_key = string_split(properties_get(&schema->options, "bucket-key", NULL), ',');

	return type_find_field_id(schema->key_type, field->id) == 0 ||
		   type_find_field_id(schema->partition_type, field->id) >= 0 ||
		   string_list_find(bucket_key, field->name) >= 0;
}

static void
add_lookup_path(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *restriction)
{
	Relids outer = bms_del_member(bms_union(restriction->clause_relids, rel->lateral_relids),
								  (int) rel->relid);
	int column =
		join_clause_is_movable_to(restriction, rel) ? looked_up_column(rel, restriction) : -1;
	RelationInfo read = *(const RelationInfo *) rel->fdw_private;

	if (column < 0 || bms_is_empty(outer))
		return;

	double rows = get_baserel_parampathinfo(root, rel, outer)->ppi_rows;
	const TableSchema *schema = read.binding->source->version->schema;

	if (schema->primary_keys.count == 1 &&
		type_find_field_id(schema->key_type, read.binding->row_type->fields[column].id) == 0)
		rows = 1;

	/* By any other column, a lookup still spares the making of rows. */
	if (is_clustered_by(read.binding, column) && read.records > 0)
	{
		double share = Min(Max(rows, LOOKUP_RECORDS) / read.records, 1.0);

		read.files = Max(read.files * share, 1.0);
		read.records *= share;
		read.merged_records = Min(read.merged_records, rows);
	}
	add_path(rel, (Path *) make_path(root, rel, &read, rows, 1.0, outer));
}

static bool
is_attribute(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class, EquivalenceMember *member,
			 void *attnum)
{
	Expr *expr = member->em_expr;

	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	return IsA(expr, Var) && ((Var *) expr)->varattno == *(int *) attnum;
}

static void
add_lookup_paths(PlannerInfo *root, RelOptInfo *rel)
{
	const RelationInfo *info = rel->fdw_private;
	List *joins = list_copy(rel->joininfo);
	ListCell *cell;

	for (int attnum = -1;
		 rel->has_eclass_joins && (attnum = bms_next_member(info->attnums, attnum)) >= 0;)
		joins = list_concat(joins, generate_implied_equalities_for_column(
									   root, rel, is_attribute, &attnum, rel->lateral_referencers));
	foreach (cell, joins)
		add_lookup_path(root, rel, lfirst_node(RestrictInfo, cell));
}

void
fdw_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	const RelationInfo *info = rel->fdw_private;
	int nworkers = scan_parallel_workers(rel);

	add_path(rel, (Path *) make_path(root, rel, info, rel->rows, 1.0, rel->lateral_relids));
	if (nworkers > 0)
	{
		ForeignPath *path =
			make_path(root, rel, info, rel->rows, 1.0 / scan_parallel_divisor(nworkers), NULL);

		path->path.parallel_aware = path->path.parallel_safe = true;
		path->path.parallel_workers = nworkers;
		add_partial_path(rel, (Path *) path);
	}
	if (info->binding && enable_parameterized_scans)
		add_lookup_paths(root, rel);
}

bool
fdw_is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return source_name_of(rte->relid).listing == NULL;
}

List *
scan_private(const RelOptInfo *rel)
{
	const RelationInfo *info = rel->fdw_private;
	List *attnums = NIL;

	for (int attnum = -1; (attnum = bms_next_member(info->attnums, attnum)) >= 0;)
		attnums = lappend_int(attnums, attnum);
	return list_make2(list_make2_oid(info->relid, rel->userid), attnums);
}

static bool
uses_deferred_column(RelOptInfo *rel, Node *clause)
{
	const RelationInfo *info = rel->fdw_private;
	const Listing *listing = info->name.listing;
	ListCell *cell;

	if (!listing || !listing->fetch_last)
		return false;
	foreach (cell, pull_var_clause(clause, PVC_RECURSE_PLACEHOLDERS))
	{
		const Var *var = lfirst(cell);

		if ((Index) var->varno == rel->relid && var->varattno > 0 &&
			string_equal_any_case(source_column_name(info->relid, var->varattno),
								  listing->columns[listing->ncolumns - 1].name))
			return true;
	}
	return false;
}

/* A costly column is made only for rows that pass every condition that can do without it. */
static bool
is_tested_on_batches(RelOptInfo *rel, RestrictInfo *restriction)
{
	const Listing *listing = ((const RelationInfo *) rel->fdw_private)->name.listing;
	Node *clause = (Node *) restriction->clause;

	if (uses_deferred_column(rel, clause))
		return false;
	if (listing && listing->fetch_last)
		return restriction_is_securely_promotable(restriction, rel) &&
			   condition_is_batchable(clause, rel->relid);
	return is_pushable(rel, restriction);
}

ForeignScan *
scan_get_plan(RelOptInfo *rel, ForeignPath *path, List *tlist, List *clauses, Plan *outer_plan)
{
	List *guards = NIL;
	List *ours = NIL;
	List *local = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		RestrictInfo *restriction = lfirst_node(RestrictInfo, cell);

		if (restriction->pseudoconstant)
		{
			/* Splits are planned before the node above tests this, and it may be a guard. */
			if (path->path.parallel_aware &&
				condition_is_batchable((Node *) restriction->clause, rel->relid))
				guards = lappend(guards, restriction->clause);
		}
		else if (is_tested_on_batches(rel, restriction))
			ours = lappend(ours, restriction->clause);
		else
			local = lappend(local, restriction->clause);
	}
	ours = list_concat(guards, ours);
	return make_foreignscan(tlist, local, rel->relid, ours, scan_private(rel), NIL,
							copyObject(ours), outer_plan);
}
