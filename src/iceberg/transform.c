/*
 * transform.c
 *	  Partition specs, and what a partition's values say about a predicate.
 *
 * A condition's literals go through the transform.  All transforms but the
 * bucket keep the order of values, so they can judge ranges too.
 */
#include "iceberg/transform.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "iceberg/iceberg_values.h"
#include "spec/murmur.h"

typedef struct RangeTest
{
	const IcebergSpec *spec;
	const PartitionRange *ranges;
	const DataType *row_type;
} RangeTest;

PartitionField
partition_field_parse(int32_t source_id, const char *transform)
{
	static const char *const names[] = {
		[TRANSFORM_IDENTITY] = "identity", [TRANSFORM_BUCKET] = "bucket",
		[TRANSFORM_TRUNCATE] = "truncate", [TRANSFORM_YEAR] = "year",
		[TRANSFORM_MONTH] = "month",	   [TRANSFORM_DAY] = "day",
		[TRANSFORM_HOUR] = "hour",		   [TRANSFORM_VOID] = "void",
	};
	char *name = string_lower(transform);
	char *digits = strchr(name, '[');
	TransformKind kind = TRANSFORM_IDENTITY;
	int64_t parameter = 0;

	if (digits)
	{
		*digits++ = '\0';
		digits[strcspn(digits, "]")] = '\0';
		if (!text_parse_integer(digits, &parameter) || parameter > INT32_MAX)
			parameter = 0;
	}
	while (kind < TRANSFORM_UNKNOWN && !string_equal(name, names[kind]))
		kind++;
	if ((kind == TRANSFORM_BUCKET || kind == TRANSFORM_TRUNCATE) && parameter <= 0)
		kind = TRANSFORM_UNKNOWN;
	return (PartitionField){source_id, kind, (int32_t) parameter};
}

bool
partition_spec_is_void(const IcebergSpec *spec)
{
	for (int i = 0; i < spec->nfields; i++)
	{
		if (spec->fields[i].transform != TRANSFORM_VOID)
			return false;
	}
	return true;
}

/* These give NULL where they cannot tell. */
static Value
bucket_of(const DataType *type, Value value, int32_t buckets)
{
	/* Nanoseconds are hashed as microseconds. */
	if (type_is_timestamp(type))
		value.integer = floor_div_wide(value.integer, 1000 / type_timestamp_unit(type));
	if (type_is_floating(type) || type->kind == TYPE_BOOLEAN)
		return NULL_VALUE;
	return value_of_integer((murmur_hash(iceberg_value_encode_wide(type, value), 0) & INT32_MAX) %
							(uint32_t) buckets);
}

static Value
truncated(const DataType *type, Value value, int32_t width)
{
	size_t length = 0;

	if (type_is_integer(type) || type->kind == TYPE_DECIMAL)
		return value_of_integer(floor_div_wide(value.integer, width) * width);
	if (type_is_binary(type))
		return value_of_bytes(
			bytes_of(value.bytes.data, LESSER(value.bytes.length, (size_t) width)));
	if (!type_is_string(type))
		return NULL_VALUE;
	for (int i = 0; i < width && length < value.bytes.length; i++)
	{
		int step =
			utf8_character_width(bytes_of(value.bytes.data + length, value.bytes.length - length));

		if (step == 0)
			return NULL_VALUE;
		length += step;
	}
	return value_of_bytes(bytes_of(value.bytes.data, length));
}

static Value
period_of(const DataType *type, Value value, TransformKind period)
{
	Int128 hours;

	if (type_is_timestamp(type))
		hours = floor_div_wide(value.integer, 3600 * NANOS_PER_SECOND / type_timestamp_unit(type));
	else if (type->kind == TYPE_DATE)
		hours = value.integer * 24;
	else
		return NULL_VALUE;

	int64_t days = (int64_t) floor_div_wide(hours, 24);

	if (period == TRANSFORM_HOUR || period == TRANSFORM_DAY)
		return value_of_integer(period == TRANSFORM_HOUR ? hours : days);

	CivilDate date = civil_from_days(days);

	return value_of_integer(period == TRANSFORM_YEAR ? date.year - 1970
													 : (date.year - 1970) * 12 + date.month - 1);
}

