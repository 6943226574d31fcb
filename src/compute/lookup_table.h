/*
 * lookup_table.h
 *	  All the rows of a scan, kept so that those with a given key can be read again and again.
 */
#ifndef PAIMON_LOOKUP_TABLE_H
#define PAIMON_LOOKUP_TABLE_H

#include "compute/join_table.h"

typedef struct LookupTable LookupTable;

/*
 * Reads the whole input, in the current arena. There may be no key; the rows are
 * then of no use on disk, and the result is NULL if they do not fit in memory.
 */
extern LookupTable *lookup_table_create(BatchReader *input, KeyList keys, Workspace *workspace);

/* The rows that have the key, none of whose values is NULL, and perhaps others. */
extern BatchReader *lookup_table_open(LookupTable *table, const Value *key);

#endif /* PAIMON_LOOKUP_TABLE_H */
