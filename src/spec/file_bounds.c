/*
 * file_bounds.c
 *	  The least and greatest values that manifests record.
 */
#include "spec/file_bounds.h"

#include "base/memory.h"
#include "spec/binary_row.h"
#include "vector/decimal.h"
#include "vector/timestamp.h"

/* About 285,000 years after 1970.  Paimon's timestamps end in the year 9999. */
#define UNREACHED_MILLIS INT64_C(9000000000000000)

ColumnStats
stored_stats_get(const StoredStats *stats, int position, const DataType *type, int64_t row_count)
{
	int64_t nulls = position < stats->nnull_counts ? stats->null_counts[position] : UNKNOWN_COUNT;
	ColumnStats result = {NULL_VALUE, NULL_VALUE, nulls, row_count};

	if (row_count != UNKNOWN_COUNT && nulls > row_count)
		return UNKNOWN_STATS;

	/* If one of the two is garbled, the other may decode only by chance. */
	if (binary_row_has(stats->min_values, position, type) &&
		binary_row_has(stats->max_values, position, type))
	{
		result.min = binary_row_get(stats->min_values, position, type);
		result.max = binary_row_get(stats->max_values, position, type);
	}
	return result;
}

static bool
may_be_misencoded(const DataType *type)
{
	return (type->kind == TYPE_DECIMAL && type->storage == STORAGE_INT128) ||
		   (type_is_timestamp(type) && type->precision > 3);
}

/* Greater than every value of such a type; its negation is less than every value. */
static Int128
beyond_range(const DataType *type)
{
	if (type->kind == TYPE_DECIMAL)
		return power_of_ten(type->precision);
	return timestamp_from_nanos(type, (Int128) UNREACHED_MILLIS * NANOS_PER_MILLI).integer;
}

static bool
key_column_is_garbled(const DataFile *file, int position, const DataType *type)
{
	return may_be_misencoded(type) && !(binary_row_has(file->min_key, position, type) &&
										binary_row_has(file->max_key, position, type));
}

static Bytes
widen_key(const DataFile *file, Bytes key, const DataType *key_type, int sign)
{
	Value *values = mem_new_array(Value, key_type->nfields);

	for (int i = 0; i < key_type->nfields; i++)
	{
		const DataType *type = key_type->fields[i].type;

		values[i] = binary_row_has(key, i, type) || !may_be_misencoded(type)
						? binary_row_get(key, i, type)
						: value_of_integer(0);

		/* NULL sorts first, and is encoded alike by all. */
		if (!values[i].is_null && key_column_is_garbled(file, i, type))
			values[i] = value_of_integer(sign * beyond_range(type));
	}
	return binary_row_encode(key_type, values);
}

const DataFile *
data_file_with_usable_keys(const DataFile *file, const DataType *key_type)
{
	for (int i = 0; i < key_type->nfields; i++)
	{
		if (!key_column_is_garbled(file, i, key_type->fields[i].type))
			continue;

		DataFile *copy = mem_copy(file, sizeof(DataFile));

		copy->min_key = widen_key(file, file->min_key, key_type, -1);
		copy->max_key = widen_key(file, file->max_key, key_type, 1);
		return copy;
	}
	return file;
}

Value
key_bound_get(Bytes key, int position, const DataType *type)
{
	Value value =
		binary_row_has(key, position, type) ? binary_row_get(key, position, type) : NULL_VALUE;

	if (!value.is_null && may_be_misencoded(type) &&
		(value.integer == beyond_range(type) || value.integer == -beyond_range(type)))
		return NULL_VALUE;
	return value;
}
