/*
 * early_evaluation.h
 *	  Whether anyone could tell that an expression is evaluated a batch at a time.
 */
#ifndef PAIMON_EARLY_EVALUATION_H
#define PAIMON_EARLY_EVALUATION_H

#include "nodes/bitmapset.h"
#include "nodes/nodes.h"

/* It has no side effect and no subplan. It may have Aggrefs and PlaceHolderVars. */
extern bool expression_suits_batches(Node *expression);

/* Whether some row may make it raise an error, which the query might never have reached. */
extern bool expression_may_fail(Node *expression);

/* Whether it changes with one of these internal parameters. */
extern bool expression_uses_parameter(Node *expression, const Bitmapset *parameters);

#endif /* PAIMON_EARLY_EVALUATION_H */
