/*
 * extremes.c
 *	  The least and greatest values of a page, a column chunk or a file.
 */
#include "format/parquet/write/extremes.h"

#include <math.h>

#include "format/writer.h"

#define MAX_BOUND_BYTES 64

Extremes
extremes_create(const DataType *type)
{
	return (Extremes){.type = type, .arena = arena_current(), .min = NULL_VALUE, .max = NULL_VALUE};
}

static void
replace(Extremes *extremes, Value *bound, Value value)
{
	if (extremes->type->storage == STORAGE_BYTES)
	{
		Arena *outer = arena_switch(extremes->arena);

		if (!bound->is_null)
			mem_free((void *) bound->bytes.data);
		if (!value.is_null)
			value.bytes =
				bytes_copy(bytes_of(value.bytes.data, LESSER(value.bytes.length, LONGEST_BOUND)));
		arena_switch(outer);
	}
	*bound = value;
}

void
extremes_clear(Extremes *extremes)
{
	replace(extremes, &extremes->min, NULL_VALUE);
	replace(extremes, &extremes->max, NULL_VALUE);
	extremes->has_nan = false;
}

static void
widen(Extremes *extremes, Value min, Value max)
{
	if (extremes->min.is_null || value_compare(extremes->type, min, extremes->min) < 0)
		replace(extremes, &extremes->min, min);
	if (value_compare(extremes->type, max, extremes->max) > 0)
		replace(extremes, &extremes->max, max);
}

#define DEFINE_ADD_INTEGERS(name, Type) \
	static void name(Extremes *extremes, const Type *values, int count) \
	{ \
		Type min = values[0]; \
		Type max = values[0]; \
		for (int i = 1; i < count; i++) \
		{ \
			min = LESSER(min, values[i]); \
			max = GREATER(max, values[i]); \
		} \
		widen(extremes, value_of_integer(min), value_of_integer(max)); \
	}

DEFINE_ADD_INTEGERS(add_booleans, uint8_t)
DEFINE_ADD_INTEGERS(add_int32, int32_t)
DEFINE_ADD_INTEGERS(add_int64, int64_t)
DEFINE_ADD_INTEGERS(add_int128, Int128)

static void
add_reals(Extremes *extremes, const void *values, int count)
{
	bool is_float = extremes->type->storage == STORAGE_FLOAT;
	bool has_nan = false;
	double min = INFINITY;
	double max = -INFINITY;

	for (int i = 0; i < count; i++)
	{
		double value = is_float ? ((const float *) values)[i] : ((const double *) values)[i];

		has_nan |= isnan(value) != 0;
		min = LESSER(value, min);
		max = GREATER(value, max);
	}
	extremes->has_nan |= has_nan;
	widen(extremes, value_of_real(min == 0 ? -0.0 : min), value_of_real(max == 0 ? 0.0 : max));
}

static void
add_strings(Extremes *extremes, const Bytes *values, int count)
{
	Bytes min = values[0];
	Bytes max = values[0];

	for (int i = 1; i < count; i++)
	{
		Bytes value = values[i];

		/* The first byte settles most values. */
		if (value.length > 0 && min.length > 0 && value.data[0] > min.data[0] &&
			value.data[0] < max.data[0])
			continue;
		if (bytes_compare(value, min) < 0)
			min = value;
		else if (bytes_compare(value, max) > 0)
			max = value;
	}
	widen(extremes, value_of_bytes(min), value_of_bytes(max));
}

void
extremes_add(Extremes *extremes, const void *values, int count)
{
	Storage storage = extremes->type->storage;

	if (count == 0)
		return;
	if (storage == STORAGE_BOOLEAN)
		add_booleans(extremes, values, count);
	else if (storage == STORAGE_INT32)
		add_int32(extremes, values, count);
	else if (storage == STORAGE_INT64)
		add_int64(extremes, values, count);
	else if (storage == STORAGE_INT128)
		add_int128(extremes, values, count);
	else if (storage == STORAGE_BYTES)
		add_strings(extremes, values, count);
	else
		add_reals(extremes, values, count);
}

void
extremes_merge(Extremes *extremes, const Extremes *other)
{
	extremes->has_nan |= other->has_nan;
	if (!other->min.is_null)
		widen(extremes, other->min, other->max);
}

static bool
continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

static Bytes
shorten_min(Bytes value, bool is_text)
{
	size_t length = LESSER(value.length, MAX_BOUND_BYTES);

	while (is_text && length > 0 && length < value.length &&
		   continues_character(value.data[length]))
		length--;
	return bytes_copy(bytes_of(value.data, length));
}

/* A prefix whose last byte is raised, where that leaves valid text; else the value as it is. */
static Bytes
shorten_max(Bytes value, bool is_text)
{
	for (size_t length = MAX_BOUND_BYTES; length > 0 && length < value.length; length--)
	{
		uint8_t last = value.data[length - 1];
		bool can_rise =
			is_text ? last != 0x7f && last < 0xbf && !continues_character(value.data[length])
					: last != 0xff;

		if (can_rise)
		{
			uint8_t *bound = mem_copy(value.data, length);

			bound[length - 1]++;
			return bytes_of(bound, length);
		}
	}
	return bytes_copy(value);
}

ColumnStats
extremes_to_stats(const Extremes *extremes)
{
	const DataType *type = extremes->type;
	ColumnStats stats = UNKNOWN_STATS;

	if (!extremes_are_known(extremes))
		return stats;
	stats.min = value_copy(type, extremes->min);
	stats.max = value_copy(type, extremes->max);
	if (type->storage != STORAGE_BYTES)
		return stats;
	if (stats.min.bytes.length == LONGEST_BOUND)
		stats.min.bytes = shorten_min(stats.min.bytes, type_is_string(type));
	if (stats.max.bytes.length == LONGEST_BOUND)
		stats.max.bytes = shorten_max(stats.max.bytes, type_is_string(type));
	return stats.max.bytes.length < LONGEST_BOUND ? stats : UNKNOWN_STATS;
}

bool
extremes_to_bounds(const Extremes *extremes, const LayoutNode *column, StoredBounds *bounds)
{
	const DataType *type = column->type;

	/* Parquet defines no order for INT96. */
	if (!extremes_are_known(extremes) || column->physical == PHYSICAL_INT96)
		return false;
	if (type->storage == STORAGE_BYTES)
	{
		bounds->min = shorten_min(extremes->min.bytes, type_is_string(type));
		bounds->max = shorten_max(extremes->max.bytes, type_is_string(type));
		return bounds->max.length < LONGEST_BOUND;
	}

	Vector *both = vector_create(type, 2);

	vector_append(both, extremes->min);
	vector_append(both, extremes->max);

	const uint8_t *stored = layout_stored_values(column, both->values, 2);

	bounds->min = bytes_of(stored, column->width);
	bounds->max = bytes_of(stored + column->width, column->width);
	return true;
}
