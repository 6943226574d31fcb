/*
 * binary_row.h
 *	  The row format in which manifests keep keys, partitions and bounds.
 *
 * A row here always starts with its 4-byte field count, as it is stored.
 */
#ifndef PAIMON_BINARY_ROW_H
#define PAIMON_BINARY_ROW_H

#include "vector/value.h"

extern int binary_row_arity(Bytes row);

/* Borrows from the row.  A field that the row lacks is FAIL_DAMAGED. */
extern Value binary_row_get(Bytes row, int field, const DataType *type);

/*
 * For rows that may be garbled; neither raises.  The first is 0 if the row has no
 * sensible count.  The second tells whether binary_row_get() can decode the field.
 */
extern int binary_row_stated_arity(Bytes row);
extern bool binary_row_has(Bytes row, int field, const DataType *type);

/* All the fields, as the items of a struct value. */
extern Value binary_row_decode(Bytes row, const DataType *row_type);

/* Byte for byte as Java would, since Java hashes and compares rows unparsed. */
extern Bytes binary_row_encode(const DataType *row_type, const Value *values);

#endif /* PAIMON_BINARY_ROW_H */
