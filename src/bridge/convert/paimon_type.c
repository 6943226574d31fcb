/*
 * paimon_type.c
 *	  The Paimon type that a new table gets for each of PostgreSQL's.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/bounds.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "bridge/convert/paimon_type.h"
#include "bridge/convert/type_map.h"

/* For numeric without a precision, as in Spark. */
#define DEFAULT_SCALE 18

static DataType *row_type_of(Oid relid, int depth);

/* NULL if Paimon's decimals cannot have that precision or scale. */
static DataType *
decimal_type(int32 typmod)
{
	if (typmod < 0)
		return type_decimal(MAX_DECIMAL_PRECISION, DEFAULT_SCALE);

	/* A negative scale shows here as a large one. */
	int precision = (typmod - VARHDRSZ) >> 16;
	int scale = (typmod - VARHDRSZ) & 0xffff;

	return precision <= MAX_DECIMAL_PRECISION && scale <= precision ? type_decimal(precision, scale)
																	: NULL;
}

DataType *
scalar_type_of(Oid oid, int32 typmod)
{
	static const struct
	{
		Oid oid;
		TypeKind kind;
	} plain[] = {
		{BOOLOID, TYPE_BOOLEAN}, {INT2OID, TYPE_SMALLINT},	 {INT4OID, TYPE_INT},
		{INT8OID, TYPE_BIGINT},	 {FLOAT4OID, TYPE_FLOAT},	 {FLOAT8OID, TYPE_DOUBLE},
		{DATEOID, TYPE_DATE},	 {BYTEAOID, TYPE_VARBINARY}, {TEXTOID, TYPE_VARCHAR},
		{NAMEOID, TYPE_VARCHAR}, {UUIDOID, TYPE_VARCHAR},	 {JSONOID, TYPE_VARCHAR},
	};

	for (int i = 0; i < COUNT_OF(plain); i++)
	{
		if (plain[i].oid == oid)
			return type_scalar(plain[i].kind);
	}
	switch (oid)
	{
		case NUMERICOID:
			return decimal_type(typmod);
		case BPCHAROID:
		case VARCHAROID:
			if (typmod < 0)
				return type_scalar(TYPE_VARCHAR);
			return type_sized(oid == BPCHAROID ? TYPE_CHAR : TYPE_VARCHAR, typmod - VARHDRSZ);
		case TIMEOID:
			return type_sized(TYPE_TIME, typmod < 0 ? STORED_TIME_PRECISION
													: Min(typmod, STORED_TIME_PRECISION));
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return type_sized(oid == TIMESTAMPOID ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_LTZ,
							  typmod < 0 ? 6 : typmod);
		case JSONBOID:
			return type_variant();
		default:
			return type_is_enum(oid) ? type_scalar(TYPE_VARCHAR) : NULL;
	}
}

static DataType *
paimon_type(const char *column, Oid declared, int32 declared_typmod, int depth)
{
	int32 typmod = declared_typmod;
	Oid oid = getBaseTypeAndTypmod(declared, &typmod);

	if (depth > MAX_NESTING)
		fail(FAIL_LIMIT, "a type is nested more than %d levels deep", MAX_NESTING);
	if (type_is_array(oid))
		return type_array(paimon_type(column, get_element_type(oid), typmod, depth + 1));

	DataType *type = get_typtype(oid) == TYPTYPE_COMPOSITE
						 ? row_type_of(get_typ_typrelid(oid), depth + 1)
						 : scalar_type_of(oid, typmod);

	if (oid == NUMERICOID && typmod < 0)
		ereport(NOTICE, errmsg("column \"%s\" has no precision, and becomes DECIMAL(%d, %d)",
							   column, MAX_DECIMAL_PRECISION, DEFAULT_SCALE));
	if (!type || (type->kind == TYPE_ROW && type->nfields == 0))
		fail_with(FAIL_UNSUPPORTED, NULL,
				  "Choose another type, or pass create_table a view that casts the column.",
				  "Paimon has no type for column \"%s\" of type %s", string_from_server(column),
				  string_from_server(format_type_with_typemod(declared, declared_typmod)));
	return type;
}

static DataType *
row_type_of(Oid relid, int depth)
{
	Relation relation = relation_open(relid, AccessShareLock);
	TupleDesc descriptor = RelationGetDescr(relation);
	Field *fields = NULL;
	int nfields = 0;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		CHECK_FOR_INTERRUPTS();
		if (attribute->attisdropped)
			continue;

		const char *name = pstrdup(NameStr(attribute->attname));
		DataType *type = paimon_type(name, attribute->atttypid, attribute->atttypmod, depth);

		/* A value of a table's row type is not bound by the table's constraints. */
		type->not_null = attribute->attnotnull && depth == 0;
		*array_push(fields, nfields) = (Field){
			.id = NO_FIELD_ID,
			.name = string_from_server(name),
			.type = type,
			.description =
				string_from_server(GetComment(relid, RelationRelationId, attribute->attnum)),
		};
	}
	relation_close(relation, NoLock);
	return type_row(fields, nfields);
}

const DataType *
row_type_of_relation(Oid relid)
{
	return row_type_of(relid, 0);
}

const DataType *
column_type_of(const char *column, Oid oid, int32 typmod)
{
	return paimon_type(string_to_server(column), oid, typmod, 0);
}