static Value
transform_apply(const PartitionField *field, const DataType *type, Value value)
{
	if (field->transform == TRANSFORM_BUCKET)
		return bucket_of(type, value, field->parameter);
	if (field->transform == TRANSFORM_TRUNCATE)
		return truncated(type, value, field->parameter);
	return period_of(type, value, field->transform);
}

/* Java truncates the least integers to the greatest, as its subtraction overflows. */
static bool
may_have_wrapped(const PartitionField *field, const DataType *type, Value upper)
{
	return field->transform == TRANSFORM_TRUNCATE && type_is_integer(type) &&
		   (upper.integer > INT64_MAX - field->parameter ||
			(upper.integer > INT32_MAX - field->parameter && upper.integer <= INT32_MAX));
}

static bool
transformed_may_match(const PartitionField *field, const PartitionRange *range,
					  const Predicate *leaf)
{
	static const DataType count_type = {.kind = TYPE_BIGINT, .storage = STORAGE_INT64};
	const DataType *type = field->transform == TRANSFORM_TRUNCATE ? leaf->type : &count_type;
	Value lower = iceberg_value_decode(type, range->lower);
	Value upper = iceberg_value_decode(type, range->upper);
	bool looks_down = leaf->kind == PREDICATE_LESS || leaf->kind == PREDICATE_LESS_EQUAL;
	bool looks_up = leaf->kind == PREDICATE_GREATER || leaf->kind == PREDICATE_GREATER_EQUAL;

	if (lower.is_null || upper.is_null || may_have_wrapped(field, leaf->type, upper) ||
		(leaf->kind != PREDICATE_IN &&
		 (field->transform == TRANSFORM_BUCKET || !(looks_down || looks_up))))
		return true;

	/* Up to release 0.10, Java put times before 1970 into the period after their own. */
	if (field->transform >= TRANSFORM_YEAR && lower.integer <= 0)
		lower.integer--;
	for (int i = 0; i < leaf->nliterals; i++)
	{
		Value literal = transform_apply(field, leaf->type, leaf->literals[i]);

		check_interrupts_at(i);
		if (literal.is_null || ((looks_up || value_compare(type, literal, lower) >= 0) &&
								(looks_down || value_compare(type, literal, upper) <= 0)))
			return true;
	}
	return false;
}

static bool
field_may_match(const PartitionField *field, const PartitionRange *range, const Predicate *leaf)
{
	if (leaf->kind == PREDICATE_IS_NULL)
		return range->has_null;
	if (range->only_null)
		return false;
	if (field->transform != TRANSFORM_IDENTITY)
		return transformed_may_match(field, range, leaf);

	/* Java orders UUIDs as signed numbers, and other writers as bytes. */
	if (leaf->type->kind == TYPE_UUID && !bytes_equal(range->lower, range->upper))
		return true;
	return predicate_leaf_may_match(leaf,
									(ColumnStats){iceberg_value_decode(leaf->type, range->lower),
												  iceberg_value_decode(leaf->type, range->upper),
												  UNKNOWN_COUNT, UNKNOWN_COUNT});
}

static bool
leaf_may_match(const Predicate *leaf, const void *arg)
{
	const RangeTest *test = arg;
	int32_t id = test->row_type->fields[leaf->column].id;

	for (int i = 0; i < test->spec->nfields; i++)
	{
		const PartitionField *field = &test->spec->fields[i];

		if (field->source_id == id && field->transform < TRANSFORM_VOID &&
			!field_may_match(field, &test->ranges[i], leaf))
			return false;
	}
	return true;
}

bool
partition_ranges_may_match(const IcebergSpec *spec, const PartitionRange *ranges,
						   const DataType *row_type, const Predicate *predicate)
{
	return predicate_holds(predicate, leaf_may_match, &(RangeTest){spec, ranges, row_type});
}
