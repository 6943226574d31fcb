/*
 * stored_rows.h
 *	  Finding the rows that a table holds for some keys.
 */
#ifndef PAIMON_STORED_ROWS_H
#define PAIMON_STORED_ROWS_H

#include "table/version.h"
#include "vector/batch.h"

/* Where the primary key is in some row type. */
typedef struct KeyShape
{
	const DataType *type;
	const int *positions;
} KeyShape;

/* Both arrays have an element for each of the table's columns.  No key column is missing. */
typedef struct HeldRow
{
	Value *values;
	const bool *is_missing; /* NULL if none is */
} HeldRow;

typedef struct HeldRows
{
	HeldRow **items;
	int count;
	HashMap *by_key; /* the last of each key; NULL if there are none */
} HeldRows;

extern KeyShape key_shape_of(const TableSchema *schema, const DataType *row_type);

/* Bytes that tell the row's primary key from all others. */
extern Bytes row_key(KeyShape shape, const Value *values);

/* Runs in the reader's batch arena.  For each of its selected rows, the held one with its key. */
typedef void (*StoredRowVisitor)(void *arg, BatchReader *stored, HeldRow *const *held);

/*
 * Shows the visitor the stored rows that have the held ones' keys, and returns
 * their number.  Its reader has those columns, and then the rest of the key.
 */
extern int stored_rows_visit(const TableVersion *version, const DataType *columns, HeldRows rows,
							 StoredRowVisitor visitor, void *arg);

#endif /* PAIMON_STORED_ROWS_H */
