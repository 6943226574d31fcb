/*
 * to_jsonb.c
 *	  Nested values and VARIANTs as jsonb.
 *
 * A scalar inside looks as to_jsonb() shows a value of its natural type.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/error.h"
#include "bridge/convert/to_datum.h"
#include "bridge/convert/type_map.h"
#include "format/variant.h"

typedef struct Builder
{
	JsonbParseState *state;
	JsonbValue *result;
	InvalidText invalid;
	bool follows_key;
} Builder;

static JsonbValue
string_value(Bytes text)
{
	return (JsonbValue){
		.type = jbvString,
		.val.string = {(int) text.length, (char *) (text.length ? (const char *) text.data : "")}};
}

/* The text of a scalar, which is also its form as the key of an object. */
static Bytes
scalar_text(const DataType *type, Value value, InvalidText invalid)
{
	if (type_is_string(type))
		return text_to_server(value.bytes, invalid);
	if (type->kind == TYPE_BOOLEAN)
		return bytes_of_string(value.integer ? "true" : "false");

	Oid oid = natural_type(type).oid;
	Datum datum = value_to_datum(type, value, invalid);
	Oid output;
	bool is_varlena;

	if (oid == DATEOID || oid == TIMEOID || type_is_timestamp(type))
		return bytes_of_string(JsonEncodeDateTime(NULL, datum, oid, NULL));
	getTypeOutputInfo(oid, &output, &is_varlena);
	return bytes_of_string(OidOutputFunctionCall(output, datum));
}

static JsonbValue
scalar_value(const DataType *type, Value value, InvalidText invalid)
{
	JsonbValue scalar = {.type = jbvNumeric};

	if (value.is_null)
		scalar.type = jbvNull;
	else if (type->kind == TYPE_BOOLEAN)
		scalar = (JsonbValue){.type = jbvBool, .val.boolean = value.integer != 0};
	else if (type_is_integer(type))
		scalar.val.numeric = int64_to_numeric((int64) value.integer);
	else if (type->kind == TYPE_DECIMAL)
		scalar.val.numeric = DatumGetNumeric(value_to_datum(type, value, invalid));
	else if (type_is_floating(type) && isfinite(value.real))
		scalar.val.numeric = DatumGetNumeric(
			DirectFunctionCall3(numeric_in, PointerGetDatum(scalar_text(type, value, invalid).data),
								ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	else
		scalar = string_value(scalar_text(type, value, invalid));
	return scalar;
}

static void
add_token(Builder *builder, JsonbIteratorToken token)
{
	builder->result = pushJsonbValue(&builder->state, token, NULL);
	builder->follows_key = false;
}

static void
add_key(Builder *builder, Bytes text)
{
	JsonbValue key = string_value(text);

	pushJsonbValue(&builder->state, WJB_KEY, &key);
	builder->follows_key = true;
}

static void
add_scalar(Builder *builder, const DataType *type, Value value)
{
	JsonbValue scalar = scalar_value(type, value, builder->invalid);

	if (builder->state)
		pushJsonbValue(&builder->state, builder->follows_key ? WJB_VALUE : WJB_ELEM, &scalar);
	else
		builder->result = memcpy(palloc(sizeof(scalar)), &scalar, sizeof(scalar));
	builder->follows_key = false;
}

static void
add_variant_part(void *arg, VariantEvent event, const DataType *type, Value value)
{
	static const JsonbIteratorToken tokens[] = {
		[VARIANT_BEGIN_OBJECT] = WJB_BEGIN_OBJECT,
		[VARIANT_END_OBJECT] = WJB_END_OBJECT,
		[VARIANT_BEGIN_ARRAY] = WJB_BEGIN_ARRAY,
		[VARIANT_END_ARRAY] = WJB_END_ARRAY,
	};
	Builder *builder = arg;

	if (event == VARIANT_KEY)
		add_key(builder, text_to_server(value.bytes, builder->invalid));
	else if (event == VARIANT_NULL || event == VARIANT_SCALAR)
		add_scalar(builder, type, event == VARIANT_NULL ? NULL_VALUE : value);
	else
		add_token(builder, tokens[event]);
}

/* JSON has no key for a NULL or a nested value. */
static bool
is_object_like(const DataType *type, Value map)
{
	for (int i = 0; i < map.count; i++)
	{
		if (map.items[i].items[0].is_null)
			return false;
	}
	return !type_is_nested(type->element->fields[0].type);
}

static void add_value(Builder *builder, const DataType *type, Value value);

static void
add_map(Builder *builder, const DataType *type, Value map)
{
	const Field *entry = type->element->fields;

	for (int i = 0; i < map.count; i++)
		require_intact(!map.items[i].is_null, "a map has a NULL entry");

	bool as_object = is_object_like(type, map);

	add_token(builder, as_object ? WJB_BEGIN_OBJECT : WJB_BEGIN_ARRAY);
	for (int i = 0; i < map.count; i++)
	{
		const Value *pair = map.items[i].items;

		if (as_object)
			add_key(builder, scalar_text(entry[0].type, pair[0], builder->invalid));
		else
		{
			add_token(builder, WJB_BEGIN_ARRAY);
			add_value(builder, entry[0].type, pair[0]);
		}
		add_value(builder, entry[1].type, pair[1]);
		if (!as_object)
			add_token(builder, WJB_END_ARRAY);
	}
	add_token(builder, as_object ? WJB_END_OBJECT : WJB_END_ARRAY);
}

static void
add_value(Builder *builder, const DataType *type, Value value)
{
	CHECK_FOR_INTERRUPTS();
	if (value.is_null || !type_is_nested(type))
		add_scalar(builder, type, value);
	else if (type->kind == TYPE_VARIANT)
	{
		require_intact(!value.items[0].is_null && !value.items[1].is_null,
					   "a VARIANT lacks its value or metadata");
		variant_walk(value.items[0].bytes, value.items[1].bytes, add_variant_part, builder);
	}
	else if (type_is_map(type))
		add_map(builder, type, value);
	else
	{
		bool is_row = type->kind == TYPE_ROW;

		add_token(builder, is_row ? WJB_BEGIN_OBJECT : WJB_BEGIN_ARRAY);
		for (int i = 0; i < value.count; i++)
		{
			if (is_row)
				add_key(builder,
						text_to_server(bytes_of_string(type->fields[i].name), builder->invalid));
			add_value(builder, is_row ? type->fields[i].type : type->element, value.items[i]);
		}
		add_token(builder, is_row ? WJB_END_OBJECT : WJB_END_ARRAY);
	}
}

Datum
value_to_jsonb(const DataType *type, Value value, InvalidText invalid)
{
	Builder builder = {.invalid = invalid};

	add_value(&builder, type, value);
	return JsonbPGetDatum(JsonbValueToJsonb(builder.result));
}

Bytes
value_to_json_text(const DataType *type, Value value)
{
	if (type_is_nested(type))
	{
		Jsonb *jsonb = DatumGetJsonbP(value_to_jsonb(type, value, INVALID_TEXT_ERROR));

		return bytes_of_string(JsonbToCString(NULL, &jsonb->root, (int) VARSIZE(jsonb)));
	}
	if (!type_is_floating(type) || !isfinite(value.real))
		return scalar_text(type, value, INVALID_TEXT_ERROR);

	/* In jsonb it is a numeric, which is never shown with an exponent. */
	Numeric numeric = scalar_value(type, value, INVALID_TEXT_ERROR).val.numeric;

	return bytes_of_string(
		DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(numeric))));
}
