/*
 * comparison.c
 *	  A comparison of a column with SQL values, as a predicate on stored values.
 *
 * Integers, decimals, dates, times and timestamps are all stored as integers,
 * whose order their Datums keep.  So we find by bisection, with the server's
 * own comparison function, which stored values equal an operand.  That is right
 * by construction for every mix of types and scales, for nanoseconds, and for
 * NaN and the infinities.  It serves for a function that keeps the order too.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/buffer.h"
#include "base/compat.h"
#include "base/memory.h"
#include "bridge/convert/temporal.h"
#include "bridge/convert/to_datum.h"
#include "bridge/convert/type_map.h"
#include "compute/kernels/times.h"
#include "fdw/translate/comparison.h"
#include "fdw/translate/monotonic.h"
#include "vector/decimal.h"

/* Stored values from low to high; none if low is the greater. */
typedef struct StoredRange
{
	Int128 low;
	Int128 high;
} StoredRange;

static Translation
exactly(const Predicate *predicate)
{
	return (Translation){predicate, true};
}

static const Predicate *
leaf_of(const Comparison *comparison, PredicateKind kind, Value literal)
{
	return predicate_leaf(kind, comparison->column, comparison->type,
						  mem_copy(&literal, sizeof(literal)), 1);
}

static const Predicate *
not_null(const Comparison *comparison)
{
	return predicate_leaf(PREDICATE_IS_NOT_NULL, comparison->column, comparison->type, NULL, 0);
}

static const Predicate *
list_of(const Comparison *comparison, PredicateKind kind, Value *literals, int count)
{
	if (count == 0)
		return kind == PREDICATE_IN ? predicate_false() : not_null(comparison);
	return predicate_leaf(kind, comparison->column, comparison->type, literals, count);
}

/* From the lower bound up to but excluding the upper; or all but that. */
static const Predicate *
half_open(const Comparison *comparison, Value lower, Value upper, bool negated)
{
	if (negated)
		return predicate_combine(PREDICATE_OR, leaf_of(comparison, PREDICATE_LESS, lower),
								 leaf_of(comparison, PREDICATE_GREATER_EQUAL, upper));
	return predicate_combine(PREDICATE_AND, leaf_of(comparison, PREDICATE_GREATER_EQUAL, lower),
							 leaf_of(comparison, PREDICATE_LESS, upper));
}

/* The stored values that make a valid Datum. */
static StoredRange
domain_of(const DataType *type)
{
	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			return (StoredRange){0, 1};
		case TYPE_TINYINT:
		case TYPE_SMALLINT:
			return (StoredRange){INT16_MIN, INT16_MAX};
		case TYPE_INT:
			return (StoredRange){INT32_MIN, INT32_MAX};
		case TYPE_DATE:
			return (StoredRange){DATETIME_MIN_JULIAN - UNIX_EPOCH_JDATE,
								 DATE_END_JULIAN - UNIX_EPOCH_JDATE - 1};
		case TYPE_TIME:
			return (StoredRange){0, MILLIS_PER_DAY};
		case TYPE_MICRO_TIME:
			return (StoredRange){0, MICROS_PER_DAY};
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMP_LTZ:
			if (type->storage == STORAGE_INT64)
				return (StoredRange){MIN_TIMESTAMP + EPOCH_MICROS, INT64_MAX};
			return (StoredRange){(Int128) (MIN_TIMESTAMP + EPOCH_MICROS) * 1000,
								 ((Int128) END_TIMESTAMP + EPOCH_MICROS) * 1000 - 1};
		default:
			if (type->storage == STORAGE_INT64)
				return (StoredRange){INT64_MIN, INT64_MAX};
			return (StoredRange){-power_of_ten(MAX_DECIMAL_PRECISION),
								 power_of_ten(MAX_DECIMAL_PRECISION)};
	}
}

/* The least stored value in the range that compares to the operand as at least order. */
static Int128
bisect(const Comparison *comparison, FmgrInfo *compare, Datum operand, StoredRange range, int order)
{
	while (range.low <= range.high)
	{
		Int128 middle = range.low + (Int128) (((UInt128) range.high - (UInt128) range.low) / 2);
		Datum datum =
			value_to_datum(comparison->type, value_of_integer(middle), INVALID_TEXT_ERROR);
		Datum subject = comparison->function ? monotonic_apply(comparison->function, datum) : datum;

		if (DatumGetInt32(FunctionCall2(compare, subject, operand)) >= order)
			range.high = middle - 1;
		else
			range.low = middle + 1;
		if (comparison->type->kind == TYPE_DECIMAL)
			pfree(DatumGetPointer(datum));
	}
	return range.low;
}

