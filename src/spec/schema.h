/*
 * schema.h
 *	  One version of a table's columns, keys and options.
 */
#ifndef PAIMON_SCHEMA_H
#define PAIMON_SCHEMA_H

#include "base/json.h"
#include "vector/type.h"

#define NEWEST_SCHEMA_VERSION 3

/* Values of the option "bucket" that are not a count. */
#define BUCKET_UNASSIGNED (-1)
#define BUCKET_POSTPONED (-2)

typedef struct TableSchema
{
	int64_t id;
	const DataType *row_type;
	StringList partition_keys;
	StringList primary_keys;
	Properties options;	 /* with the defaults of the schema's version made explicit */
	const char *comment; /* may be NULL */
	int64_t time_millis;
	const Json *json; /* as it was parsed */

	const DataType *partition_type; /* the partition columns, in key order */
	const DataType *key_type;		/* the primary key less those, by which files are sorted */
} TableSchema;

/* From a schema file, which may be of an old version. */
extern TableSchema *schema_from_file(const Json *json);

/* From a REST catalog's reply, which has the id elsewhere and no version. */
extern TableSchema *schema_from_catalog(const Json *json, int64_t id);

/* Nested fields count, and in a schema from a file so do dropped ones. */
extern int32_t schema_highest_field_id(const TableSchema *schema);

/* The named columns as a row type; FAIL_DAMAGED if one is not in the schema. */
extern const DataType *schema_project(const TableSchema *schema, StringList names);

static inline bool
schema_has_primary_key(const TableSchema *schema)
{
	return schema->primary_keys.count > 0;
}

#endif /* PAIMON_SCHEMA_H */
