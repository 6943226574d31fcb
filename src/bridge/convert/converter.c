/*
 * converter.c
 *	  A column's vectors as Datums of the type that a foreign table declares.
 *
 * Common types have loops of their own.  Strings and numerics are packed into
 * slabs, as they would be in a heap page, and a dictionary's entries are
 * converted only once.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"

#include "base/compat.h"
#include "base/pg_encoding.h"
#include "base/slab.h"
#include "bridge/convert/converter.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/temporal.h"

/* The entries of a larger dictionary recur too seldom, and too far apart, to be worth keeping. */
#define MAX_KEPT_DICTIONARY 8192

struct DatumConverter
{
	const DataType *type;
	InvalidText invalid;
	ExprState *cast; /* NULL if none is needed */
	ExprContext *cast_context;

	Arena *dictionary_arena; /* NULL for a type that is not worth it */
	uint64_t dictionary_id;
	Datum *dictionary; /* 0 for an entry that is not yet converted */
};

static void
prepare_cast(DatumConverter *converter, const Field *field, SqlType declared)
{
	SqlType natural = natural_type(field->type);
	CaseTestExpr *input = makeNode(CaseTestExpr);

	input->typeId = natural.oid;
	input->typeMod = natural.typmod;

	Node *cast =
		coerce_to_target_type(NULL, (Node *) input, natural.oid, declared.oid, declared.typmod,
							  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (!cast)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot read column \"%s\" of Paimon type %s as %s",
				   message_to_server(field->name), message_to_server(type_name(field->type)),
				   format_type_with_typemod(declared.oid, declared.typmod)),
			errhint("Declare it as %s.", format_type_with_typemod(natural.oid, natural.typmod)));
	converter->cast = ExecInitExpr(expression_planner((Expr *) cast), NULL);
	converter->cast_context = CreateStandaloneExprContext();
}

DatumConverter *
datum_converter_create(const Field *field, SqlType declared, InvalidText invalid)
{
	DatumConverter *converter = mem_new(DatumConverter);

	converter->type = field->type;
	converter->invalid = invalid;
	if (!type_needs_no_cast(field->type, declared))
		prepare_cast(converter, field, declared);
	if (field->type->storage == STORAGE_BYTES || field->type->kind == TYPE_DECIMAL)
		converter->dictionary_arena = arena_create("paimon dictionary datums");
	return converter;
}

bool
datum_converter_is_faithful(const DatumConverter *converter)
{
	return !converter->cast && converter->invalid == INVALID_TEXT_ERROR;
}

static inline Datum
pack_bytes(Slab *slab, Bytes bytes)
{
	char *target = slab_alloc(slab, VARHDRSZ + bytes.length);

	SET_VARSIZE(target, VARHDRSZ + bytes.length);
	if (bytes.length > 0)
		memcpy(target + VARHDRSZ, bytes.data, bytes.length);
	return PointerGetDatum(target);
}

static inline Datum
pack_numeric(Slab *slab, Int128 unscaled, int scale)
{
	size_t size = numeric_build(unscaled, scale, slab_reserve(slab, MAX_BUILT_NUMERIC_SIZE));

	return PointerGetDatum(slab_alloc(slab, size));
}

static pg_noinline Datum
convert_entry(DatumConverter *converter, const Vector *vector, int row)
{
	Arena *caller = arena_switch(converter->dictionary_arena);
	Datum datum = value_to_datum(converter->type, vector_get(vector, row), converter->invalid);

	arena_switch(caller);
	return converter->dictionary[vector->codes[row]] = datum;
}

static void
adopt_dictionary(DatumConverter *converter, const Vector *vector)
{
	if (converter->dictionary_id == vector->dictionary_id)
		return;
	converter->dictionary_id = 0;
	arena_reset(converter->dictionary_arena);
	converter->dictionary = MemoryContextAllocZero(converter->dictionary_arena,
												   vector->dictionary_size * sizeof(Datum));
	converter->dictionary_id = vector->dictionary_id;
}

/* The expression may use row. */
#define CONVERT_EACH(expression) \
	do \
	{ \
		for (int i = 0; i < selection.count; i++) \
		{ \
			int row = selection_row(selection, i); \
			values[i] = vector_is_null(vector, row) ? (Datum) 0 : (expression); \
		} \
		return; \
	} while (0)

static void
convert_values(DatumConverter *converter, const Vector *source, Selection selection,
			   Datum *restrict values)
{
	const Vector copy = *source; /* whose fields can stay in registers */
	const Vector *vector = &copy;
	const DataType *type = converter->type;
	Slab slab = {0};

	if (converter->dictionary_arena && vector->codes &&
		vector->dictionary_size <= MAX_KEPT_DICTIONARY)
	{
		adopt_dictionary(converter, source);

		const Datum *entries = converter->dictionary;

		CONVERT_EACH(entries[vector->codes[row]] ? entries[vector->codes[row]]
												 : convert_entry(converter, source, row));
	}

	if (type->kind == TYPE_INT)
		CONVERT_EACH(Int32GetDatum(VECTOR_AT(int32_t, vector, row)));
	if (type->kind == TYPE_BIGINT)
		CONVERT_EACH(Int64GetDatum(VECTOR_AT(int64_t, vector, row)));
	if (type->kind == TYPE_DOUBLE)
		CONVERT_EACH(Float8GetDatum(VECTOR_AT(double, vector, row)));
	if (type->kind == TYPE_DATE)
		CONVERT_EACH(DateADTGetDatum(date_from_days(VECTOR_AT(int32_t, vector, row))));
	if (type_is_timestamp(type) && type->storage == STORAGE_INT64)
		CONVERT_EACH(TimestampGetDatum(timestamp_from_micros(VECTOR_AT(int64_t, vector, row))));
	if (type->kind == TYPE_DECIMAL && type->storage == STORAGE_INT64)
		CONVERT_EACH(pack_numeric(&slab, VECTOR_AT(int64_t, vector, row), type->scale));
	if (type_is_string(type))
		CONVERT_EACH(
			pack_bytes(&slab, text_to_server(VECTOR_AT(Bytes, vector, row), converter->invalid)));
	CONVERT_EACH(value_to_datum(type, vector_get(source, row), converter->invalid));
}

void
datum_converter_convert(DatumConverter *converter, const Vector *vector, Selection selection,
						Datum *values, bool *nulls)
{
	convert_values(converter, vector, selection, values);
	if (!vector->nulls)
		memset(nulls, false, selection.count);
	for (int i = 0; vector->nulls && i < selection.count; i++)
		nulls[i] = vector->nulls[selection_row(selection, i)];

	/* NULLs too, since a domain may forbid them. */
	for (int i = 0; converter->cast && i < selection.count; i++)
	{
		converter->cast_context->caseValue_datum = values[i];
		converter->cast_context->caseValue_isNull = nulls[i];
		values[i] = ExecEvalExpr(converter->cast, converter->cast_context, &nulls[i]);
	}
}
