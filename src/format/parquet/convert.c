/*
 * convert.c
 *	  From a column's physical values to the storage of the type that is wanted.
 *
 * Whatever is held as an integer can go through convert_integers(); the common
 * cases have kernels of their own.
 */
#include "format/parquet/convert.h"

#include <math.h>

#include "base/calendar.h"
#include "base/cpu.h"
#include "base/text.h"
#include "format/parquet/values.h"
#include "vector/decimal.h"

#ifdef HAVE_AVX2_KERNELS
#include <immintrin.h>
#endif

static Int128
load_integer(const Converter *converter, const uint8_t *source)
{
	bool is_unsigned = converter->node->annotation.kind == ANNOTATION_UNSIGNED;

	switch (converter->node->physical)
	{
		case PHYSICAL_BOOLEAN:
			return *source != 0;
		case PHYSICAL_INT32:
			return is_unsigned ? (Int128) load_le32(source) : (int32_t) load_le32(source);
		case PHYSICAL_INT64:
			return is_unsigned ? (Int128) load_le64(source) : (int64_t) load_le64(source);
		case PHYSICAL_INT96:
			/* Before 1970, Paimon writes nanoseconds of the day that are negative. */
			return ((Int128) (int32_t) load_le32(source + 8) - JULIAN_DAY_OF_EPOCH) *
					   NANOS_PER_DAY +
				   (int64_t) load_le64(source);
		case PHYSICAL_FIXED:
			return decimal_from_big_endian(bytes_of(source, converter->source_width));
		default:
			return decimal_from_big_endian(*(const Bytes *) source);
	}
}

/* False if the type cannot hold the value. */
static bool
convert_integer(const Converter *converter, const uint8_t *source, Int128 *result)
{
	Int128 value = load_integer(converter, source) * converter->multiplier;

	if (converter->divisor > 1)
		value = floor_div_wide(value, converter->divisor);
	*result = value;

	if (converter->type->kind == TYPE_TINYINT)
		return value == (int8_t) value;
	if (converter->type->kind == TYPE_SMALLINT)
		return value == (int16_t) value;
	if (converter->type->storage == STORAGE_INT32)
		return value == (int32_t) value;
	return converter->type->storage != STORAGE_INT64 || value == (int64_t) value;
}

static void
require_in_range(const Converter *converter, bool fits)
{
	if (!fits)
		fail(FAIL_OUT_OF_RANGE, "a value of Parquet field \"%s\" is out of range for type %s",
			 string_of_bytes(converter->node->name), type_name(converter->type));
}

static void
convert_integers(const Converter *converter, const uint8_t *source, int count, void *target)
{
	for (int i = 0; i < count; i++, source += converter->source_width)
	{
		Int128 value;

		check_interrupts_at(i);
		require_in_range(converter, convert_integer(converter, source, &value));
		if (converter->type->storage == STORAGE_INT32)
			((int32_t *) target)[i] = (int32_t) value;
		else if (converter->type->storage == STORAGE_INT64)
			((int64_t *) target)[i] = (int64_t) value;
		else
			((Int128 *) target)[i] = value;
	}
}

static void
check_small_integers(const Converter *converter, const uint8_t *source, int count, void *target)
{
	uint32_t half_range = converter->type->kind == TYPE_TINYINT ? 1 << 7 : 1 << 15;
	uint32_t seen = 0;

	for (int i = 0; i < count; i++)
		seen |= load_le32(source + i * sizeof(int32_t)) + half_range;
	require_in_range(converter, seen < 2 * half_range);
	memcpy(target, source, count * sizeof(int32_t));
}

static void
widen_int32(const Converter *converter, const uint8_t *source, int count, void *target)
{
	for (int i = 0; i < count; i++)
		((int64_t *) target)[i] = (int32_t) load_le32(source + i * sizeof(int32_t));
}

static void
multiply_int64(const Converter *converter, const uint8_t *source, int count, void *target)
{
	int64_t multiplier = converter->multiplier;
	bool overflow = false;

	for (int i = 0; i < count; i++)
		overflow |= __builtin_mul_overflow((int64_t) load_le64(source + i * sizeof(int64_t)),
										   multiplier, (int64_t *) target + i);
	require_in_range(converter, !overflow);
}

#ifdef HAVE_AVX2_KERNELS

