/*
 * to_datum.h
 *	  Single values as Datums of their natural type.
 */
#ifndef PAIMON_TO_DATUM_H
#define PAIMON_TO_DATUM_H

#include "vector/value.h"

/* What becomes of a string with a NUL or invalid UTF-8: the column option invalid_text. */
typedef enum InvalidText
{
	INVALID_TEXT_ERROR,
	INVALID_TEXT_REPLACE,
} InvalidText;

/* The value is not NULL. */
extern Datum value_to_datum(const DataType *type, Value value, InvalidText invalid);
extern Datum value_to_jsonb(const DataType *type, Value value, InvalidText invalid);

/* A stored string in the database's encoding.  May return its input. */
extern Bytes text_to_server(Bytes utf8, InvalidText invalid);

/* Whether text under the collation is in the order of its stored bytes. */
extern bool text_sorts_as_utf8(Oid collation);

#endif /* PAIMON_TO_DATUM_H */
