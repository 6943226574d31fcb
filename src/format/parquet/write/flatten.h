/*
 * flatten.h
 *	  Taking a field's values apart into Parquet's columns and levels.
 */
#ifndef PAIMON_FLATTEN_H
#define PAIMON_FLATTEN_H

#include "format/parquet/write/chunk.h"

/* Appends to each of the chunks, one for each column of the file, that lie under the node. */
extern void flatten_into(ChunkWriter *const *chunks, const LayoutNode *node, const Vector *vector,
						 Entries entries);

#endif /* PAIMON_FLATTEN_H */
