/*
 * batch_node.h
 *	  A plan node whose rows can be read in batches.
 *
 * Scans of foreign tables are such nodes, and so are the operators above them:
 * joins, aggregates and top-N. The server pulls tuples from the topmost one. The
 * others hand batches to their parents (see batch_input.h), and make no tuples.
 */
#ifndef PAIMON_BATCH_NODE_H
#define PAIMON_BATCH_NODE_H

#include "nodes/execnodes.h"

#include "bridge/binding.h"
#include "compute/key_filter.h"
#include "compute/spill.h"
#include "fdw/translate/compiler.h"

/* What the names of our CustomScan nodes begin with. */
#define OPERATOR_PREFIX "Paimon "

struct ExplainState;

typedef struct BatchNode BatchNode;

typedef struct BatchNodeOps
{
	/*
	 * The node's rows before its plan's qual and target list. Nothing is read until
	 * the first batch is asked for, so that a parent can learn the types first.
	 */
	BatchReader *(*open)(BatchNode *node);

	/* Between those two: rows that fail the filter are of no use. May be NULL. */
	void (*add_filter)(BatchNode *node, int column, const KeyFilter *filter);

	/* Called before a pass is ended, while the node's chgParam is still set. May be NULL. */
	void (*restart)(BatchNode *node);
} BatchNodeOps;

struct BatchNode
{
	const BatchNodeOps *ops;
	ScanState *state;
	Arena *arena;
	Binding *binding; /* only of a scan */
	Workspace workspace;

	/* These last for one pass over the rows. */
	Arena *pass_arena;
	BatchReader *reader; /* NULL until the node is opened */
};

/* How the state of each of our CustomScan nodes begins. */
typedef struct CustomBatchNode
{
	CustomScanState state;
	BatchNode node;
} CustomBatchNode;

extern void batch_node_init(BatchNode *node, const BatchNodeOps *ops, ScanState *state);

/* NULL if the plan is not ours. */
extern BatchNode *batch_node_of(PlanState *plan);

extern BatchReader *batch_node_open(BatchNode *node);
extern void batch_node_restart(BatchNode *node);

/* For expressions over the node's scan tuple, which are evaluated on a reader of that type. */
extern Compiler *batch_node_compiler(const BatchNode *node, const DataType *row_type);

/* For expressions of any plan. If column_of is NULL, attributes are in the order of the columns. */
extern Compiler *compiler_for_columns(const DataType *row_type, const int *column_of,
									  const PlanState *plan);

/* An Expression for each clause, and a function that applies them in that order. */
extern List *compile_conditions(Compiler *compiler, List *clauses);
extern void apply_conditions(List *conditions, BatchReader *reader);

/* For EXPLAIN ANALYZE. */
extern void explain_workspace(const Workspace *workspace, struct ExplainState *explain);

#endif /* PAIMON_BATCH_NODE_H */
