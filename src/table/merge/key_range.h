/*
 * key_range.h
 *	  Dividing a merge into pieces, by its first key column.
 */
#ifndef PAIMON_KEY_RANGE_H
#define PAIMON_KEY_RANGE_H

#include "spec/schema.h"
#include "table/read/split.h"

extern bool key_range_divisible(const TableSchema *schema);

/* The keys of this piece of the split, where the first key column is at that position. */
extern const Predicate *key_range_of_piece(const TableSchema *schema, const Split *split,
										   int column);

#endif /* PAIMON_KEY_RANGE_H */
