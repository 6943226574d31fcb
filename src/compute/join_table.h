/*
 * join_table.h
 *	  Rows in memory that can be found by their key: the build side of a hash join.
 */
#ifndef PAIMON_JOIN_TABLE_H
#define PAIMON_JOIN_TABLE_H

#include "compute/column_store.h"
#include "compute/spill.h"

typedef enum KeptRows
{
	KEEP_ONE_PER_KEY, /* enough to tell whether a key occurs */
	KEEP_MATCHABLE,	  /* all whose key has no NULL */
	KEEP_ALL,
} KeptRows;

typedef struct JoinTable
{
	Arena *arena; /* holds the rest */
	KeyList keys;
	KeptRows kept;
	KeyTable *key_table;
	ColumnStore *rows;

	/* Both are NULL while each key has one row, whose number is then the key's. */
	uint32_t *last_of_key;
	uint32_t *previous_of_row; /* with the same key, or NO_KEY */
	int capacity;			   /* of both */
} JoinTable;

/* In a new child of the current arena. */
extern JoinTable *join_table_create(const DataType *row_type, KeyList keys, KeptRows kept);

/* Reads the input. Returns false if it stopped early because the workspace, if any, is full. */
extern bool join_table_fill(JoinTable *table, BatchReader *input, Workspace *workspace);

/* Moves the table's rows and the rest of the input to disk, and deletes the table. */
extern Partitions *join_table_spill(JoinTable *table, BatchReader *input, Workspace *workspace,
									int depth);

/* For each selected row, whose key has no NULL, a row of the table with that key, or NO_KEY. */
extern void join_table_find(const JoinTable *table, KeyList keys, const Vector *const *vectors,
							Selection rows, uint32_t *found);

/* Another row with the same key, or NO_KEY. */
static inline uint32_t
join_table_next(const JoinTable *table, uint32_t row)
{
	return table->previous_of_row ? table->previous_of_row[row] : NO_KEY;
}

#endif /* PAIMON_JOIN_TABLE_H */
