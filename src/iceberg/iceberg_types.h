/*
 * iceberg_types.h
 *	  Schemas and types, as Iceberg and DataShard spell them.
 */
#ifndef PAIMON_ICEBERG_TYPES_H
#define PAIMON_ICEBERG_TYPES_H

#include "base/json.h"
#include "vector/type.h"

/* The table property that gives ids to the columns of files that have none. */
#define NAME_MAPPING_PROPERTY "schema.name-mapping.default"

typedef enum Dialect
{
	DIALECT_ICEBERG,
	DIALECT_DATASHARD, /* its own format, up to release 0.9 */
} Dialect;

/* A field's default_value is the text of its "initial-default". */
extern const DataType *iceberg_schema_parse(const Json *schema, Dialect dialect);

#endif /* PAIMON_ICEBERG_TYPES_H */
