/*
 * variant_layout.h
 *	  The binary encoding of VARIANT, for the code that reads and assembles it.
 */
#ifndef PAIMON_VARIANT_LAYOUT_H
#define PAIMON_VARIANT_LAYOUT_H

#include "base/base.h"

#define VARIANT_VERSION 1

/* The low two bits of a value's first byte.  The other six depend on it. */
typedef enum VariantBasicType
{
	BASIC_PRIMITIVE,
	BASIC_SHORT_STRING,
	BASIC_OBJECT,
	BASIC_ARRAY,
} VariantBasicType;

typedef enum VariantPrimitive
{
	PRIMITIVE_NULL,
	PRIMITIVE_TRUE,
	PRIMITIVE_FALSE,
	PRIMITIVE_INT8,
	PRIMITIVE_INT16,
	PRIMITIVE_INT32,
	PRIMITIVE_INT64,
	PRIMITIVE_DOUBLE,
	PRIMITIVE_DECIMAL4,
	PRIMITIVE_DECIMAL8,
	PRIMITIVE_DECIMAL16,
	PRIMITIVE_DATE,
	PRIMITIVE_INSTANT_MICROS,
	PRIMITIVE_TIMESTAMP_MICROS,
	PRIMITIVE_FLOAT,
	PRIMITIVE_BINARY,
	PRIMITIVE_STRING,
	PRIMITIVE_TIME_MICROS,
	PRIMITIVE_INSTANT_NANOS,
	PRIMITIVE_TIMESTAMP_NANOS,
	PRIMITIVE_UUID,
} VariantPrimitive;

/* Little-endian unsigned integers of 1 to 4 bytes each. */
typedef struct VariantTable
{
	const uint8_t *entries;
	int width;
} VariantTable;

/* The metadata. */
typedef struct VariantKeys
{
	uint32_t count;
	VariantTable offsets;
	Bytes text;
} VariantKeys;

typedef struct VariantContainer
{
	bool is_object;
	uint32_t count;
	VariantTable ids;	  /* of an object's keys */
	VariantTable offsets; /* into the contents */
	Bytes contents;
} VariantContainer;

static inline uint32_t
variant_table_at(VariantTable table, size_t index)
{
	uint32_t entry = 0;

	for (int i = 0; i < table.width; i++)
		entry |= (uint32_t) table.entries[index * table.width + i] << (8 * i);
	return entry;
}

/* These check the bounds of what they return. */
extern VariantKeys variant_keys_parse(Bytes metadata);
extern Bytes variant_key(const VariantKeys *keys, uint32_t id);

/* False if the value is neither an object nor an array. */
extern bool variant_container_parse(Bytes value, VariantContainer *container);

#endif /* PAIMON_VARIANT_LAYOUT_H */
