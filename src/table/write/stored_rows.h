/*
 * stored_rows.h
 *	  Completing changed rows with the values that the table holds for their keys.
 */
#ifndef PAIMON_STORED_ROWS_H
#define PAIMON_STORED_ROWS_H

#include "table/version.h"

/* Both arrays have an element for each of the table's columns.  No key column is missing. */
typedef struct PartialRow
{
	Value *values;
	const bool *is_missing;
} PartialRow;

/* Bytes that tell the row's primary key from all others. */
extern Bytes row_identity(const TableSchema *schema, const Value *values);

/* The rows have distinct keys, and the version has them all.  One scan serves the lot. */
extern void stored_rows_complete(const TableVersion *version, PartialRow *rows, int count);

#endif /* PAIMON_STORED_ROWS_H */
