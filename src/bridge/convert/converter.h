/*
 * converter.h
 *	  A column's vectors as Datums of the type that a foreign table declares.
 */
#ifndef PAIMON_CONVERTER_H
#define PAIMON_CONVERTER_H

#include "bridge/convert/to_datum.h"
#include "bridge/convert/type_map.h"
#include "vector/vector.h"

typedef struct DatumConverter DatumConverter;

/* Raises, naming the column, if it cannot be read as the declared type. */
extern DatumConverter *datum_converter_create(const Field *field, SqlType declared,
											  InvalidText invalid);

/* Whether a condition on the stored values says the same as one on the Datums. */
extern bool datum_converter_is_faithful(const DatumConverter *converter);

/*
 * Converts the selected rows, to positions 0, 1, ... of the arrays.  The Datums
 * are valid as long as the current arena, or until the next call.
 */
extern void datum_converter_convert(DatumConverter *converter, const Vector *vector,
									Selection selection, Datum *values, bool *nulls);

#endif /* PAIMON_CONVERTER_H */
