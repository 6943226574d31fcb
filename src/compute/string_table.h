/*
 * string_table.h
 *	  Numbers for strings, so that a key of any length can be treated as an integer.
 */
#ifndef PAIMON_STRING_TABLE_H
#define PAIMON_STRING_TABLE_H

#include "compute/word_table.h"
#include "vector/vector.h"

/* For values that can be equal although their bytes differ, such as 1.0 and 1.00. */
typedef struct Equality
{
	uint32_t (*hash)(const struct Equality *equality, Bytes value);
	bool (*equal)(const struct Equality *equality, Bytes a, Bytes b);
} Equality;

typedef struct StringTable StringTable;

/* It grows in the current arena. With a NULL equality, bytes are compared. */
extern StringTable *string_table_create(const Equality *equality);

extern uint32_t string_hash(const Equality *equality, Bytes string);

/*
 * A number for each selected row, of which none may be NULL. A string that is
 * absent is added if "insert" is set, and otherwise gets NO_KEY.
 */
extern void string_table_look_up(StringTable *table, const Vector *vector, Selection rows,
								 bool insert, uint32_t *numbers);

/* The table's copies, by number. The array moves as it grows, but their bytes do not. */
extern const Bytes *string_table_strings(const StringTable *table);

#endif /* PAIMON_STRING_TABLE_H */
