/*
 * stored_rows.h
 *	  Finding the rows that a table holds for some keys.
 */
#ifndef PAIMON_STORED_ROWS_H
#define PAIMON_STORED_ROWS_H

#include "spec/row_kind.h"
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
	RowKind kind;
} HeldRow;

typedef struct HeldRows
{
	HeldRow **items;
	int count;
	HashMap *by_key; /* the last of each key; NULL if there are none */
} HeldRows;

extern KeyShape key_shape_of(const TableSchema *schema, const DataType *row_type);

/* Those columns, and then the rest of the key's. */
extern const DataType *type_with_key(const DataType *columns, const DataType *key_type);

/* Bytes that tell the row's primary key from all others. */
extern Bytes row_key(KeyShape shape, const Value *values);

/* The same for the index-th selected row of a batch.  It needs room for the key's values. */
extern Bytes batch_key(BatchReader *reader, KeyShape shape, int index, Value *room);

/*
 * A predicate over a row type that accepts the rows' values in those columns.  With
 * several columns, it also accepts other combinations of them.  It may be NULL.
 */
extern const Predicate *predicate_of_rows(HeldRows rows, KeyShape columns,
										  const DataType *row_type);

extern BatchReader *stored_rows_open(const TableVersion *version, const DataType *row_type,
									 const Predicate *predicate);

/* Runs in the reader's batch arena.  For each of its selected rows, the held one with its key. */
typedef void (*StoredRowVisitor)(void *arg, BatchReader *stored, HeldRow *const *held);

/*
 * Shows the visitor, if there is one, the stored rows that have the held ones' keys,
 * and returns their number.  Its reader has those columns, and then the rest of the key.
 */
extern int stored_rows_visit(const TableVersion *version, const DataType *columns, HeldRows rows,
							 StoredRowVisitor visitor, void *arg);

#endif /* PAIMON_STORED_ROWS_H */
