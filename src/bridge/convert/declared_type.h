/*
 * declared_type.h
 *	  How the SQL type that a column declares relates to its Paimon type.
 *
 * Reading (converter.c) and writing (from_datum.c) both follow these rules, so
 * that a column can be written as whatever it can be read as.
 */
#ifndef PAIMON_DECLARED_TYPE_H
#define PAIMON_DECLARED_TYPE_H

#include "access/tupdesc.h"

#include "bridge/convert/type_map.h"

/* How a stored value becomes one of the declared type or, for a domain, of its base type. */
typedef enum Conversion
{
	CONVERSION_NONE,	  /* it cannot */
	CONVERSION_CAST,	  /* by the assignment cast from its natural type */
	CONVERSION_TEXT,	  /* a string, by the type's input function: uuid, json, jsonb, enums */
	CONVERSION_ARRAY,	  /* element by element */
	CONVERSION_COMPOSITE, /* a ROW, field by field */
} Conversion;

extern Conversion conversion_of(const DataType *type, SqlType declared);

/* The type beneath any domains. */
extern SqlType sql_base_type(SqlType declared);

/* For CONVERSION_ARRAY. */
extern SqlType sql_element_type(SqlType array);

/* In UTF-8, for messages. */
extern const char *sql_type_name(SqlType type);

/* A composite type's attributes, matched by name with the fields of a ROW. */
typedef struct CompositeMatch
{
	TupleDesc desc;
	int *positions; /* for each attribute, that of its field; -1 for a dropped one */
} CompositeMatch;

/* Raises if an attribute has no field.  A field need not have an attribute. */
extern CompositeMatch composite_match(const Field *row, SqlType declared);

/* An element or a field of the column, named after both for messages. */
extern Field element_of(const Field *list);
extern Field member_of(const Field *row, int position);

/*
 * Whether the declared type is a proper way to show the Paimon type: it needs no
 * cast, or it is one from which create_table makes that type, as uuid is for STRING.
 */
extern bool type_is_shown_by(const DataType *type, SqlType declared);

#endif /* PAIMON_DECLARED_TYPE_H */
