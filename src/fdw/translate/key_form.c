/*
 * key_form.c
 *	  SQL's equality and order, as key tables and top-N apply them to vectors.
 *
 * Stored values are compared as they are wherever that gives SQL's answer. All
 * others become Datums, and go to the operator's own functions.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "base/memory.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/server_text.h"
#include "bridge/convert/type_map.h"
#include "fdw/translate/key_form.h"

typedef struct ServerEquality
{
	Equality equality;
	FmgrInfo hash;
	FmgrInfo equal;
	Oid collation;
} ServerEquality;

typedef struct ServerOrder
{
	SortSupportData support;
	bool by_value;
} ServerOrder;

/* The equalities of types passed by value, under which equal values are equal words or numbers. */
static bool
compares_words(Oid function)
{
	switch (function)
	{
		case F_BOOLEQ:
		case F_CHAREQ:
		case F_OIDEQ:
		case F_ENUM_EQ:
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_INT24EQ:
		case F_INT42EQ:
		case F_INT28EQ:
		case F_INT82EQ:
		case F_INT48EQ:
		case F_INT84EQ:
		case F_FLOAT4EQ:
		case F_FLOAT8EQ:
		case F_FLOAT48EQ:
		case F_FLOAT84EQ:
		case F_DATE_EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return true;
		default:
			return false;
	}
}

bool
equality_is_supported(Oid opno, Oid type)
{
	Oid left;
	Oid right;

	op_input_types(opno, &left, &right);
	return compares_words(get_opcode(opno)) ||
		   (left == right && !get_typbyval(type) && op_hashjoinable(opno, type));
}

/* Many nanosecond timestamps make one Datum, and in some encodings, many strings. */
static bool
stands_for_one_datum(const DataType *type)
{
	if (type_is_string(type))
		return text_sorts_as_utf8(C_COLLATION_OID);
	if (type_is_timestamp(type))
		return type->storage == STORAGE_INT64;
	return type->kind != TYPE_DATUM && type->kind != TYPE_JSON && !type_is_nested(type) &&
		   !type_is_varying(type);
}

static bool
stored_forms_compare(Oid function, Oid collation, const DataType *a, const DataType *b)
{
	if (!stands_for_one_datum(a) || !stands_for_one_datum(b))
		return false;
	if (function == F_TEXTEQ)
		return OidIsValid(collation) && get_collation_isdeterministic(collation);
	if (function == F_TIME_EQ)
		return a->kind == b->kind; /* which is the unit */
	if (function == F_NUMERIC_EQ)
		return a->storage == b->storage && a->scale == b->scale;
	return function == F_BYTEAEQ || compares_words(function);
}

static uint32_t
hash_by_server(const Equality *equality, Bytes value)
{
	ServerEquality *self = (ServerEquality *) equality;

	return DatumGetUInt32(
		FunctionCall1Coll(&self->hash, self->collation, PointerGetDatum(value.data)));
}

static bool
equal_by_server(const Equality *equality, Bytes a, Bytes b)
{
	ServerEquality *self = (ServerEquality *) equality;

	return DatumGetBool(FunctionCall2Coll(&self->equal, self->collation, PointerGetDatum(a.data),
										  PointerGetDatum(b.data)));
}

static const Equality *
server_equality(Oid opno, Oid collation)
{
	ServerEquality *self = mem_new(ServerEquality);
	RegProcedure left_hash;
	RegProcedure right_hash;

	if (!get_op_hash_functions(opno, &left_hash, &right_hash))
		elog(ERROR, "could not find hash function for operator %u", opno);
	self->equality = (Equality){hash_by_server, equal_by_server};
	self->collation = collation;
	fmgr_info(left_hash, &self->hash);
	fmgr_info(get_opcode(opno), &self->equal);
	return &self->equality;
}

KeyForm
key_form(Oid opno, Oid collation, const DataType *left, Oid left_sql, const DataType *right,
		 Oid right_sql)
{
	Oid function = get_opcode(opno);

	/* A local table's dates and times take the lake's form, in which they can skip its files. */
	if ((function == F_DATE_EQ || function == F_TIMESTAMP_EQ || function == F_TIMESTAMPTZ_EQ) &&
		stands_for_one_datum(left) != stands_for_one_datum(right))
		left = right = stands_for_one_datum(left) ? left : right;
	if (!stored_forms_compare(function, collation, left, right))
	{
		left = vector_type_of(getBaseType(left_sql));
		right = vector_type_of(getBaseType(right_sql));
	}
	if (stored_forms_compare(function, collation, left, right))
		return (KeyForm){left, right, left->storage > right->storage ? left : right, NULL};

	const DataType *datum = datum_type_of(left_sql);

	return (KeyForm){datum, datum_type_of(right_sql), datum,
					 compares_words(function) ? NULL : server_equality(opno, collation)};
}

bool
type_sorts_as_stored(const DataType *type, Oid sql_type, Oid collation)
{
	if (type_is_string(type))
		return (sql_type == TEXTOID || sql_type == VARCHAROID) && OidIsValid(collation) &&
			   text_sorts_as_utf8(collation);
	return stands_for_one_datum(type) && natural_type(type).oid == sql_type;
}

static int
compare_by_server(Value a, Value b, void *arg)
{
	ServerOrder *order = arg;

	if (order->by_value)
		return order->support.comparator((Datum) a.integer, (Datum) b.integer, &order->support);
	return order->support.comparator(PointerGetDatum(a.bytes.data), PointerGetDatum(b.bytes.data),
									 &order->support);
}

SortKey
sort_key_of(Oid sortop, Oid collation, bool nulls_first, const DataType *type, Oid sql_type)
{
	const TypeCacheEntry *usual = lookup_type_cache(sql_type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	if ((sortop == usual->lt_opr || sortop == usual->gt_opr) &&
		type_sorts_as_stored(type, sql_type, collation))
		return (SortKey){
			.type = type, .descending = sortop == usual->gt_opr, .nulls_first = nulls_first};

	ServerOrder *order = mem_new(ServerOrder);

	order->by_value = get_typbyval(sql_type);
	order->support.ssup_cxt = CurrentMemoryContext;
	order->support.ssup_collation = collation;
	PrepareSortSupportFromOrderingOp(sortop, &order->support);
	return (SortKey){.type = datum_type_of(sql_type),
					 .descending = order->support.ssup_reverse,
					 .nulls_first = nulls_first,
					 .compare = compare_by_server,
					 .arg = order};
}
