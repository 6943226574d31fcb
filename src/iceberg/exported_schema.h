/*
 * exported_schema.h
 *	  A Paimon table's columns and partitions as Iceberg's, as its Java library exports them.
 */
#ifndef PAIMON_EXPORTED_SCHEMA_H
#define PAIMON_EXPORTED_SCHEMA_H

#include "base/json.h"
#include "vector/type.h"

#define FIRST_PARTITION_FIELD_ID 1000

/* FAIL_UNSUPPORTED for a column that Iceberg's readers could not read from Paimon's files. */
extern Json *exported_schema(const DataType *row_type, int64_t id);

/* The fields of the only partition spec. */
extern Json *exported_spec_fields(const DataType *partition_type);

/*
 * Adds a schema's names to a name mapping, which starts as an empty array.  False if
 * one of them has stood for another field, so that no mapping is right for every file.
 */
extern bool name_mapping_extend(Json *mapping, const DataType *row_type);

#endif /* PAIMON_EXPORTED_SCHEMA_H */
