/*
 * compiler.h
 *	  SQL's expressions as expressions on batches.
 *
 * Whatever has no kernel is handed to the server, so every expression that
 * condition_is_batchable() accepts can be compiled.
 */
#ifndef PAIMON_COMPILER_H
#define PAIMON_COMPILER_H

#include "compute/expression.h"
#include "fdw/translate/expression_input.h"

typedef struct Compiler Compiler;

/* What it compiles lives in the current arena, and shares the work of equal subexpressions. */
extern Compiler *compiler_create(const ExpressionInput *input);

/*
 * The vectors are in one of the forms of datum_vector.h. Nothing is evaluated,
 * not even a part without Vars, until some row needs it.
 */
extern Expression *compile_expression(Compiler *compiler, Expr *source);

/* The same, but the vectors are always of TYPE_DATUM. */
extern Expression *compile_as_datums(Compiler *compiler, Expr *source);

#endif /* PAIMON_COMPILER_H */
