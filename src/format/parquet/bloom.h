/*
 * bloom.h
 *	  Parquet's split-block bloom filters.
 */
#ifndef PAIMON_BLOOM_H
#define PAIMON_BLOOM_H

#include "format/parquet/convert.h"
#include "format/parquet/footer.h"

/* False only if the chunk has a filter, and that shows it to hold none of the values. */
extern bool bloom_may_contain(InputFile *file, const ColumnChunk *chunk, const Converter *converter,
							  const Value *values, int nvalues);

#endif /* PAIMON_BLOOM_H */