/* Does four values at a time, and returns how many it did. */
TARGET_AVX2 static int
swap_narrow_decimals_avx2(const uint8_t *source, size_t width, int count, int64_t *target)
{
	uint8_t order[16];

	for (size_t i = 0; i < sizeof(order); i++)
		order[i] = i % 8 < width ? (i / 8 + 1) * width - 1 - i % 8 : 0x80;

	__m256i shuffle = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *) order));
	__m256i sign = _mm256_set1_epi64x((int64_t) (UINT64_C(1) << (width * 8 - 1)));
	int done = 0;

	for (; count - done >= 4; done += 4, source += 4 * width)
	{
		__m256i stored = _mm256_loadu2_m128i((const __m128i_u *) (source + 2 * width),
											 (const __m128i_u *) source);
		__m256i swapped = _mm256_shuffle_epi8(stored, shuffle);

		/* Flipping the sign bit and subtracting it extends the sign. */
		_mm256_storeu_si256((__m256i_u *) (target + done),
							_mm256_sub_epi64(_mm256_xor_si256(swapped, sign), sign));
	}
	return done;
}

#endif /* HAVE_AVX2_KERNELS */

/* Big-endian decimals of at most 8 bytes, to 64 bits. */
static void
swap_narrow_decimals(const Converter *converter, const uint8_t *source, int count, void *target)
{
	size_t width = converter->source_width;
	int done = 0;

#ifdef HAVE_AVX2_KERNELS
	if (count >= 32 && cpu_use_avx2())
		done = swap_narrow_decimals_avx2(source, width, count, target);
#endif
	for (int i = done; i < count; i++)
		((int64_t *) target)[i] = (int64_t) load_be64(source + i * width) >> (64 - width * 8);
}

/* Those of at most 16 bytes, to 128 bits. */
static void
swap_wide_decimals(const Converter *converter, const uint8_t *source, int count, void *target)
{
	size_t width = converter->source_width;

	for (int i = 0; i < count; i++, source += width)
	{
		UInt128 bits = (UInt128) load_be64(source) << 64 | load_be64(source + 8);

		((Int128 *) target)[i] = (Int128) bits >> (128 - width * 8);
	}
}

static void
point_at_fixed(const Converter *converter, const uint8_t *source, int count, void *target)
{
	size_t width = converter->source_width;

	for (int i = 0; i < count; i++)
		((Bytes *) target)[i] = bytes_of(source + i * width, width);
}

static double
load_half_float(const uint8_t *source)
{
	uint16_t bits = load_le16(source);
	int exponent = bits >> 10 & 0x1f;
	int fraction = bits & 0x3ff;
	double magnitude = exponent == 0x1f ? (fraction ? NAN : INFINITY)
					   : exponent == 0	? ldexp(fraction, -24)
										: ldexp(fraction + 0x400, exponent - 25);

	return bits & 0x8000 ? -magnitude : magnitude;
}

static double
convert_real(const Converter *converter, const uint8_t *source)
{
	float single;
	double real;

	if (converter->node->physical == PHYSICAL_FIXED)
		return load_half_float(source);
	if (converter->node->physical == PHYSICAL_FLOAT)
	{
		memcpy(&single, source, sizeof(single));
		return single;
	}
	memcpy(&real, source, sizeof(real));
	return converter->type->storage == STORAGE_FLOAT ? (float) real : real;
}

static void
convert_reals(const Converter *converter, const uint8_t *source, int count, void *target)
{
	for (int i = 0; i < count; i++, source += converter->source_width)
	{
		if (converter->type->storage == STORAGE_FLOAT)
			((float *) target)[i] = (float) convert_real(converter, source);
		else
			((double *) target)[i] = convert_real(converter, source);
	}
}

static bool
column_can_hold(const SchemaNode *node, const DataType *type)
{
	PhysicalType physical = node->physical;
	AnnotationKind annotation = node->annotation.kind;
	bool is_integer = physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
	bool is_bytes = physical == PHYSICAL_BYTE_ARRAY || physical == PHYSICAL_FIXED;

	/* To go by either the type or the annotation here would misplace the point. */
	if (annotation == ANNOTATION_DECIMAL && node->annotation.scale != type->scale)
		return false;

	if (type->storage == STORAGE_BYTES)
		return is_bytes;
	if (type->kind == TYPE_BOOLEAN)
		return physical == PHYSICAL_BOOLEAN;
	if (type->kind == TYPE_DECIMAL)
		return is_integer ||
			   (is_bytes && (annotation == ANNOTATION_DECIMAL || annotation == ANNOTATION_NONE));
	if (type_is_floating(type))
		return physical == PHYSICAL_FLOAT || physical == PHYSICAL_DOUBLE ||
			   (physical == PHYSICAL_FIXED && annotation == ANNOTATION_FLOAT16 &&
				node->fixed_length == 2);
	if (type_is_timestamp(type))
		return physical == PHYSICAL_INT64 || physical == PHYSICAL_INT96;
	return is_integer && (type->kind != TYPE_DATE || physical == PHYSICAL_INT32);
}

