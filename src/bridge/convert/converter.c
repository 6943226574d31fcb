/*
 * converter.c
 *	  A column's vectors as Datums of the type that a foreign table declares.
 *
 * Common types have loops of their own.  Strings and numerics are packed into
 * slabs, as they would be in a heap page, and a dictionary's entries are
 * converted only once.
 *
 * A column that is declared as another type than its natural one is then cast.
 * Where no cast can do that, as for a composite type, the value is assembled from
 * its elements or fields, each of which has a converter of its own.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/slab.h"
#include "bridge/convert/converter.h"
#include "bridge/convert/declared_type.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/temporal.h"

/* The entries of a larger dictionary recur too seldom, and too far apart, to be worth keeping. */
#define MAX_KEPT_DICTIONARY 8192

struct DatumConverter
{
	const DataType *type;
	InvalidText invalid;
	Conversion conversion;
	ExprState *cast; /* the last step; NULL if none is needed */
	ExprContext *cast_context;

	/* For CONVERSION_ARRAY */
	DatumConverter *element;
	Oid element_oid;

	/* For CONVERSION_COMPOSITE */
	CompositeMatch composite;
	DatumConverter **attributes; /* NULL for a dropped one */

	Arena *dictionary_arena; /* NULL for a type that is not worth it */
	uint64_t dictionary_id;
	Datum *dictionary; /* 0 for an entry that is not yet converted */
};

static DatumConverter *create_converter(const Field *field, SqlType declared, InvalidText invalid);

static void
prepare_cast(DatumConverter *converter, SqlType from, SqlType to, CoercionContext context)
{
	CaseTestExpr *input = makeNode(CaseTestExpr);

	input->typeId = from.oid;
	input->typeMod = from.typmod;

	Node *cast = coerce_to_target_type(NULL, (Node *) input, from.oid, to.oid, to.typmod, context,
									   COERCE_IMPLICIT_CAST, -1);

	Assert(cast);
	converter->cast = ExecInitExpr(expression_planner((Expr *) cast), NULL);
	converter->cast_context = CreateStandaloneExprContext();
}

static void
prepare_element(DatumConverter *converter, const Field *field, SqlType declared)
{
	Field element = element_of(field);
	SqlType element_type = sql_element_type(declared);

	converter->element = create_converter(&element, element_type, converter->invalid);
	converter->element_oid = element_type.oid;
}

static void
prepare_attributes(DatumConverter *converter, const Field *field, SqlType declared)
{
	CompositeMatch match = composite_match(field, declared);

	converter->composite = match;
	converter->attributes = mem_new_array(DatumConverter *, match.desc->natts);
	for (int i = 0; i < match.desc->natts; i++)
	{
		if (match.positions[i] < 0)
			continue;

		Form_pg_attribute attribute = TupleDescAttr(match.desc, i);
		Field member = member_of(field, match.positions[i]);

		converter->attributes[i] = create_converter(
			&member, (SqlType){attribute->atttypid, attribute->atttypmod}, converter->invalid);
	}
}

static bool
is_assembled(const DatumConverter *converter)
{
	return converter->conversion == CONVERSION_ARRAY ||
		   converter->conversion == CONVERSION_COMPOSITE;
}

static DatumConverter *
create_converter(const Field *field, SqlType declared, InvalidText invalid)
{
	DatumConverter *converter = mem_new(DatumConverter);
	SqlType natural = natural_type(field->type);

	converter->type = field->type;
	converter->invalid = invalid;
	converter->conversion = CONVERSION_CAST;
	if (type_needs_no_cast(field->type, declared))
		return converter;

	converter->conversion = conversion_of(field->type, declared);
	switch (converter->conversion)
	{
		case CONVERSION_NONE:
			fail_with(FAIL_TYPE_MISMATCH, NULL,
					  string_format("Declare it as %s.", sql_type_name(natural)),
					  "cannot read column \"%s\" of Paimon type %s as %s", field->name,
					  type_name(field->type), sql_type_name(declared));
		case CONVERSION_CAST:
			prepare_cast(converter, natural, declared, COERCION_ASSIGNMENT);
			break;
		case CONVERSION_TEXT:
			/* An explicit cast from text calls the type's input function. */
			prepare_cast(converter, natural, declared, COERCION_EXPLICIT);
			break;
		case CONVERSION_ARRAY:
			prepare_element(converter, field, declared);
			break;
		case CONVERSION_COMPOSITE:
			prepare_attributes(converter, field, declared);
			break;
	}

	/* What is assembled has the base type.  The cast checks the domain's constraints. */
	if (is_assembled(converter) && getBaseType(declared.oid) != declared.oid)
		prepare_cast(converter, sql_base_type(declared), declared, COERCION_ASSIGNMENT);
	return converter;
}

DatumConverter *
datum_converter_create(const Field *field, SqlType declared, InvalidText invalid)
{
	DatumConverter *converter = create_converter(field, declared, invalid);

	if (field->type->storage == STORAGE_BYTES || field->type->kind == TYPE_DECIMAL)
		converter->dictionary_arena = arena_create("paimon dictionary datums");
	return converter;
}

bool
datum_converter_is_faithful(const DatumConverter *converter)
{
	return !converter->cast && !is_assembled(converter) && converter->invalid == INVALID_TEXT_ERROR;
}

/* NULLs are cast too, since a domain may forbid them. */
static Datum
apply_cast(const DatumConverter *converter, Datum datum, bool *is_null)
{
	converter->cast_context->caseValue_datum = datum;
	converter->cast_context->caseValue_isNull = *is_null;
	return ExecEvalExpr(converter->cast, converter->cast_context, is_null);
}

static Datum assemble(const DatumConverter *converter, Value value);

/* Converts an element or a field. */
static Datum
convert_part(const DatumConverter *converter, Value value, bool *is_null)
{
	Datum datum = 0;

	check_interrupts();
	*is_null = value.is_null;
	if (!value.is_null)
		datum = is_assembled(converter)
					? assemble(converter, value)
					: value_to_datum(converter->type, value, converter->invalid);
	return converter->cast ? apply_cast(converter, datum, is_null) : datum;
}

static Datum
assemble(const DatumConverter *converter, Value value)
{
	const CompositeMatch *match = &converter->composite;
	int count = converter->element ? value.count : match->desc->natts;
	Datum *parts = mem_new_array(Datum, count);
	bool *nulls = mem_new_array(bool, count);

	for (int i = 0; i < count; i++)
	{
		if (converter->element)
			parts[i] = convert_part(converter->element, value.items[i], &nulls[i]);
		else if (converter->attributes[i])
			parts[i] =
				convert_part(converter->attributes[i], value.items[match->positions[i]], &nulls[i]);
		else
			nulls[i] = true;
	}
	if (converter->element)
		return array_of_datums(converter->element_oid, parts, nulls, count);
	return HeapTupleGetDatum(heap_form_tuple(match->desc, parts, nulls));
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
	if (is_assembled(converter))
		CONVERT_EACH(assemble(converter, vector_get(source, row)));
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
	for (int i = 0; converter->cast && i < selection.count; i++)
		values[i] = apply_cast(converter, values[i], &nulls[i]);
}
