/*
 * datum_vector.c
 *	  Between Datums of any SQL type and column vectors.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/slab.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/temporal.h"
#include "bridge/convert/to_datum.h"
#include "vector/decimal.h"
#include "vector/selection.h"

const DataType *
datum_type_of(Oid type)
{
	DataType *result = mem_new(DataType);
	int16 length;
	bool by_value;

	get_typlenbyval(type, &length, &by_value);
	result->kind = TYPE_DATUM;
	result->storage = by_value ? STORAGE_INT64 : STORAGE_BYTES;
	result->precision = length;
	return result;
}

const DataType *
vector_type_of(Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return type_scalar(TYPE_BOOLEAN);
		case INT2OID:
			return type_scalar(TYPE_SMALLINT);
		case INT4OID:
			return type_scalar(TYPE_INT);
		case INT8OID:
			return type_scalar(TYPE_BIGINT);
		case FLOAT4OID:
			return type_scalar(TYPE_FLOAT);
		case FLOAT8OID:
			return type_scalar(TYPE_DOUBLE);
		case BYTEAOID:
			return type_scalar(TYPE_VARBINARY);
		case TEXTOID:
		case VARCHAROID:
			return GetDatabaseEncoding() == PG_UTF8 ? type_scalar(TYPE_VARCHAR)
													: datum_type_of(type);
		default:
			return datum_type_of(type);
	}
}

static Vector *
allocate_with_nulls(const DataType *type, const bool *nulls, Selection selection, int nrows)
{
	Vector *vector = vector_allocate(type, nrows);

	if (memchr(nulls, true, selection.count))
	{
		vector->nulls = mem_alloc_zero(nrows);
		for (int i = 0; i < selection.count; i++)
			vector->nulls[selection_row(selection, i)] = nulls[i];
	}
	return vector;
}

/* Equal values must be equal words, but a short Datum's upper bits depend on where it was made. */
static inline int64_t
word_of(Datum datum, int length)
{
	int unused_bits = 64 - 8 * length;

	return (int64_t) ((uint64_t) datum << unused_bits) >> unused_bits;
}

static inline Bytes
whole_datum(Datum datum, int length)
{
	if (length != -1)
		return bytes_of(DatumGetPointer(datum), datumGetSize(datum, false, length));

	const struct varlena *plain = PG_DETOAST_DATUM(datum);

	return bytes_of(plain, VARSIZE(plain));
}

static inline Bytes
varlena_contents(Datum datum)
{
	const struct varlena *packed = PG_DETOAST_DATUM_PACKED(datum);

	return bytes_of(VARDATA_ANY(packed), VARSIZE_ANY_EXHDR(packed));
}

static bool
has_stored_form(const DataType *type, Datum datum)
{
	if (type->kind == TYPE_DATE)
		return !DATE_NOT_FINITE(DatumGetDateADT(datum));
	return !TIMESTAMP_NOT_FINITE(DatumGetTimestamp(datum)) &&
		   DatumGetTimestamp(datum) <= INT64_MAX - EPOCH_MICROS;
}

/* The expression may use datum. */
#define STORE_EACH(Type, expression) \
	do \
	{ \
		for (int i = 0; i < selection.count; i++) \
		{ \
			Datum datum = values[i]; \
			((Type *) vector->values)[selection_row(selection, i)] = \
				nulls[i] ? (Type){0} : (expression); \
		} \
		return vector; \
	} while (0)

const Vector *
vector_from_datums(const DataType *type, const Datum *values, const bool *nulls,
				   Selection selection, int nrows)
{
	Vector *vector = allocate_with_nulls(type, nulls, selection, nrows);

	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			STORE_EACH(uint8_t, DatumGetBool(datum));
		case TYPE_SMALLINT:
			STORE_EACH(int32_t, DatumGetInt16(datum));
		case TYPE_INT:
			STORE_EACH(int32_t, DatumGetInt32(datum));
		case TYPE_BIGINT:
			STORE_EACH(int64_t, DatumGetInt64(datum));
		case TYPE_FLOAT:
			STORE_EACH(float, DatumGetFloat4(datum));
		case TYPE_DOUBLE:
			STORE_EACH(double, DatumGetFloat8(datum));
		case TYPE_DATE:
			STORE_EACH(int32_t, has_stored_form(type, datum) ? DatumGetDateADT(datum) + EPOCH_DAYS
															 : INT32_MIN);
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMP_LTZ:
			STORE_EACH(int64_t, has_stored_form(type, datum)
									? DatumGetTimestamp(datum) + EPOCH_MICROS
									: INT64_MIN);
		case TYPE_VARCHAR:
		case TYPE_VARBINARY:
			STORE_EACH(Bytes, varlena_contents(datum));
		case TYPE_DATUM:
			if (type->storage == STORAGE_INT64)
				STORE_EACH(int64_t, word_of(datum, type->precision));
			STORE_EACH(Bytes, whole_datum(datum, type->precision));
		default:
			elog(ERROR, "Datums cannot be stored as %s", type_name(type));
	}
}

