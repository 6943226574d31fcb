/*
 * aggregate_plan.c
 *	  Planning aggregation on column batches.
 *
 * We group by the columns that the GROUP BY expressions use, and the node's
 * projection evaluates those expressions once for each partial group.  Any
 * expression will do, since the final step merges the groups that agree.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/selfuncs.h"

#include "base/compat.h"
#include "bridge/settings.h"
#include "fdw/plan/aggregate_plan.h"
#include "fdw/plan/plan_private.h"
#include "fdw/plan/scan_plan.h"
#include "fdw/translate/compile.h"

/* The cost of one key or aggregate for one row, in units of cpu_operator_cost. */
#define VECTOR_OPERATION_COST 0.1

/* A guess at how much is still read, given that manifests answer for some files. */
#define UNSUMMARIZED_SHARE 0.9

typedef struct Pushdown
{
	RelOptInfo *table;
	List *clauses;
	List *group_expressions;
	List *keys;	   /* Vars */
	List *periods; /* for each */
	List *outputs; /* the keys, then the partial Aggrefs */
	PathTarget *target;
} Pushdown;

/* The seconds within which date_trunc and extract of that unit cannot tell times apart, or 0. */
static int
period_of_unit(const Node *unit)
{
	if (!IsA(unit, Const) || ((const Const *) unit)->constisnull)
		return 0;

	const char *name = string_lower(TextDatumGetCString(((const Const *) unit)->constvalue));
	StringList whole_days = string_split(
		"day dow isodow doy week month quarter year isoyear decade century millennium", ' ');

	if (string_list_find(whole_days, name) >= 0)
		return SECONDS_PER_DAY;
	return string_equal(name, "hour") ? 3600 : string_equal(name, "minute") ? 60 : 0;
}

/* The same for a call whose last argument is the timestamp. */
static int
period_of_call(const FuncExpr *call)
{
	switch (call->funcid)
	{
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			return SECONDS_PER_DAY;
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			return period_of_unit(linitial(call->args));
		default:
			return 0;
	}
}

static void
add_key(Pushdown *pushdown, Var *var, int period)
{
	ListCell *key;
	ListCell *known;

	forboth (key, pushdown->keys, known, pushdown->periods)
	{
		if (equal(lfirst(key), var))
		{
			lfirst_int(known) = Min(lfirst_int(known), period);
			return;
		}
	}
	pushdown->keys = lappend(pushdown->keys, var);
	pushdown->periods = lappend_int(pushdown->periods, period);
}

static bool
collect_keys(Node *node, void *pushdown)
{
	const FuncExpr *call = node && IsA(node, FuncExpr) ? (FuncExpr *) node : NULL;

	if (node && IsA(node, Var))
		add_key(pushdown, (Var *) node, 0);
	else if (call && period_of_call(call) > 0 && IsA(llast(call->args), Var))
		add_key(pushdown, llast(call->args), period_of_call(call));
	else
		return expression_tree_walker(node, collect_keys, pushdown);
	return false;
}

static bool
collect_clauses(Pushdown *pushdown)
{
	RelOptInfo *table = pushdown->table;
	ListCell *cell;

	foreach (cell, table->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst_node(RestrictInfo, cell);

		if (!restriction_is_securely_promotable(restriction, table) ||
			!condition_is_batchable((Node *) restriction->clause, table->relid))
			return false;
	}

	/* Those without columns come first, since they may guard the others. */
	pushdown->clauses = list_concat(extract_actual_clauses(table->baserestrictinfo, true),
									extract_actual_clauses(table->baserestrictinfo, false));
	return true;
}

/* Adds what the final step needs from us, besides the groups, to compute these expressions. */
static bool
collect_outputs(Pushdown *pushdown, List *expressions)
{
	ListCell *cell;

	pushdown->outputs = list_copy(pushdown->keys);
	foreach (cell, pull_var_clause((Node *) expressions, PVC_INCLUDE_AGGREGATES |
															 PVC_RECURSE_WINDOWFUNCS |
															 PVC_INCLUDE_PLACEHOLDERS))
	{
		Expr *needed = lfirst(cell);

		if (IsA(needed, Aggref) &&
			condition_is_batchable((Node *) ((Aggref *) needed)->args, pushdown->table->relid))
		{
			needed = copyObject(needed);
			mark_partial_aggref((Aggref *) needed, AGGSPLIT_INITIAL_SERIAL);
			pushdown->outputs = list_append_unique(pushdown->outputs, needed);
		}
		else if (!list_member(pushdown->keys, needed))
			return false;
		add_new_column_to_pathtarget(pushdown->target, needed);
	}
	return true;
}

static bool
analyze_grouping(PlannerInfo *root, Pushdown *pushdown, const PathTarget *final, Node *having)
{
	List *others = having ? list_make1(having) : NIL;
	ListCell *cell;

	pushdown->target = create_empty_pathtarget();
	foreach (cell, final->exprs)
	{
		Index reference = get_pathtarget_sortgroupref(final, foreach_current_index(cell));

		if (reference != 0 && get_sortgroupref_clause_noerr(reference, planner_group_clause(root)))
		{
			add_column_to_pathtarget(pushdown->target, lfirst(cell), reference);
			pushdown->group_expressions = lappend(pushdown->group_expressions, lfirst(cell));
		}
		else
			others = lappend(others, lfirst(cell));
	}
	if (!condition_is_batchable((Node *) pushdown->group_expressions, pushdown->table->relid))
		return false;

	/* Later majors drop keys that a condition makes constant, but still output them. */
	collect_keys((Node *) get_sortgrouplist_exprs(root->parse->groupClause, root->processed_tlist),
				 pushdown);
	if (!condition_is_batchable((Node *) pushdown->keys, pushdown->table->relid) ||
		!collect_outputs(pushdown, others))
		return false;
	set_pathtarget_cost_width(root, pushdown->target);
	return true;
}

