/*
 * conditions.h
 *	  A query's conditions as predicates on columns.
 */
#ifndef PAIMON_CONDITIONS_H
#define PAIMON_CONDITIONS_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "bridge/binding.h"
#include "fdw/translate/comparison.h"

typedef struct ConditionContext
{
	const Binding *binding;
	Index varno;		   /* of the table; 0 if every Var is the table's */
	ExprContext *econtext; /* evaluates operands; NULL to make do with constants */
} ConditionContext;

/*
 * Whether the clause can be tested on a batch, ahead of the rows' turn: it has
 * no side effect, no subplan, and only ordinary columns of the table.
 */
extern bool condition_is_batchable(Node *clause, Index varno);

/* Whether its form may give a predicate, depending on the types and values met later. */
extern bool condition_is_pushable(Node *clause, Index varno);

/*
 * For planning: the clause with the operands of its comparisons as they are now. Other
 * parts are left alone, since one within a CASE may raise an error that no row would.
 */
extern Node *condition_with_estimates(PlannerInfo *root, Node *clause, Index varno);

extern Translation condition_translate(const ConditionContext *context, Node *clause);

/* The predicate for all the clauses together; *residual is set to those left to be tested. */
extern const Predicate *conditions_translate(const ConditionContext *context, List *clauses,
											 List **residual);

/* The value of an expression without columns; false if it is not known yet. */
extern bool operand_evaluate(const ConditionContext *context, Node *operand, NullableDatum *result);

/* The PARAM_EXEC nodes in an expression. */
extern List *internal_parameters(Node *expression);

#endif /* PAIMON_CONDITIONS_H */
