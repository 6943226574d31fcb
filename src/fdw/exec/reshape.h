/*
 * reshape.h
 *	  An operator's input with just the columns that it needs, in the forms that it needs.
 */
#ifndef PAIMON_RESHAPE_H
#define PAIMON_RESHAPE_H

#include "compute/expression.h"

typedef struct Reshape Reshape;

extern Reshape *reshape_begin(BatchReader *source);

/*
 * Both return the place of the column among those added, which it may already
 * have. A type that is not the column's own is one from datum_vector.h.
 */
extern int reshape_add_column(Reshape *reshape, int column, const DataType *type);
extern int reshape_add_expression(Reshape *reshape, Expression *expression, const DataType *type);

/* The source's column that one passes on unchanged, or -1. */
extern int reshape_source_column(const Reshape *reshape, int column);

/* No more columns can be added after this. */
extern BatchReader *reshape_open(Reshape *reshape);

/* The type itself, unless it is varying: an operator that keeps rows needs one form for all. */
extern const DataType *steady_type(const DataType *type);

/* The same values in a form from datum_vector.h. */
extern const Vector *vector_convert(const Vector *vector, const DataType *type, Selection selection,
									int nrows);

#endif /* PAIMON_RESHAPE_H */