static StoredRange
find_equal(const Comparison *comparison, FmgrInfo *compare, Datum operand)
{
	StoredRange domain = domain_of(comparison->type);
	Oid oid = comparison->operand_oid;

	/* The keys of lookups, which may come by the million. */
	if (type_is_integer(comparison->type) && (oid == INT4OID || oid == INT8OID))
	{
		Int128 key = oid == INT4OID ? DatumGetInt32(operand) : DatumGetInt64(operand);

		if (key >= domain.low && key <= domain.high)
			return (StoredRange){key, key};
	}

	Int128 low = bisect(comparison, compare, operand, domain, 0);

	/* Only a nanosecond timestamp has many stored values for one Datum, and then 1000. */
	StoredRange rest = {low, LESSER(low + 1000, domain.high)};

	return (StoredRange){low, bisect(comparison, compare, operand, rest, 1) - 1};
}

static bool
clocks_are_steady(pg_time_t instant)
{
	const ZoneRules *zone = (const ZoneRules *) session_timezone;

	return zone_rules_offset_at(zone, instant - 2 * SECONDS_PER_DAY) ==
		   zone_rules_offset_at(zone, instant + 2 * SECONDS_PER_DAY);
}

/* Stored units in a day; 0 for a type that is not a date or a timestamp. */
static Int128
units_per_day(const DataType *type)
{
	return type_is_timestamp(type) ? NANOS_PER_DAY / type_timestamp_unit(type)
								   : type->kind == TYPE_DATE;
}

/*
 * The same for a function of the column. False if the range reaches the end of the
 * values that were tried, or if the function may not keep their order at its ends.
 */
static bool
find_equal_results(const Comparison *comparison, FmgrInfo *compare, Datum operand,
				   StoredRange *equal)
{
	Int128 day = units_per_day(comparison->type);
	StoredRange tried = day == 0 ? domain_of(comparison->type)
								 : (StoredRange){(FIRST_ORDINARY_DAY + EPOCH_DAYS) * day,
												 (LAST_ORDINARY_DAY + EPOCH_DAYS) * day};

	equal->low = bisect(comparison, compare, operand, tried, 0);
	equal->high =
		bisect(comparison, compare, operand, (StoredRange){equal->low, tried.high}, 1) - 1;
	if (equal->low <= tried.low || equal->high >= tried.high)
		return false;
	if (day == 0 || !contain_mutable_functions((Node *) comparison->function))
		return true;
	return clocks_are_steady((pg_time_t) (equal->low * SECONDS_PER_DAY / day)) &&
		   clocks_are_steady((pg_time_t) (equal->high * SECONDS_PER_DAY / day));
}

/* Local times do not keep their order as instants where the clocks change. */
static bool
keeps_order(const Comparison *comparison, Datum operand)
{
	if (comparison->column_oid != TIMESTAMPOID || comparison->operand_oid != TIMESTAMPTZOID ||
		TIMESTAMP_NOT_FINITE(DatumGetTimestampTz(operand)))
		return true;
	return clocks_are_steady(timestamptz_to_time_t(DatumGetTimestampTz(operand)));
}

static const Predicate *
stored_bound(const Comparison *comparison, PredicateKind kind, StoredRange equal)
{
	StoredRange domain = domain_of(comparison->type);
	bool below = kind == PREDICATE_LESS || kind == PREDICATE_LESS_EQUAL;
	Int128 cut =
		kind == PREDICATE_LESS || kind == PREDICATE_GREATER_EQUAL ? equal.low : equal.high + 1;

	/* So that every literal is a value of the column's type. */
	if (cut <= domain.low || cut > domain.high)
		return (cut > domain.high) == below ? not_null(comparison) : predicate_false();
	return leaf_of(comparison, below ? PREDICATE_LESS : PREDICATE_GREATER_EQUAL,
				   value_of_integer(cut));
}

/* A cast that needs no function, such as that to oid, can give the column another order. */
static bool
sorts_as_stored(const Comparison *comparison)
{
	return type_needs_no_cast(comparison->type, (SqlType){comparison->column_oid, -1});
}

