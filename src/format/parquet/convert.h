/*
 * convert.h
 *	  From a column's physical values to the storage of the type that is wanted.
 *
 * Sources are in the form that values.h describes, and are followed by
 * BUFFER_PADDING readable bytes.  No conversion changes the order of values.
 */
#ifndef PAIMON_CONVERT_H
#define PAIMON_CONVERT_H

#include "format/parquet/parquet_schema.h"
#include "vector/vector.h"

typedef struct Converter Converter;

typedef void (*ConvertKernel)(const Converter *converter, const uint8_t *source, int count,
							  void *target);

struct Converter
{
	const SchemaNode *node;
	const DataType *type;
	size_t source_width;
	size_t target_width;
	ConvertKernel kernel; /* NULL if the two forms are the same */

	/* For a change in the unit of time; at least one is 1. */
	int64_t multiplier;
	int64_t divisor;
};

/* Fails if the column cannot hold that type. */
extern Converter converter_create(const SchemaNode *node, const DataType *type);

/* A value that the type cannot hold is FAIL_OUT_OF_RANGE.  Strings point into the source. */
extern void converter_run(const Converter *converter, const void *source, int count, void *target);

/* A minimum or maximum as statistics store it; NULL if it is absent or will not do. */
extern Value converter_bound(const Converter *converter, Bytes stored);

#endif /* PAIMON_CONVERT_H */
