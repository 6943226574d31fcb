/*
 * from_datum.h
 *	  Datums as the values of a Paimon column: exactly, or with an error.
 *
 * A value may borrow from its Datum, and otherwise lives in the current arena.
 */
#ifndef PAIMON_FROM_DATUM_H
#define PAIMON_FROM_DATUM_H

#include "utils/jsonb.h"

#include "bridge/convert/type_map.h"
#include "vector/value.h"

typedef struct ValueConverter ValueConverter;

/* Raises, naming the column, if it cannot be written as the declared type. */
extern ValueConverter *value_converter_create(const Field *field, SqlType declared);

/* The Datum is of the declared type, and not NULL. */
extern void value_converter_convert(const ValueConverter *converter, Datum datum, Value *value);

/* The Datum is of the natural type, and not NULL. */
extern Value value_from_datum(const DataType *type, Datum datum);

/* A NULL inside a nested value, if its type allows one. */
extern Value inner_null_of(const DataType *type);

/* A list of those items, if its type allows as many. */
extern Value list_of(const DataType *type, Value *items, int count);

/* A ROW of those fields, if its type allows the NULLs among them. */
extern Value row_of(const DataType *type, Value *fields);

/* Defined in from_jsonb.c and to_variant.c.  They undo value_to_jsonb(). */
extern Value value_from_jsonb(const DataType *type, Datum datum);
extern Value variant_from_json(const JsonbValue *json);

/* The elements of an array, or the keys and values of an object in turn. */
extern JsonbValue *json_children(const JsonbValue *json, int *count);

#endif /* PAIMON_FROM_DATUM_H */
