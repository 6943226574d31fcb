/*
 * transform.h
 *	  Partition specs, and what a partition's values say about a predicate.
 */
#ifndef PAIMON_TRANSFORM_H
#define PAIMON_TRANSFORM_H

#include "vector/predicate.h"

typedef enum TransformKind
{
	TRANSFORM_IDENTITY,
	TRANSFORM_BUCKET,
	TRANSFORM_TRUNCATE,
	TRANSFORM_YEAR,
	TRANSFORM_MONTH,
	TRANSFORM_DAY,
	TRANSFORM_HOUR,
	TRANSFORM_VOID,
	TRANSFORM_UNKNOWN, /* which a reader can do without */
} TransformKind;

typedef struct PartitionField
{
	int32_t source_id;
	TransformKind transform;
	int32_t parameter; /* buckets, or a width */
} PartitionField;

typedef struct IcebergSpec
{
	int32_t id;
	PartitionField *fields;
	int nfields;
} IcebergSpec;

/* The values of one partition field in some files, as iceberg_value_decode() takes them. */
typedef struct PartitionRange
{
	Bytes lower; /* no data if unknown */
	Bytes upper;
	bool has_null;
	bool only_null;
	bool may_have_nan;
} PartitionRange;

/* The transform is spelled as in "bucket[16]". */
extern PartitionField partition_field_parse(int32_t source_id, const char *transform);

extern bool partition_spec_is_void(const IcebergSpec *spec);

/* There is a range for each field of the spec.  The predicate is over the row type. */
extern bool partition_ranges_may_match(const IcebergSpec *spec, const PartitionRange *ranges,
									   const DataType *row_type, const Predicate *predicate);

#endif /* PAIMON_TRANSFORM_H */
