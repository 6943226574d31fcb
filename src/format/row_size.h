/*
 * row_size.h
 *	  About how much memory a reader needs for a row, once it is decoded.
 */
#ifndef PAIMON_ROW_SIZE_H
#define PAIMON_ROW_SIZE_H

#include "vector/vector.h"

/* Takes a value for each field.  FAIL_LIMIT for a row that a scan could not read. */
extern size_t row_size_checked(const DataType *row_type, const Value *values);

/* Takes a vector for each field, and gives a size for each of the rows. */
extern int64_t *row_sizes(const DataType *row_type, const Vector *const *columns,
						  const int32_t *rows, int count);

#endif /* PAIMON_ROW_SIZE_H */
