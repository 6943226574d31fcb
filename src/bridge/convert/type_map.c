/*
 * type_map.c
 *	  The PostgreSQL type that stands for each of Paimon's.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "bridge/convert/type_map.h"

static Oid
scalar_oid(const DataType *type)
{
	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			return BOOLOID;
		case TYPE_TINYINT:
		case TYPE_SMALLINT:
			return INT2OID;
		case TYPE_INT:
			return INT4OID;
		case TYPE_BIGINT:
			return INT8OID;
		case TYPE_FLOAT:
			return FLOAT4OID;
		case TYPE_DOUBLE:
			return FLOAT8OID;
		case TYPE_DECIMAL:
			return NUMERICOID;
		case TYPE_CHAR:
		case TYPE_VARCHAR:
			return TEXTOID;
		case TYPE_BINARY:
		case TYPE_VARBINARY:
		case TYPE_BLOB:
		case TYPE_GEOSPATIAL:
			return BYTEAOID;
		case TYPE_DATE:
			return DATEOID;
		case TYPE_UUID:
			return UUIDOID;
		case TYPE_TIME:
		case TYPE_MICRO_TIME:
			return TIMEOID;
		case TYPE_TIMESTAMP:
			return TIMESTAMPOID;
		case TYPE_TIMESTAMP_LTZ:
			return TIMESTAMPTZOID;
		default:
			return JSONBOID;
	}
}

SqlType
natural_type(const DataType *type)
{
	if (type->storage == STORAGE_LIST && !type_is_nested(type->element))
	{
		SqlType element = natural_type(type->element);

		return (SqlType){get_array_type(element.oid), element.typmod};
	}
	if (type->kind == TYPE_DECIMAL)
		return (SqlType){NUMERICOID, (type->precision << 16 | type->scale) + VARHDRSZ};

	/* With these modifiers an INSERT rounds as it would in a heap, and so now() fits. */
	if (type_is_timestamp(type) && type->precision < MAX_TIMESTAMP_PRECISION)
		return (SqlType){scalar_oid(type), type->precision};
	if (type->kind == TYPE_TIME && type->precision <= STORED_TIME_PRECISION)
		return (SqlType){TIMEOID, STORED_TIME_PRECISION};
	return (SqlType){scalar_oid(type), -1};
}

bool
type_needs_no_cast(const DataType *type, SqlType declared)
{
	SqlType natural = natural_type(type);

	if (declared.oid != natural.oid)
		return declared.typmod < 0 && ((natural.oid == TEXTOID && declared.oid == VARCHAROID) ||
									   (natural.oid == INT2OID && declared.oid == INT4OID) ||
									   (type_is_integer(type) && declared.oid == INT8OID));
	if (declared.typmod < 0 || declared.typmod == natural.typmod)
		return true;

	/* A numeric's modifier has the scale in its low half, and the precision in its high. */
	if (type->kind == TYPE_DECIMAL)
		return declared.typmod > natural.typmod &&
			   (declared.typmod - natural.typmod) % 0x10000 == 0;
	if (type->kind == TYPE_TIME)
		return declared.typmod >= STORED_TIME_PRECISION;
	return type_is_timestamp(type) &&
		   declared.typmod >= Min(type->precision, MAX_TIMESTAMP_PRECISION);
}
