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

/* The first row type, followed at each depth by the fields that only the second has. */
extern const DataType *row_type_widen(const DataType *known, const DataType *other);

/* Whether a record of a widened type has a value in one of the added fields. */
extern bool record_uses_unknown_fields(Value record, const DataType *type, const DataType *known);

/* The record as one of a wider type, with NULL in the fields that it lacks. */
extern Value record_widen(Value record, const DataType *type, const DataType *wider);

#endif /* PAIMON_UNKNOWN_FIELDS_H */
