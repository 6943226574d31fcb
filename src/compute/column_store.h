/*
 * column_store.h
 *	  Rows that are kept in memory, column by column.
 */
#ifndef PAIMON_COLUMN_STORE_H
#define PAIMON_COLUMN_STORE_H

#include "base/bounds.h"
#include "base/slab.h"
#include "vector/batch.h"

/* An operator spills once a store has this many rows, however much memory it may use. */
#define MAX_STORED_ROWS (MAX_BATCH_ELEMENTS - 2 * BATCH_ROWS)

typedef struct ColumnStore
{
	Arena *arena;
	const DataType *row_type; /* no column is a varying DECIMAL */
	Vector **columns;
	int count;
	Slab strings;
	size_t longest_string; /* of those that were copied there */

	/* Set for a column whose strings outlive the store, and so need no copy. */
	bool *borrows_strings;
} ColumnStore;

/* It grows in the current arena. */
extern ColumnStore *column_store_create(const DataType *row_type);

/* Copies the rows, which may be in any order. There is a vector for each column. */
extern void column_store_append(ColumnStore *store, const Vector *const *vectors, Selection rows);

/* A vector of nrows rows, of which each selected one, i, is the store's row rows[i]. */
extern const Vector *column_store_take(ColumnStore *store, int column, const uint32_t *rows,
									   int nrows, Selection selection);

/* The same from any vector. A dictionary stays one. */
extern const Vector *vector_take(const Vector *source, const uint32_t *rows, int nrows,
								 Selection selection);

/* A view of some consecutive rows. */
extern const Vector *column_store_slice(const ColumnStore *store, int column, int first, int count);

/* All of the store's rows. It must not grow meanwhile. */
extern BatchReader *column_store_open(const ColumnStore *store);

/* A vector for each of the reader's columns. */
extern const Vector *const *batch_all_columns(BatchReader *reader);

#endif /* PAIMON_COLUMN_STORE_H */
