/*
 * expression_input.h
 *	  What an expression on batches is compiled against.
 */
#ifndef PAIMON_EXPRESSION_INPUT_H
#define PAIMON_EXPRESSION_INPUT_H

#include "nodes/execnodes.h"

#include "bridge/binding.h"

/* The batches that the Vars of an expression refer to. A Var's varno is ignored. */
typedef struct ExpressionInput
{
	const DataType *row_type;
	const int *column_of; /* for each varattno, its column */

	/* For a scan, whose columns may need a cast. If NULL, they are as datum_vector.h says. */
	const Binding *binding;

	ExprContext *econtext; /* for parameters, which must not change while the result is in use */
} ExpressionInput;

#endif /* PAIMON_EXPRESSION_INPUT_H */
