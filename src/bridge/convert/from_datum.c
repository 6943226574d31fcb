/*
 * from_datum.c
 *	  Datums as the values of a Paimon column: exactly, or with an error.
 *
 * PostgreSQL's casts round and truncate without a word, so a value of another
 * type than the natural one is cast there and back, and must come out equal.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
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
};

static const char *
shown(const DataType *type)
{
	return message_to_server(type_name(type));
}

static NORETURN void
fail_out_of_range(const DataType *type, int sqlstate)
{
	ereport(ERROR, errcode(sqlstate),
			errmsg("value is out of range for Paimon type %s", shown(type)));
	pg_unreachable();
}

static NORETURN void
fail_inexact(const DataType *type)
{
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("value cannot be stored exactly as Paimon type %s", shown(type)),
			errhint("Round it first, or declare the column with the precision to round to."));
	pg_unreachable();
}

static inline Value
decimal_from_numeric(const DataType *type, Datum numeric)
{
	NumericParts parts;
	UInt128 magnitude = 0;

	if (!numeric_parts(numeric, &parts))
		fail_out_of_range(type, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE);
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
			fail_out_of_range(type, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE);
		magnitude += digit * (UInt128) power_of_ten(exponent);
	}
	return value_of_integer(parts.negative ? -(Int128) magnitude : (Int128) magnitude);
}

static Value
timestamp_from_datum(const DataType *type, Timestamp timestamp)
{
	Int128 micros = (Int128) timestamp + EPOCH_MICROS;

	if (TIMESTAMP_NOT_FINITE(timestamp) || micros > INT64_MAX)
		fail_out_of_range(type, ERRCODE_DATETIME_VALUE_OUT_OF_RANGE);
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
		ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
				errmsg("value is too long for Paimon type %s", shown(type)));
	return value_of_bytes(bytes);
}

Value
inner_null_of(const DataType *type)
{
	if (type->not_null)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("value holds a null where Paimon has type %s NOT NULL", shown(type)));
	return NULL_VALUE;
}

Value
list_of(const DataType *type, Value *items, int count)
{
	if (type->kind == TYPE_VECTOR && count != type->precision)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("array of length %d does not fit Paimon type %s", count, shown(type)));
	return value_of_items(items, count);
}

static Value
list_from_array(const DataType *type, ArrayType *array)
{
	if (ARR_NDIM(array) > 1 || (ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] != 1))
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("array cannot be stored as Paimon type %s", shown(type)),
				errdetail("It must have one dimension, and start at subscript 1."));

	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	Value *items = mem_new_array(Value, count);
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum element;
	bool is_null;

	for (int i = 0; i < count && array_iterate(iterator, &element, &is_null); i++)
		items[i] =
			is_null ? inner_null_of(type->element) : value_from_datum(type->element, element);
	return list_of(type, items, count);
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
				fail_out_of_range(type, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE);
			return value_of_integer(DatumGetInt16(datum));
		case TYPE_SMALLINT:
			return value_of_integer(DatumGetInt16(datum));
		case TYPE_INT:
			return value_of_integer(DatumGetInt32(datum));
		case TYPE_BIGINT:
			return value_of_integer(DatumGetInt64(datum));
		case TYPE_FLOAT:
			return value_of_real(DatumGetFloat4(datum));
		case TYPE_DOUBLE:
			return value_of_real(DatumGetFloat8(datum));
		case TYPE_DECIMAL:
			return decimal_from_numeric(type, datum);
		case TYPE_DATE:
			if (DATE_NOT_FINITE(DatumGetDateADT(datum)))
				fail_out_of_range(type, ERRCODE_DATETIME_VALUE_OUT_OF_RANGE);
			return value_of_integer(DatumGetDateADT(datum) + EPOCH_DAYS);
		case TYPE_TIME:
			if (DatumGetTimeADT(datum) >= USECS_PER_DAY)
				fail_out_of_range(type, ERRCODE_DATETIME_VALUE_OUT_OF_RANGE);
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
		return list_from_array(type, DatumGetArrayTypeP(datum));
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

ValueConverter *
value_converter_create(const Field *field, SqlType declared)
{
	ValueConverter *converter = mem_new(ValueConverter);
	SqlType natural = natural_type(field->type);
	Oid base = getBaseType(declared.oid);

	converter->type = field->type;
	if (IsBinaryCoercible(base, natural.oid))
		return converter;

	Expr *cast = make_cast(base, natural.oid);
	Expr *cast_back = make_cast(natural.oid, base);

	/* Text that becomes jsonb loses only its layout. */
	bool needs_check = natural.oid != JSONBOID;

	converter->declared = lookup_type_cache(base, TYPECACHE_EQ_OPR_FINFO);
	if (!cast || (needs_check && (!cast_back || !OidIsValid(converter->declared->eq_opr))))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot write %s to column \"%s\" of Paimon type %s",
				   format_type_with_typemod(declared.oid, declared.typmod),
				   message_to_server(field->name), shown(field->type)),
			errhint("Declare it as %s.", format_type_with_typemod(natural.oid, natural.typmod)));
	converter->cast = ExecInitExpr(cast, NULL);
	converter->cast_back = needs_check ? ExecInitExpr(cast_back, NULL) : NULL;
	converter->context = CreateStandaloneExprContext();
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

void
value_converter_convert(const ValueConverter *converter, Datum datum, Value *value)
{
	*value =
		convert_natural(converter->type, converter->cast ? cast_exactly(converter, datum) : datum);
}
