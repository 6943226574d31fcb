/*
 * unknown_fields.h
 *	  Fields that a newer Paimon has added to the records of manifests and their lists.
 *
 * They may name files or change a record's meaning, so whatever rewrites a
 * record must either keep them or leave the record alone.
 */
#ifndef PAIMON_UNKNOWN_FIELDS_H
#define PAIMON_UNKNOWN_FIELDS_H

#include "io/file_io.h"
#include "vector/value.h"

/* Whether the file's records have a field, at any depth, that the row type lacks. */
extern bool file_has_unknown_fields(InputFile *file, const DataType *known);

/* Whether a value of an unknown field matters to the caller.  It is not NULL. */
typedef bool (*FieldTest)(const Field *field, Value value);

extern bool field_has_any_value(const Field *field, Value value);

/*
 * The name of an unknown field whose value in some record passes the test, or NULL.
 * FAIL_UNSUPPORTED if a field has a type that cannot be read.
 */
extern const char *file_find_unknown_value(InputFile *file, const DataType *known, FieldTest test);

/* The same for one record, of a type from row_type_widen(). */
extern const char *record_find_unknown_value(Value row, const DataType *type, const DataType *known,
											 FieldTest test);

/* The first row type, followed at each depth by the fields that only the second has. */
extern const DataType *row_type_widen(const DataType *known, const DataType *other);

/* Whether a record of a widened type has a value in one of the added fields. */
extern bool record_uses_unknown_fields(Value record, const DataType *type, const DataType *known);

/* The record as one of a wider type, with NULL in the fields that it lacks. */
extern Value record_widen(Value record, const DataType *type, const DataType *wider);

#endif /* PAIMON_UNKNOWN_FIELDS_H */