static double
estimate_partial_groups(PlannerInfo *root, const Pushdown *pushdown)
{
	EstimationInfo basis;
	double groups = estimate_num_groups(root, pushdown->keys, pushdown->table->rows, NULL, &basis);
	ListCell *period;

	/* Without statistics it multiplies guesses, which would rule out workers for most reports. */
	if (pushdown->keys != NIL && (basis.flags & SELFLAG_USED_DEFAULT))
		return Min(groups, DEFAULT_NUM_DISTINCT);

	/* It does not know that we group times by the period. */
	foreach (period, pushdown->periods)
		groups /= Max(lfirst_int(period), 1);
	return clamp_row_est(groups);
}

static Path *
make_partial_path(PlannerInfo *root, RelOptInfo *output, const Pushdown *pushdown, double groups,
				  int nworkers)
{
	const RelationInfo *info = pushdown->table->fdw_private;
	double share = nworkers > 0 ? 1.0 / scan_parallel_divisor(nworkers) : 1.0;
	double rows = pushdown->table->rows * share;
	double states = clamp_row_est(Min(groups, rows));
	Cost startup =
		scan_startup_cost() + scan_read_cost(info) * UNSUMMARIZED_SHARE * share +
		info->records * share * scan_qual_cost(root, pushdown->table) +
		rows * list_length(pushdown->outputs) * VECTOR_OPERATION_COST * cpu_operator_cost;
	Cost total = startup + states * (cpu_tuple_cost + pushdown->target->cost.per_tuple +
									 list_length(pushdown->outputs) * cpu_operator_cost);
	List *aggregation = list_make3(pushdown->clauses, pushdown->periods, pushdown->outputs);
	Path *path = (Path *) foreign_upper_path(root, output, pushdown->target, states, startup, total,
											 lappend(scan_private(pushdown->table), aggregation));

	path->parallel_aware = path->parallel_safe = nworkers > 0;
	path->parallel_workers = nworkers;
	if (nworkers == 0)
		return path;
	states /= share;
	return (Path *) create_gather_path(root, output, path, pushdown->target, NULL, &states);
}

static void
add_final_path(PlannerInfo *root, RelOptInfo *output, Path *partial, Node *having, double groups)
{
	List *group_clause = planner_group_clause(root);
	AggStrategy strategy = group_clause				  ? AGG_HASHED
						   : root->parse->groupClause ? AGG_SORTED
													  : AGG_PLAIN;
	AggClauseCosts costs = {0};

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	add_path(output, (Path *) create_agg_path(root, output, partial, output->reltarget, strategy,
											  AGGSPLIT_FINAL_DESERIAL, group_clause,
											  (List *) having, &costs, groups));
}

void
fdw_get_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
					RelOptInfo *output, void *extra)
{
	const Query *query = root->parse;

	if (stage != UPPERREL_GROUP_AGG || !enable_aggregate_pushdown ||
		input->reloptkind != RELOPT_BASEREL || IS_DUMMY_REL(input) || query->groupingSets ||
		query->hasTargetSRFs || !grouping_is_hashable(query->groupClause))
		return;

	const RelationInfo *info = input->fdw_private;

	/* A table with inheritance children has no info: only its members were planned by us. */
	if (!info || !info->binding)
		return;

	ConditionContext context = {info->binding, input->relid, NULL};
	Node *having = ((GroupPathExtraData *) extra)->havingQual;
	Pushdown pushdown = {.table = input};

	if (!collect_clauses(&pushdown) ||
		!analyze_grouping(root, &pushdown, output->reltarget, having) ||
		!aggregation_compile(&context, pushdown.outputs, pushdown.periods))
		return;

	double groups = estimate_num_groups(root, pushdown.group_expressions, input->rows, NULL, NULL);
	double partial_groups = estimate_partial_groups(root, &pushdown);
	int nworkers = output->consider_parallel ? scan_parallel_workers(input) : 0;

	add_final_path(root, output, make_partial_path(root, output, &pushdown, partial_groups, 0),
				   having, groups);
	if (nworkers > 0)
		add_final_path(root, output,
					   make_partial_path(root, output, &pushdown, partial_groups, nworkers), having,
					   groups);
}

ForeignScan *
aggregate_get_plan(ForeignPath *path, List *tlist)
{
	List *private = copyObject(path->fdw_private);
	List *aggregation = list_nth(private, PRIVATE_AGGREGATION);
	List *outputs = list_nth(aggregation, AGGREGATION_OUTPUTS);
	Node *expressions = (Node *) list_make2(list_nth(aggregation, AGGREGATION_CLAUSES), outputs);

	/* The planner neither finishes what is in fdw_private, nor sees the parameters there. */
	fix_opfuncids(expressions);
	return make_foreignscan(tlist, NIL, 0, copyObject(internal_parameters(expressions)), private,
							add_to_flat_tlist(NIL, outputs), NIL, NULL);
}
