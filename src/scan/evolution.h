/*
 * evolution.h
 *	  Reading a column that was written under an earlier schema.
 */
#ifndef PAIMON_EVOLUTION_H
#define PAIMON_EVOLUTION_H

#include "base/calendar.h"
#include "vector/vector.h"

typedef struct Evolution Evolution;

/*
 * False for a ROW whose fields have all been replaced, and for a collection of
 * such rows.  Java reads that as NULL, as if the column itself were new.
 */
extern bool evolution_keeps_any(const DataType *from, const DataType *to);

/* NULL if vectors of the one type serve as they are for the other. */
extern const Evolution *evolution_create(const DataType *from, const DataType *to, TimeZone zone);

extern Vector *evolution_apply(const Evolution *evolution, const Vector *source, int nrows,
							   Selection selection);

/* Whether every Value stays as it is, so that old statistics still hold. */
extern bool evolution_keeps_values(const DataType *from, const DataType *to);

#endif /* PAIMON_EVOLUTION_H */
