/*
 * avro_schema.h
 *	  The schema in the header of an Avro file.
 */
#ifndef PAIMON_AVRO_SCHEMA_H
#define PAIMON_AVRO_SCHEMA_H

#include "vector/type.h"

typedef enum AvroKind
{
	AVRO_NULL,
	AVRO_BOOLEAN,
	AVRO_INT,
	AVRO_LONG,
	AVRO_FLOAT,
	AVRO_DOUBLE,
	AVRO_BYTES,
	AVRO_STRING,
	AVRO_FIXED,
	AVRO_ENUM,
	AVRO_RECORD,
	AVRO_ARRAY,
	AVRO_MAP,
	AVRO_UNION,
} AvroKind;

typedef struct AvroType AvroType;

typedef struct AvroMember
{
	const char *name; /* NULL unless it is a field */
	const AvroType *type;
	int32_t field_id; /* Iceberg's, or NO_FIELD_ID */
} AvroMember;

struct AvroType
{
	AvroKind kind;
	const char *logical; /* "" if there is no logical type */
	int64_t size;		 /* of a fixed */
	int64_t precision;	 /* of a decimal */
	int64_t scale;

	/*
	 * A record's fields, a union's branches, or the item of an array or map.  A
	 * map's item is a record of key and value, which is how it is encoded.
	 */
	AvroMember *members;
	int nmembers;

	/* Of the tree, with named types written out wherever they are used. */
	int height;
	int64_t weight;
};

/* Gives a record.  Recursive types are refused. */
extern const AvroType *avro_schema_parse(Bytes text);

extern const char *avro_kind_name(AvroKind kind);

/* T, for a union of T and perhaps null; else the type itself.  The branch is -1 if absent. */
extern const AvroType *avro_type_unwrap(const AvroType *type, int *null_branch);

/* Nanoseconds in the unit of a logical time or timestamp; 0 for any other type. */
extern int64_t avro_type_time_unit(const AvroType *type);

/* The type that Paimon would have written so. */
extern const DataType *avro_type_describe(const AvroType *type);

#endif /* PAIMON_AVRO_SCHEMA_H */
