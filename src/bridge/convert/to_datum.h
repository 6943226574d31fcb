/*
 * to_datum.h
 *	  Single values as Datums of their natural type.
 */
#ifndef PAIMON_TO_DATUM_H
#define PAIMON_TO_DATUM_H

#include "bridge/convert/server_text.h"
#include "vector/value.h"

/* The value is not NULL. */
extern Datum value_to_datum(const DataType *type, Value value, InvalidText invalid);
extern Datum value_to_jsonb(const DataType *type, Value value, InvalidText invalid);

/* An array of one dimension. */
extern Datum array_of_datums(Oid element_oid, Datum *elements, bool *nulls, int count);

/* A copy of the bytes, as text or bytea. */
extern Datum varlena_of(Bytes bytes);

/* What ->> gives for a value that is not NULL, nor a VARIANT that holds only a scalar. */
extern Bytes value_to_json_text(const DataType *type, Value value);

#endif /* PAIMON_TO_DATUM_H */
