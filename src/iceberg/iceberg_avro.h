/*
 * iceberg_avro.h
 *	  The Avro schemas of Iceberg's manifests, which carry field ids.
 */
#ifndef PAIMON_ICEBERG_AVRO_H
#define PAIMON_ICEBERG_AVRO_H

#include "base/json.h"
#include "vector/type.h"

/*
 * A map's key and value need ids of their own, and an array's element has the id
 * after the array's.  Records get the names that Iceberg's Java library gives them.
 */
extern Json *iceberg_avro_schema(const DataType *row_type, const char *name);

#endif /* PAIMON_ICEBERG_AVRO_H */