/* Fractional digits of a second in the column's unit. */
static int
stored_time_digits(const SchemaNode *node, const DataType *type)
{
	if (node->physical == PHYSICAL_INT96)
		return 9;
	if (node->annotation.kind == ANNOTATION_TIME || node->annotation.kind == ANNOTATION_TIMESTAMP)
		return node->annotation.precision;

	if (type->kind == TYPE_MICRO_TIME)
		return node->physical == PHYSICAL_INT64 ? 6 : 3;

	/* As Paimon guesses when the file does not say. */
	return type_is_timestamp(type) && type->precision > 3 && type->precision <= 6 ? 6 : 3;
}

static ConvertKernel
choose_integer_kernel(const Converter *converter)
{
	PhysicalType physical = converter->node->physical;
	const DataType *type = converter->type;

	if (converter->node->annotation.kind == ANNOTATION_UNSIGNED || converter->divisor > 1)
		return convert_integers;
	if (physical == PHYSICAL_INT64 && type->storage == STORAGE_INT64)
		return converter->multiplier > 1 ? multiply_int64 : NULL;
	if (physical == PHYSICAL_INT32 && type->storage == STORAGE_INT64)
		return converter->multiplier > 1 ? convert_integers : widen_int32;
	if (physical == PHYSICAL_INT32 && type->storage == STORAGE_INT32)
		return type->kind == TYPE_TINYINT || type->kind == TYPE_SMALLINT ? check_small_integers
																		 : NULL;
	if (physical == PHYSICAL_FIXED && converter->source_width <= converter->target_width)
		return type->storage == STORAGE_INT64 ? swap_narrow_decimals : swap_wide_decimals;
	return convert_integers;
}

static ConvertKernel
choose_kernel(const Converter *converter)
{
	PhysicalType physical = converter->node->physical;

	switch (converter->type->storage)
	{
		case STORAGE_BOOLEAN:
			return NULL;
		case STORAGE_FLOAT:
			return physical == PHYSICAL_FLOAT ? NULL : convert_reals;
		case STORAGE_DOUBLE:
			return physical == PHYSICAL_DOUBLE ? NULL : convert_reals;
		case STORAGE_BYTES:
			return physical == PHYSICAL_BYTE_ARRAY ? NULL : point_at_fixed;
		default:
			return choose_integer_kernel(converter);
	}
}

Converter
converter_create(const SchemaNode *node, const DataType *type)
{
	if (!column_can_hold(node, type))
		parquet_fail_mismatch(node, type);

	Converter converter = {
		.node = node,
		.type = type,
		.source_width = physical_width(node),
		.target_width = storage_width(type->storage),
		.multiplier = 1,
		.divisor = 1,
	};

	if (type->kind == TYPE_TIME || type->kind == TYPE_MICRO_TIME || type_is_timestamp(type))
	{
		int wanted = type->kind == TYPE_TIME ? 3 : type->storage == STORAGE_INT64 ? 6 : 9;
		int gained = wanted - stored_time_digits(node, type);

		converter.multiplier = (int64_t) power_of_ten(GREATER(gained, 0));
		converter.divisor = (int64_t) power_of_ten(GREATER(-gained, 0));
	}
	converter.kernel = choose_kernel(&converter);
	return converter;
}

void
converter_run(const Converter *converter, const void *source, int count, void *target)
{
	if (converter->kernel)
		converter->kernel(converter, source, count, target);
	else if (source != target)
		memcpy(target, source, count * converter->target_width);
}

Value
converter_bound(const Converter *converter, Bytes stored)
{
	bool is_array = converter->node->physical == PHYSICAL_BYTE_ARRAY;
	Int128 integer;

	if (!stored.data)
		return NULL_VALUE;
	if (converter->type->storage == STORAGE_BYTES)
		return value_of_bytes(stored);
	if (stored.length == 0 || stored.length > sizeof(Int128) ||
		(!is_array && stored.length != converter->source_width))
		return NULL_VALUE;
	if (type_is_floating(converter->type))
		return value_of_real(convert_real(converter, stored.data));
	if (!convert_integer(converter, is_array ? (const uint8_t *) &stored : stored.data, &integer))
		return NULL_VALUE;
	return value_of_integer(integer);
}
