/*
 * parquet_schema.h
 *	  The tree of groups and columns that a Parquet file declares.
 */
#ifndef PAIMON_PARQUET_SCHEMA_H
#define PAIMON_PARQUET_SCHEMA_H

#include "format/parquet/thrift.h"
#include "vector/type.h"

/* An INT96 counts days from the start of the Julian period. */
#define JULIAN_DAY_OF_EPOCH 2440588

/* These two are numbered as in the file. */
typedef enum PhysicalType
{
	PHYSICAL_BOOLEAN,
	PHYSICAL_INT32,
	PHYSICAL_INT64,
	PHYSICAL_INT96,
	PHYSICAL_FLOAT,
	PHYSICAL_DOUBLE,
	PHYSICAL_BYTE_ARRAY,
	PHYSICAL_FIXED,
	PHYSICAL_GROUP, /* ours, for a node that is not a column */
} PhysicalType;

typedef enum Repetition
{
	REPETITION_REQUIRED,
	REPETITION_OPTIONAL,
	REPETITION_REPEATED,
} Repetition;

typedef enum AnnotationKind
{
	ANNOTATION_NONE,
	ANNOTATION_STRING,
	ANNOTATION_MAP,
	ANNOTATION_LIST,
	ANNOTATION_DECIMAL,
	ANNOTATION_DATE,
	ANNOTATION_TIME,
	ANNOTATION_TIMESTAMP,
	ANNOTATION_SIGNED,
	ANNOTATION_UNSIGNED,
	ANNOTATION_ALWAYS_NULL,
	ANNOTATION_UUID,
	ANNOTATION_FLOAT16,
	ANNOTATION_VARIANT,
	ANNOTATION_OTHER, /* one whose order we do not know */
} AnnotationKind;

/* A logical type, or the converted type of an older file. */
typedef struct Annotation
{
	AnnotationKind kind;
	int32_t precision; /* a decimal's digits, an integer's bits, or 3, 6 or 9 for a time's unit */
	int32_t scale;
	bool is_instant;
} Annotation;

typedef struct SchemaNode
{
	Bytes name;
	int32_t field_id; /* or NO_FIELD_ID */
	PhysicalType physical;
	Repetition repetition;
	Annotation annotation;
	int32_t fixed_length;

	/* Counts of the optional or repeated nodes, and of the repeated, from the root to here. */
	int definition_level;
	int repetition_level;

	struct SchemaNode *children;
	int nchildren;
	int column; /* position among the file's columns, if this is one */
} SchemaNode;

/* Where a list's levels come from, and what its elements are. */
typedef struct ListLayout
{
	const SchemaNode *repeated;
	const SchemaNode *element; /* in the older layouts, the repeated node itself */
} ListLayout;

/* Reads the footer's list of schema elements. */
extern const SchemaNode *parquet_schema_parse(Thrift *thrift, int *ncolumns);

/* NULL if there is none.  Looking from the child after the last match makes a wide row cheap. */
extern const SchemaNode *parquet_find_child(const SchemaNode *group, const char *name, int from);

/*
 * False if the node is no list or map.  A repeated node is a list of itself,
 * unless it is being taken as that list's element.
 */
extern bool parquet_list_layout(const SchemaNode *node, bool as_element, bool is_map,
								ListLayout *layout);

/* The type that the node's own declaration suggests. */
extern const DataType *parquet_suggest_type(const SchemaNode *node, bool as_element);

/* A ROW of a group's fields, whatever the group is annotated as. */
extern const DataType *parquet_suggest_row_type(const SchemaNode *group);

extern NORETURN void parquet_fail_mismatch(const SchemaNode *node, const DataType *type);

#endif /* PAIMON_PARQUET_SCHEMA_H */
