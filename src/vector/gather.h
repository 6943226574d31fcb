/*
 * gather.h
 *	  Making one vector out of rows of several.
 */
#ifndef PAIMON_GATHER_H
#define PAIMON_GATHER_H

#include "vector/vector.h"

typedef struct RowOrigin
{
	int32_t source;
	int32_t row;
} RowOrigin;

/* Row i of the result is origins[i], for each selected i of the nrows. */
extern Vector *vector_gather(const DataType *type, const Vector *const *sources,
							 const RowOrigin *origins, int nrows, Selection selection);

#endif /* PAIMON_GATHER_H */
