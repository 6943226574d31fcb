/*
 * jsonb_properties.c
 *	  A jsonb object as Paimon's map from strings to strings.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "bridge/convert/jsonb_properties.h"

/* NULL for anything but a string, number or boolean. */
static const char *
scalar_text(const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvString:
			return string_from_server(pnstrdup(value->val.string.val, value->val.string.len));
		case jbvNumeric:
			return DatumGetCString(
				DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
		case jbvBool:
			return value->val.boolean ? "true" : "false";
		default:
			return NULL;
	}
}

Properties
properties_from_jsonb_with_nulls(Datum jsonb, const char *what, StringList *nulls)
{
	Jsonb *object = DatumGetJsonbP(jsonb);
	JsonbIterator *iterator = JsonbIteratorInit(&object->root);
	Properties properties = {0};
	JsonbValue key;
	JsonbValue value;

	if (JsonbIteratorNext(&iterator, &key, true) != WJB_BEGIN_OBJECT)
		fail(FAIL_BAD_ARGUMENT, "%s must be a JSON object", what);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		JsonbIteratorNext(&iterator, &value, true);

		Property property = {scalar_text(&key), scalar_text(&value)};

		if (nulls && value.type == jbvNull)
		{
			string_list_add(nulls, property.key);
			continue;
		}
		if (!property.value)
			fail(FAIL_BAD_ARGUMENT, "member \"%s\" of %s must be a string, number or boolean",
				 property.key, what);
		*array_push(properties.items, properties.count) = property;
	}
	return properties;
}

Properties
properties_from_jsonb(Datum jsonb, const char *what)
{
	return properties_from_jsonb_with_nulls(jsonb, what, NULL);
}
