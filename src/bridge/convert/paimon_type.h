/*
 * paimon_type.h
 *	  The Paimon type that a new table gets for each of PostgreSQL's.
 */
#ifndef PAIMON_PAIMON_TYPE_H
#define PAIMON_PAIMON_TYPE_H

#include "vector/type.h"

/* For a type that is not a domain, an array or composite.  NULL if Paimon has none. */
extern DataType *scalar_type_of(Oid oid, int32 typmod);

/* The relation's columns, with NOT NULL and comments but no field ids. */
extern const DataType *row_type_of_relation(Oid relid);

/* For any type; raises if Paimon has none.  The column's name is for messages. */
extern const DataType *column_type_of(const char *column, Oid oid, int32 typmod);

#endif /* PAIMON_PAIMON_TYPE_H */
