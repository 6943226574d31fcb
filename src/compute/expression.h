/*
 * expression.h
 *	  Expressions whose values are column vectors.
 *
 * An expression gives exactly SQL's values, and raises exactly SQL's errors:
 * it computes nothing for a row that is not selected, or that an enclosing CASE,
 * AND, OR or COALESCE has already settled.
 */
#ifndef PAIMON_EXPRESSION_H
#define PAIMON_EXPRESSION_H

#include "vector/batch.h"

typedef struct Expression Expression;

/* The type of its vectors, unless that is varying. */
extern const DataType *expression_type(const Expression *expression);

/* The input column that it passes on unchanged, or -1. */
extern int expression_column(const Expression *expression);

/* Its values for the reader's selected rows, as batch_column() would give a column's. */
extern const Vector *expression_evaluate(Expression *expression, BatchReader *reader);

/* Narrows the reader's selection to the rows for which the condition is true. */
extern void expression_filter(Expression *condition, BatchReader *reader);

#endif /* PAIMON_EXPRESSION_H */
