/*
 * projection.h
 *	  Finding a table's columns in a data file, by field id.
 */
#ifndef PAIMON_PROJECTION_H
#define PAIMON_PROJECTION_H

#include "iceberg/iceberg_types.h"

typedef struct Projection
{
	const DataType *file_type; /* as the file describes itself */
	bool by_id;
	const Json *name_mapping; /* for a file without ids; NULL if names are to be equal */
} Projection;

/* The mapping is the table's "schema.name-mapping.default", or NULL. */
extern Projection projection_create(const DataType *file_type, Dialect dialect,
									const Json *name_mapping);

/*
 * What to ask the file's decoder for: the field under the file's names at every
 * depth, and in an earlier type where a cast is needed.  False if the file lacks it.
 */
extern bool projection_find(const Projection *projection, const Field *wanted, Field *stored);

#endif /* PAIMON_PROJECTION_H */
