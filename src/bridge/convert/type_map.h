/*
 * type_map.h
 *	  The PostgreSQL type that stands for each of Paimon's.
 */
#ifndef PAIMON_TYPE_MAP_H
#define PAIMON_TYPE_MAP_H

#include "vector/type.h"

typedef struct SqlType
{
	Oid oid;
	int32 typmod;
} SqlType;

extern SqlType natural_type(const DataType *type);

/* Whether the natural type's Datums are, unchanged, the declared type's. */
extern bool type_needs_no_cast(const DataType *type, SqlType declared);

#endif /* PAIMON_TYPE_MAP_H */
