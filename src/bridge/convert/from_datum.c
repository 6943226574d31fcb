/*
 * from_datum.c
 *	  Datums as the values of a Paimon column: exactly, or with an error.
 *
 * PostgreSQL's casts round and truncate without a word, so a value of another
 * type than the natural one is cast there and back, and must come out equal.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "bridge/convert/declared_type.h"
#include "bridge/convert/from_datum.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/server_text.h"
#include "bridge/convert/temporal.h"
#include "vector/decimal.h"

struct ValueConverter
{
	const DataType *type;
	ExprState *cast;	  /* NULL if none is needed */
	ExprState *cast_back; /* NULL if nothing can be lost */
	ExprContext *context;
	TypeCacheEntry *declared;

	/* For an array that is converted element by element */
	ValueConverter *element;

	/* For a composite type */
	CompositeMatch composite;
	ValueConverter **attributes; /* NULL for a dropped one */
};

static NORETURN void
fail_out_of_range(const DataType *type, FailureKind kind)
{
	fail(kind, "value is out of range for Paimon type %s", type_name(type));
}

static NORETURN void
fail_inexact(const DataType *type)
{
	fail_with(FAIL_BAD_VALUE, NULL,
			  "Round it first, or declare the column with the precision to round to.",
			  "value cannot be stored exactly as Paimon type %s", type_name(type));
}

static inline Value
decimal_from_numeric(const DataType *type, Datum numeric)
{
	NumericParts parts;
	UInt128 magnitude = 0;

	if (!numeric_parts(numeric, &parts))
		fail_out_of_range(type, FAIL_OUT_OF_RANGE);
	for (int i = 0; i < parts.ndigits; i++)
	{
		int exponent = (parts.weight - i) * DECIMALS_PER_DIGIT + type->scale;
		uint32 digit = parts.digits[i];

		if (digit == 0)
			continue;
		if (exponent < 0)
		{
			if (exponent <= -DECIMALS_PER_DIGIT || digit % (uint32) power_of_ten(-exponent) != 0)
				fail_inexact(type);
			digit /= (uint32) power_of_ten(-exponent);
			exponent = 0;
		}
		if (exponent >= type->precision || digit >= power_of_ten(type->precision - exponent))
			fail_out_of_range(type, FAIL_OUT_OF_RANGE);
		magnitude += digit * (UInt128) power_of_ten(exponent);
	}
	return value_of_integer(parts.negative ? -(Int128) magnitude : (Int128) magnitude);
}

static Value
timestamp_from_datum(const DataType *type, Timestamp timestamp)
{
	Int128 micros = (Int128) timestamp + EPOCH_MICROS;

	if (TIMESTAMP_NOT_FINITE(timestamp) || micros > INT64_MAX)
		fail_out_of_range(type, FAIL_TIME_OUT_OF_RANGE);
	if (type->precision < 6 && timestamp % (int64) power_of_ten(6 - type->precision) != 0)
		fail_inexact(type);
	return value_of_integer(micros * (1000 / type_timestamp_unit(type)));
}

static size_t
character_count(Bytes utf8)
{
	size_t count = 0;

	for (size_t i = 0; i < utf8.length; i++)
		count += (utf8.data[i] & 0xC0) != 0x80;
	return count;
}