static Translation
translate_integers(const Comparison *comparison, PredicateKind kind, const Datum *operands,
				   int count)
{
	Oid family = lookup_type_cache(comparison->column_oid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Oid procedure =
		get_opfamily_proc(family, comparison->column_oid, comparison->operand_oid, BTORDER_PROC);
	bool negated = kind == PREDICATE_NOT_IN;
	const Predicate **parts = mem_new_array(const Predicate *, count + 1);
	int nparts = 0;
	Value *points = mem_new_array(Value, count);
	int npoints = 0;
	FmgrInfo compare;

	if (!OidIsValid(procedure) || !(comparison->function || sorts_as_stored(comparison)))
		return NOT_TRANSLATED;
	fmgr_info(procedure, &compare);

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!keeps_order(comparison, operands[i]))
			return NOT_TRANSLATED;

		StoredRange equal;

		if (!comparison->function)
			equal = find_equal(comparison, &compare, operands[i]);
		else if (!find_equal_results(comparison, &compare, operands[i], &equal))
			return NOT_TRANSLATED;
		if (kind < PREDICATE_IN)
			return exactly(stored_bound(comparison, kind, equal));
		if (equal.low == equal.high)
			points[npoints++] = value_of_integer(equal.low);
		else if (equal.low < equal.high)
			parts[nparts++] = half_open(comparison, value_of_integer(equal.low),
										value_of_integer(equal.high + 1), negated);
	}
	parts[nparts++] = list_of(comparison, kind, points, npoints);
	return exactly(predicate_combine_all(negated ? PREDICATE_AND : PREDICATE_OR, parts, nparts));
}

static bool
text_compares_as_bytes(const Comparison *comparison, bool ordered)
{
	if (comparison->column_oid != TEXTOID || comparison->operand_oid != TEXTOID ||
		!OidIsValid(comparison->collation) || !get_collation_isdeterministic(comparison->collation))
		return false;
	return !ordered || text_sorts_as_utf8(comparison->collation);
}

static bool
stored_literal(const Comparison *comparison, Datum operand, Value *literal)
{
	*literal = (Value){0};
	switch (comparison->operand_oid)
	{
		case FLOAT4OID:
			literal->real = DatumGetFloat4(operand);
			return type_is_floating(comparison->type);
		case FLOAT8OID:
			literal->real = DatumGetFloat8(operand);
			return type_is_floating(comparison->type);
		case BYTEAOID:
		{
			const bytea *bytes = DatumGetByteaPCopy(operand);

			literal->bytes = bytes_of(VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
			return comparison->type->storage == STORAGE_BYTES;
		}
		case UUIDOID:
			literal->bytes = bytes_copy(bytes_of(DatumGetPointer(operand), UUID_BYTES));
			return comparison->type->kind == TYPE_UUID;
		case TEXTOID:
			return type_is_string(comparison->type) &&
				   text_as_stored(TextDatumGetCString(operand), &literal->bytes);
		default:
			return false;
	}
}

Translation
comparison_translate(const Comparison *comparison, PredicateKind kind, const Datum *operands,
					 int count)
{
	if (comparison->type->storage <= STORAGE_INT128)
		return translate_integers(comparison, kind, operands, count);
	if (type_is_string(comparison->type) &&
		!text_compares_as_bytes(comparison, kind < PREDICATE_IN))
		return NOT_TRANSLATED;

	Value *literals = mem_new_array(Value, count);

	for (int i = 0; i < count; i++)
	{
		if (!stored_literal(comparison, operands[i], &literals[i]))
			return NOT_TRANSLATED;
	}
	return exactly(list_of(comparison, kind, literals, count));
}

/* Unescapes a pattern up to its first wildcard, and returns the rest. */
static const char *
take_literal_prefix(const char *pattern, ByteBuffer *prefix)
{
	for (; *pattern && *pattern != '%' && *pattern != '_'; pattern++)
	{
		/* A pattern that ends in an escape is an error, which the operator is left to raise. */
		if (pattern[0] == '\\' && pattern[1] == '\0')
			break;
		buffer_append_byte(prefix, *pattern == '\\' ? *++pattern : *pattern);
	}
	return pattern;
}

Translation
prefix_translate(const Comparison *comparison, Datum operand, bool is_pattern, bool negated)
{
	ByteBuffer prefix = buffer_create(0);
	const char *rest = "%";
	Bytes utf8;

	if (!type_is_string(comparison->type) || !text_compares_as_bytes(comparison, false) ||
		!text_starts_as_utf8() || !text_as_stored(TextDatumGetCString(operand), &utf8))
		return NOT_TRANSLATED;
	if (is_pattern)
		rest = take_literal_prefix((const char *) utf8.data, &prefix);
	else
		buffer_append(&prefix, utf8);

	Value lower = value_of_bytes(buffer_bytes(&prefix));
	bool exact = rest[strspn(rest, "%")] == '\0';

	if (rest[0] == '\0')
		return exactly(leaf_of(comparison, negated ? PREDICATE_NOT_IN : PREDICATE_IN, lower));
	if (prefix.length == 0 || (negated && !exact))
		return NOT_TRANSLATED;

	/* No byte of UTF-8 is 0xff, so the last can always go up by one. */
	uint8_t *upper = mem_copy(prefix.data, prefix.length);

	upper[prefix.length - 1]++;
	return (Translation){
		half_open(comparison, lower, value_of_bytes(bytes_of(upper, prefix.length)), negated),
		exact};
}
