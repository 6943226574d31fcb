/*
 * batch_path.h
 *	  What the planning of all operators on batches shares.
 *
 * A path's own cost is that of returning tuples, since the server may ask for
 * them. An operator above it takes batches instead, and pays less.
 */
#ifndef PAIMON_BATCH_PATH_H
#define PAIMON_BATCH_PATH_H

#include "nodes/extensible.h"
#include "optimizer/optimizer.h"

/* What one step of a loop over a vector costs: about a tenth of the server's operator. */
#define VECTOR_STEP_COST (0.1 * cpu_operator_cost)

/*
 * A guess at the share of its input's work that is left, once an operator has passed down its keys,
 * its bound or its need for summaries alone. It also settles near ties with the server's operators.
 */
#define UNSKIPPED_SHARE 0.9

extern bool path_is_our_scan(const Path *path);

/* The share of a partial path's rows that each process has; 1 for another path. */
extern double parallel_share(const Path *path);

/* The share of a scan of one of our tables that it takes to find one value of the attribute. */
extern double lookup_share(PlannerInfo *root, RelOptInfo *rel, AttrNumber attnum);

/* Whether some of the path's rows come in batches. */
extern bool path_has_batches(const Path *path);
extern bool rel_has_batches(const RelOptInfo *rel); /* in some path */

/* What an operator pays for all of the path's rows. */
extern Cost batch_input_cost(const Path *path);

/* What making one of the target's tuples costs, its expressions included. */
extern Cost tuple_output_cost(const PathTarget *target);

/* Of a list of paths, the best input for an operator; NULL if all need parameters. */
extern Path *cheapest_batch_input(List *paths);

/* The best input that every process of a parallel plan can read in full; or NULL. */
extern Path *cheapest_input_for_each_worker(const RelOptInfo *rel);

/* The cost for each row of evaluating the expressions on batches. */
extern Cost batch_expression_cost(PlannerInfo *root, List *expressions);

/* What a hash table of that size costs for each row that is looked up in it, spilling included. */
extern Cost hash_lookup_cost(double bytes);

/* What it costs a process to send its rows of the input to the others, and to receive so many. */
extern Cost exchange_cost(const Path *input, double rows_received);

/* Whether the query may be done before it has read all the rows of its FROM clause. */
extern bool may_stop_early(const PlannerInfo *root);

/* The caller sets its rows, and then its costs with operator_path_set_costs(). */
extern CustomPath *operator_path_create(const CustomPathMethods *methods, RelOptInfo *rel,
										PathTarget *target, List *children, List *private);

/* The costs of the work that is done before its first batch, and afterwards. */
extern void operator_path_set_costs(CustomPath *path, Cost startup, Cost run);

/*
 * The plan of such a path. The server would test the conditions cheapest first. So do
 * we, on batches until one needs tuples. The other expressions follow EXPRS_FILTER.
 */
extern CustomScan *operator_plan_create(PlannerInfo *root, const CustomScanMethods *methods,
										List *tlist, List *outputs, List *conditions,
										List *other_expressions, List *children);

/* Stably, as the server orders a plan's qual. */
extern List *clauses_by_cost(PlannerInfo *root, List *clauses);

#endif /* PAIMON_BATCH_PATH_H */