static inline Value
bytes_from_varlena(const DataType *type, Datum datum)
{
	const struct varlena *plain = PG_DETOAST_DATUM_PACKED(datum);
	Bytes bytes = bytes_of(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
	size_t limit = type->precision;

	if (type_is_string(type))
		bytes = text_from_server(bytes);
	if (bytes.length > limit && (!type_is_string(type) || character_count(bytes) > limit))
		fail(FAIL_TOO_LONG, "value is too long for Paimon type %s", type_name(type));
	return value_of_bytes(bytes);
}

Value
inner_null_of(const DataType *type)
{
	if (type->not_null)
		fail(FAIL_NULL_VIOLATION, "value holds a null where Paimon has type %s NOT NULL",
			 type_name(type));
	return NULL_VALUE;
}

Value
list_of(const DataType *type, Value *items, int count)
{
	if (type->kind == TYPE_VECTOR && count != type->precision)
		fail(FAIL_BAD_VALUE, "array of length %d does not fit Paimon type %s", count,
			 type_name(type));
	return value_of_items(items, count);
}

Value
row_of(const DataType *type, Value *fields)
{
	for (int i = 0; i < type->nfields; i++)
	{
		if (fields[i].is_null)
			fields[i] = inner_null_of(type->fields[i].type);
	}
	return value_of_items(fields, type->nfields);
}

/* Without a converter, the elements are of their natural type. */
static Value
list_from_array(const DataType *type, ArrayType *array, const ValueConverter *converter)
{
	if (ARR_NDIM(array) > 1 || (ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] != 1))
		fail_with(FAIL_ARRAY_SHAPE, "It must have one dimension, and start at subscript 1.", NULL,
				  "array cannot be stored as Paimon type %s", type_name(type));

	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	Value *items = mem_new_array(Value, count);
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum element;
	bool is_null;

	for (int i = 0; i < count && array_iterate(iterator, &element, &is_null); i++)
	{
		check_interrupts_at(i);
		if (is_null)
			items[i] = inner_null_of(type->element);
		else if (converter)
			value_converter_convert(converter, element, &items[i]);
		else
			items[i] = value_from_datum(type->element, element);
	}
	return list_of(type, items, count);
}

/* SQL has one NaN, but keys are hashed by their bits, and arithmetic can set a NaN's sign. */
static Value
real_value(double number)
{
	return value_of_real(isnan(number) ? NAN : number);
}

/* Inlined, so that a row's values are built in place. */
static ALWAYS_INLINE Value
convert_natural(const DataType *type, Datum datum)
{
	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			return value_of_integer(DatumGetBool(datum));
		case TYPE_TINYINT:
			if (DatumGetInt16(datum) != (int8) DatumGetInt16(datum))
				fail_out_of_range(type, FAIL_OUT_OF_RANGE);
			return value_of_integer(DatumGetInt16(datum));
		case TYPE_SMALLINT:
			return value_of_integer(DatumGetInt16(datum));
		case TYPE_INT:
			return value_of_integer(DatumGetInt32(datum));
		case TYPE_BIGINT:
			return value_of_integer(DatumGetInt64(datum));
		case TYPE_FLOAT:
			return real_value(DatumGetFloat4(datum));
		case TYPE_DOUBLE:
			return real_value(DatumGetFloat8(datum));
		case TYPE_DECIMAL:
			return decimal_from_numeric(type, datum);
		case TYPE_DATE:
			if (DATE_NOT_FINITE(DatumGetDateADT(datum)))
				fail_out_of_range(type, FAIL_TIME_OUT_OF_RANGE);
			return value_of_integer(DatumGetDateADT(datum) + EPOCH_DAYS);
		case TYPE_TIME:
			if (DatumGetTimeADT(datum) >= USECS_PER_DAY)
				fail_out_of_range(type, FAIL_TIME_OUT_OF_RANGE);
			if (DatumGetTimeADT(datum) % 1000 != 0)
				fail_inexact(type);
			return value_of_integer(DatumGetTimeADT(datum) / 1000);
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMP_LTZ:
			return timestamp_from_datum(type, DatumGetTimestamp(datum));
		default:
			break;
	}
	if (!type_is_nested(type))
		return bytes_from_varlena(type, datum);
	if (type->storage == STORAGE_LIST && !type_is_nested(type->element))
		return list_from_array(type, DatumGetArrayTypeP(datum), NULL);
	return value_from_jsonb(type, datum);
}

Value
value_from_datum(const DataType *type, Datum datum)
{
	return convert_natural(type, datum);
}

static Expr *
make_cast(Oid from, Oid to)
{
	CaseTestExpr *input = makeNode(CaseTestExpr);

	input->typeId = from;
	input->typeMod = -1;

	Node *cast = coerce_to_target_type(NULL, (Node *) input, from, to, -1, COERCION_EXPLICIT,
									   COERCE_IMPLICIT_CAST, -1);

	return cast ? expression_planner((Expr *) cast) : NULL;
}

