/*
 * compiler.h
 *	  SQL's expressions as expressions on batches.
 *
 * Whatever has no kernel is handed to the server, so every expression that
 * condition_is_batchable() accepts can be compiled.
 */
#ifndef PAIMON_COMPILER_H
#define PAIMON_COMPILER_H

#include "nodes/execnodes.h"

#include "bridge/binding.h"
#include "compute/expression.h"

/* The batches that the Vars of an expression refer to. A Var's varno is ignored. */
typedef struct ExpressionInput
{
	const DataType *row_type;
	const int *column_of; /* for each varattno, its column */

	/* For a scan, whose columns may need a cast. If NULL, they are as datum_vector.h says. */
	const Binding *binding;

	ExprContext *econtext; /* for parameters, which must not change while the result is in use */
} ExpressionInput;

typedef struct Compiler Compiler;

/* What it compiles lives in the current arena, and shares the work of equal subexpressions. */
extern Compiler *compiler_create(const ExpressionInput *input);

/*
 * The vectors are in one of the forms of datum_vector.h. Nothing is evaluated,
 * not even a part without Vars, until some row needs it.
 */
extern Expression *compile_expression(Compiler *compiler, Expr *expression);

/* The same, but the vectors are always of TYPE_DATUM. */
extern Expression *compile_as_datums(Compiler *compiler, Expr *expression);

#endif /* PAIMON_COMPILER_H */