/* Sets *shown to the numeric's own scale. False if it does not fit a DECIMAL of the given one. */
static bool
unscaled_at(Datum numeric, int scale, Int128 *unscaled, uint8_t *shown)
{
	NumericParts parts;

	if (!numeric_parts(numeric, &parts) || parts.scale > scale ||
		!numeric_unscaled(&parts, unscaled))
		return false;
	*shown = (uint8_t) parts.scale;
	return (parts.scale == scale || decimal_rescale(*unscaled, parts.scale, scale, unscaled)) &&
		   decimal_fits(*unscaled, MAX_DECIMAL_PRECISION);
}

static const Vector *
try_from_numerics(int scale, const Datum *values, const bool *nulls, Selection selection, int nrows)
{
	Vector *vector =
		allocate_with_nulls(decimal_type_in(STORAGE_INT128, scale), nulls, selection, nrows);
	Int128 *wide = vector->values;
	uint8_t *scales = memset(mem_alloc(nrows), scale, nrows);
	bool all_narrow = true;

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);

		wide[row] = 0;
		if (!nulls[i] && !unscaled_at(values[i], scale, &wide[row], &scales[row]))
			return NULL;
		if (scales[row] != scale)
			vector->scales = scales;
		all_narrow &= decimal_fits(wide[row], MAX_NARROW_PRECISION);
	}
	if (all_narrow)
	{
		int64_t *narrow = mem_alloc(nrows * sizeof(int64_t));

		FOR_EACH_ROW(selection, narrow[row] = (int64_t) wide[row]);
		vector->type = decimal_type_in(STORAGE_INT64, scale);
		vector->values = narrow;
	}
	return vector;
}

const Vector *
vector_try_from_datums(const DataType *type, const Datum *values, const bool *nulls,
					   Selection selection, int nrows)
{
	if (type->kind == TYPE_DECIMAL)
		return try_from_numerics(type->scale, values, nulls, selection, nrows);
	for (int i = 0; (type->kind == TYPE_DATE || type_is_timestamp(type)) && i < selection.count;
		 i++)
	{
		if (!nulls[i] && !has_stored_form(type, values[i]))
			return NULL;
	}
	return vector_from_datums(type, values, nulls, selection, nrows);
}

static inline Datum
numeric_at(Slab *slab, const Vector *vector, int row)
{
	int scale = vector->type->scale;
	Int128 unscaled = vector->type->storage == STORAGE_INT64 ? VECTOR_AT(int64_t, vector, row)
															 : VECTOR_AT(Int128, vector, row);

	if (vector->scales && vector->scales[row] != scale)
	{
		unscaled /= power_of_ten(scale - vector->scales[row]);
		scale = vector->scales[row];
	}

	size_t size = numeric_build(unscaled, scale, slab_reserve(slab, MAX_BUILT_NUMERIC_SIZE));

	return PointerGetDatum(slab_alloc(slab, size));
}

typedef struct ConvertedText
{
	Bytes string;
	Datum datum;
} ConvertedText;

/* A join repeats a row for each of its matches. They share one copy of its text. */
static inline Datum
text_of(Bytes string, ConvertedText *last)
{
	if (!last->datum || string.data != last->string.data || string.length != last->string.length)
		*last = (ConvertedText){string, varlena_of(text_to_server(string, INVALID_TEXT_ERROR))};
	return last->datum;
}

/* The expression may use row. */
#define LOAD_EACH(expression) \
	do \
	{ \
		for (int i = 0; i < selection.count; i++) \
		{ \
			int row = selection_row(selection, i); \
			nulls[i] = vector_is_null(vector, row); \
			values[i] = nulls[i] ? (Datum) 0 : (expression); \
		} \
		return; \
	} while (0)

void
vector_to_datums(const Vector *vector, Selection selection, Datum *values, bool *nulls)
{
	const DataType *type = vector->type;
	Slab slab = {0};
	ConvertedText last = {0};

	switch (type->kind)
	{
		case TYPE_DATUM:
			if (type->storage == STORAGE_INT64)
				LOAD_EACH((Datum) VECTOR_AT(int64_t, vector, row));
			LOAD_EACH(PointerGetDatum(VECTOR_AT(Bytes, vector, row).data));
		case TYPE_INT:
			LOAD_EACH(Int32GetDatum(VECTOR_AT(int32_t, vector, row)));
		case TYPE_BIGINT:
			LOAD_EACH(Int64GetDatum(VECTOR_AT(int64_t, vector, row)));
		case TYPE_DOUBLE:
			LOAD_EACH(Float8GetDatum(VECTOR_AT(double, vector, row)));
		case TYPE_DECIMAL:
			LOAD_EACH(numeric_at(&slab, vector, row));
		case TYPE_VARCHAR:
			LOAD_EACH(text_of(VECTOR_AT(Bytes, vector, row), &last));
		default:
			LOAD_EACH(value_to_datum(type, vector_get(vector, row), INVALID_TEXT_ERROR));
	}
}