static void
prepare_casts(ValueConverter *converter, const Field *field, SqlType declared, bool needs_check)
{
	SqlType natural = natural_type(field->type);
	Oid base = getBaseType(declared.oid);
	Expr *cast = make_cast(base, natural.oid);
	Expr *cast_back = make_cast(natural.oid, base);

	converter->declared = lookup_type_cache(base, TYPECACHE_EQ_OPR_FINFO);
	if (!cast || (needs_check && (!cast_back || !OidIsValid(converter->declared->eq_opr))))
		fail_with(FAIL_TYPE_MISMATCH, NULL,
				  string_format("Declare it as %s.", sql_type_name(natural)),
				  "cannot write %s to column \"%s\" of Paimon type %s", sql_type_name(declared),
				  field->name, type_name(field->type));
	converter->cast = ExecInitExpr(cast, NULL);
	converter->cast_back = needs_check ? ExecInitExpr(cast_back, NULL) : NULL;
	converter->context = CreateStandaloneExprContext();
}

static void
prepare_members(ValueConverter *converter, const Field *field, SqlType declared)
{
	CompositeMatch match = composite_match(field, declared);

	converter->composite = match;
	converter->attributes = mem_new_array(ValueConverter *, match.desc->natts);
	for (int i = 0; i < match.desc->natts; i++)
	{
		if (match.positions[i] < 0)
			continue;

		Form_pg_attribute attribute = TupleDescAttr(match.desc, i);
		Field member = member_of(field, match.positions[i]);

		converter->attributes[i] =
			value_converter_create(&member, (SqlType){attribute->atttypid, attribute->atttypmod});
	}
}

ValueConverter *
value_converter_create(const Field *field, SqlType declared)
{
	ValueConverter *converter = mem_new(ValueConverter);
	Oid natural = natural_type(field->type).oid;

	converter->type = field->type;
	if (IsBinaryCoercible(getBaseType(declared.oid), natural))
		return converter;

	Conversion conversion = conversion_of(field->type, declared);

	if (conversion == CONVERSION_ARRAY)
	{
		Field element = element_of(field);

		converter->element = value_converter_create(&element, sql_element_type(declared));
	}
	else if (conversion == CONVERSION_COMPOSITE)
		prepare_members(converter, field, declared);
	else
	{
		/* A value's own text loses nothing, and text that becomes jsonb only its layout. */
		prepare_casts(converter, field, declared,
					  conversion != CONVERSION_TEXT && natural != JSONBOID);
	}
	return converter;
}

static Datum
apply_cast(const ValueConverter *converter, ExprState *cast, Datum datum)
{
	bool is_null;

	converter->context->caseValue_datum = datum;
	converter->context->caseValue_isNull = false;
	datum = ExecEvalExpr(cast, converter->context, &is_null);
	if (is_null)
		fail_inexact(converter->type);
	return datum;
}

static Datum
cast_exactly(const ValueConverter *converter, Datum datum)
{
	Datum natural = apply_cast(converter, converter->cast, datum);

	if (converter->cast_back &&
		!DatumGetBool(FunctionCall2Coll(&converter->declared->eq_opr_finfo,
										converter->declared->typcollation, datum,
										apply_cast(converter, converter->cast_back, natural))))
		fail_inexact(converter->type);
	return natural;
}

/* A field that the composite type lacks is NULL. */
static Value
row_from_composite(const ValueConverter *converter, HeapTupleHeader header)
{
	const DataType *type = converter->type;
	const CompositeMatch *match = &converter->composite;
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Datum *datums = mem_new_array(Datum, match->desc->natts);
	bool *nulls = mem_new_array(bool, match->desc->natts);
	Value *fields = mem_new_array(Value, type->nfields);

	heap_deform_tuple(&tuple, match->desc, datums, nulls);
	for (int i = 0; i < type->nfields; i++)
		fields[i] = NULL_VALUE;
	for (int i = 0; i < match->desc->natts; i++)
	{
		if (converter->attributes[i] && !nulls[i])
			value_converter_convert(converter->attributes[i], datums[i],
									&fields[match->positions[i]]);
	}
	return row_of(type, fields);
}

void
value_converter_convert(const ValueConverter *converter, Datum datum, Value *value)
{
	if (unlikely(converter->element))
		*value = list_from_array(converter->type, DatumGetArrayTypeP(datum), converter->element);
	else if (unlikely(converter->attributes))
		*value = row_from_composite(converter, DatumGetHeapTupleHeader(datum));
	else
		*value = convert_natural(converter->type,
								 converter->cast ? cast_exactly(converter, datum) : datum);
}
