/*
 * iceberg_values.h
 *	  Single values, as Iceberg's bounds and defaults hold them.
 */
#ifndef PAIMON_ICEBERG_VALUES_H
#define PAIMON_ICEBERG_VALUES_H

#include "vector/value.h"

/*
 * NULL if the bytes are absent, or are no value of the type.  A number may be in
 * either width, since its column may have been promoted since it was written.
 */
extern Value iceberg_value_decode(const DataType *type, Bytes bytes);

/* The value is a scalar, and not NULL. */
extern Bytes iceberg_value_encode(const DataType *type, Value value);

/* The same with every number in 8 bytes, so that a promotion changes nothing. */
extern Bytes iceberg_value_encode_wide(const DataType *type, Value value);

/* What a field holds in files that were written before it was added. */
extern Value iceberg_initial_value(const Field *field);

#endif /* PAIMON_ICEBERG_VALUES_H */
