/*
 * type_map.h
 *	  The PostgreSQL type that stands for each of Paimon's.
 */
#ifndef PAIMON_TYPE_MAP_H
#define PAIMON_TYPE_MAP_H

#include "vector/type.h"

/* Paimon keeps a TIME in milliseconds, and writers use them all whatever its precision says. */
#define STORED_TIME_PRECISION 3

typedef struct SqlType
{
	Oid oid;
	int32 typmod;
} SqlType;

/* A Paimon type's "natural type" is the one that IMPORT FOREIGN SCHEMA declares for it. */
extern SqlType natural_type(const DataType *type);

/* Whether the natural type's Datums are, unchanged, the declared type's. */
extern bool type_needs_no_cast(const DataType *type, SqlType declared);

#endif /* PAIMON_TYPE_MAP_H */
