/*
 * join_cost.c
 *	  The cost of a hash join on batches.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "optimizer/pathnode.h"

#include "bridge/settings.h"
#include "compute/hash_join.h"
#include "fdw/plan/batch_path.h"
#include "fdw/plan/estimate.h"
#include "fdw/plan/join_cost.h"
#include "fdw/plan/lake_rels.h"

/* Costs in vector steps: of keeping a row, beyond finding its key, and of each value kept. */
#define BUILD_ROW_STEPS 3
#define BUILD_VALUE_STEPS 2

/* What a row takes in the table, besides its values. */
#define ROW_OVERHEAD 16

static bool
has_key_filter(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == DATEOID ||
		   type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

/*
 * The share of a probe table that it takes to find one key; negative if no key
 * filter reaches one.
 */
static double
share_for_each_key(PlannerInfo *root, const JoinWay *way)
{
	double least = -1;
	ListCell *cell;

	if ((way->output & OUTPUT_UNMATCHED_PROBE) || !enable_filter_pushdown)
		return -1;
	foreach (cell, way->probe_keys)
	{
		const Var *key = lfirst(cell);

		if (!IsA(key, Var) || !has_key_filter(key->vartype))
			continue;

		RelOptInfo *table = find_base_rel(root, key->varno);
		double share = rel_is_our_table(table) ? lookup_share(root, table, key->varattno) : -1;

		least = least < 0 || (share >= 0 && share < least) ? share : least;
	}
	return least;
}

/* Only in a very large table can more keys than a filter lists still leave something to skip. */
bool
key_filter_serves_as_lookup(PlannerInfo *root, const JoinWay *way)
{
	return share_for_each_key(root, way) * MAX_LISTED_KEYS >= 1;
}

/* Of reading the probe side after its start, and of looking up what is left of it. */
static Cost
probe_cost(PlannerInfo *root, const JoinWay *way, const Path *probe, Cost each_row, double nkeys,
		   double matching_share)
{
	Cost run = Max(batch_input_cost(probe) - probe->startup_cost, 0);
	double key_share = path_is_our_scan(probe) ? share_for_each_key(root, way) : -1;

	if (key_share < 0)
		return run + probe->rows * each_row;

	/* A scan tests the key filter before its other conditions, which may be costly subqueries. */
	Cost reading = Min(
		scan_read_cost(probe->parent->fdw_private) * UNSKIPPED_SHARE * parallel_share(probe), run);
	double share_read = nkeys <= MAX_LISTED_KEYS ? Min(nkeys * key_share, 1) : 1;

	return (reading + probe->rows * VECTOR_STEP_COST) * share_read +
		   (run - reading + probe->rows * each_row) * Min(matching_share, share_read);
}

void
cost_hash_join(PlannerInfo *root, CustomPath *path, const JoinClauses *clauses, const JoinWay *way)
{
	const Path *probe = linitial(path->custom_paths);
	const Path *build = lsecond(path->custom_paths);
	double build_rows = build->rows / parallel_share(build);
	List *pair_clauses = list_concat_copy(clauses->condition, clauses->filter);
	double matches_per_row = build_rows * clauses->key_selectivity;
	Cost lookup = hash_lookup_cost(build_rows * (ROW_OVERHEAD + build->pathtarget->width)) *
				  sqrt(list_length(way->build_keys));
	Cost keep = VECTOR_STEP_COST *
				(BUILD_ROW_STEPS + BUILD_VALUE_STEPS * list_length(build->pathtarget->exprs));
	Cost startup = Min(probe->startup_cost, batch_input_cost(probe)) + batch_input_cost(build) +
				   build_rows * (2 * lookup + keep + batch_expression_cost(root, way->build_keys));
	Cost run = probe_cost(root, way, probe, lookup + batch_expression_cost(root, way->probe_keys),
						  build_rows, matches_per_row);

	if (path->path.parallel_aware)
		startup += exchange_cost(build, build_rows);
	path->path.rows = clamp_row_est(path->path.parent->rows * parallel_share(probe));
	run += path->path.rows * VECTOR_STEP_COST * list_length(path->path.pathtarget->exprs);
	if (pair_clauses != NIL)
		run += probe->rows * matches_per_row * (lookup + batch_expression_cost(root, pair_clauses));
	operator_path_set_costs(path, startup, run);
}
