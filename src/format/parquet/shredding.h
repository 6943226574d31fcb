/*
 * shredding.h
 *	  Reassembling VARIANTs whose parts were stored in columns of their own.
 */
#ifndef PAIMON_SHREDDING_H
#define PAIMON_SHREDDING_H

#include "vector/vector.h"

typedef struct Shredding Shredding;

/* From the type of the stored group: a ROW of metadata, value and typed_value. */
extern Shredding *shredding_create(const DataType *stored);

/* Makes a VARIANT vector, in the current arena.  Rows outside the selection are NULL. */
extern Vector *shredding_assemble(const Shredding *shredding, const Vector *stored,
								  Selection selection, const DataType *variant);

#endif /* PAIMON_SHREDDING_H */
