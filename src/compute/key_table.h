/*
 * key_table.h
 *	  Numbering the distinct keys of rows, a batch at a time.
 *
 * This is the one table behind GROUP BY, DISTINCT, joins and repeated lookups.
 * Keys are equal as in SQL's GROUP BY: NULL equals NULL, the two zeros are
 * equal, and so are all NaNs. Numbers count from 0.
 */
#ifndef PAIMON_KEY_TABLE_H
#define PAIMON_KEY_TABLE_H

#include "compute/string_table.h"

#define MAX_KEY_COLUMNS 32

typedef struct KeyColumn
{
	int column;				  /* among the vectors that are passed */
	const DataType *type;	  /* a scalar; a vector may hold narrower integers or floats */
	const Equality *equality; /* only for bytes; may be NULL */
} KeyColumn;

typedef struct KeyList
{
	const KeyColumn *items;
	int count; /* at least 1 */
} KeyList;

typedef struct KeyTable KeyTable;

/*
 * It grows in the current arena. Calls also leave scratch memory in the arena that
 * is then current.
 */
extern KeyTable *key_table_create(KeyList keys);

/*
 * Sets a number for each selected row. Returns the rows that brought a new key,
 * in the order of their numbers, which is not always that of the rows.
 */
extern Selection key_table_insert(KeyTable *table, const Vector *const *vectors, Selection rows,
								  uint32_t *numbers);

/* The same, but a key that is absent gets NO_KEY. The keys may be in other columns. */
extern void key_table_find(KeyTable *table, KeyList keys, const Vector *const *vectors,
						   Selection rows, uint32_t *numbers);

extern int key_table_count(const KeyTable *table);

/* After an insert: the new rows' strings of that key, as the table's own lasting copies. */
extern const Vector *key_table_kept_strings(const KeyTable *table, int key, const Vector *vector);

/* A hash of each selected row's key, which depends on the seed and on no table. */
extern void keys_hash(KeyList keys, const Vector *const *vectors, Selection rows, uint64_t seed,
					  uint64_t *hashes);

/* The rows in which no column of the key is NULL. */
extern Selection keys_not_null(KeyList keys, const Vector *const *vectors, Selection rows);

#endif /* PAIMON_KEY_TABLE_H */
