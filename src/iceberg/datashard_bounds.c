/*
 * datashard_bounds.c
 *	  The bounds in DataShard's own manifests.
 *
 * From release 0.6 each is a JSON object with a type's tag and a value.  Earlier
 * ones are bare text of no certain type, and go unused.
 */
#include "iceberg/datashard_bounds.h"

#include "base/json.h"
#include "iceberg/iceberg_values.h"
#include "vector/value_parse.h"

static Value
encoded(TypeKind kind, Value value)
{
	return value_of_bytes(iceberg_value_encode_wide(type_scalar(kind), value));
}

static Value
parsed(TypeKind kind, const char *text)
{
	Value value;

	if (!value_parse(type_scalar(kind), bytes_of_string(text), (TimeZone){0}, &value) ||
		value.is_null)
		return NULL_VALUE;
	return encoded(kind, value);
}

Value
datashard_bound(Bytes text)
{
	const char *problem;
	const Json *json = json_try_parse(text, &problem);

	if (!json_holds_object(json) || !json_holds_string(json_member(json, "t")) ||
		!json_member(json, "v"))
		return NULL_VALUE;

	const char *tag = json_require_string(json, "t");
	const Json *value = json_member(json, "v");

	if (string_equal(tag, "int") && json_holds_integer(value))
		return encoded(TYPE_BIGINT, value_of_integer(json_as_integer(value)));
	if (string_equal(tag, "float"))
		return parsed(TYPE_DOUBLE, json_format(value));
	if (!json_holds_string(value))
		return NULL_VALUE;
	if (string_equal(tag, "date"))
		return parsed(TYPE_DATE, json_as_string(value));
	if (string_equal(tag, "ts"))
		return parsed(TYPE_TIMESTAMP, json_as_string(value));
	return string_equal(tag, "str") ? value_of_string(json_as_string(value)) : NULL_VALUE;
}
