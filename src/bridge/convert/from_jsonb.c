/*
 * from_jsonb.c
 *	  jsonb as a nested value, in the shapes that to_jsonb.c gives.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "base/sort.h"
#include "base/text.h"
#include "bridge/convert/from_datum.h"

static Value convert(const DataType *type, const JsonbValue *json);

static NORETURN void
fail_misfit(const DataType *type, const char *detail)
{
	fail_with(FAIL_BAD_VALUE, detail, NULL, "JSON value does not fit Paimon type %s",
			  type_name(type));
}

static bool
is_object(const JsonbValue *json)
{
	return json->type == jbvBinary && JsonContainerIsObject(json->val.binary.data);
}

static bool
is_array(const JsonbValue *json)
{
	return json->type == jbvBinary && !is_object(json);
}

JsonbValue *
json_children(const JsonbValue *json, int *count)
{
	JsonbContainer *container = json->val.binary.data;
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbValue start;

	*count = (int) JsonContainerSize(container) * (is_object(json) ? 2 : 1);

	JsonbValue *children = mem_new_array(JsonbValue, *count);

	JsonbIteratorNext(&iterator, &start, true);
	for (int i = 0; i < *count; i++)
		JsonbIteratorNext(&iterator, &children[i], true);
	return children;
}

static char *
string_of(const JsonbValue *json)
{
	return pnstrdup(json->val.string.val, json->val.string.len);
}

/* The server's input functions would drop a date's time, or round nanoseconds, without a word. */
static void
require_nothing_dropped(const DataType *type, const char *text)
{
	const char *point = strchr(text, '.');
	size_t digits = point ? strspn(point + 1, "0123456789") : 0;

	if (type->kind == TYPE_DATE && strchr(text, ':'))
		fail_misfit(type, "It has a time of day.");
	if ((type->kind == TYPE_TIME || type_is_timestamp(type)) && digits > 6 &&
		strspn(point + 7, "0") < digits - 6)
		fail_misfit(type, "It is finer than a microsecond.");
}

static Value
scalar_from_text(const DataType *type, char *text)
{
	Oid input;
	Oid parameter;

	require_nothing_dropped(type, text);
	getTypeInputInfo(natural_type(type).oid, &input, &parameter);
	return value_from_datum(type, OidInputFunctionCall(input, text, parameter, -1));
}

static Value
convert_scalar(const DataType *type, const JsonbValue *json)
{
	bool is_exact_number = type_is_integer(type) || type->kind == TYPE_DECIMAL;

	if (type->kind == TYPE_BOOLEAN)
	{
		if (json->type != jbvBool)
			fail_misfit(type, "It must be true or false.");
		return value_of_integer(json->val.boolean);
	}
	if (json->type == jbvNumeric && (is_exact_number || type_is_floating(type)))
		return scalar_from_text(type, numeric_normalize(json->val.numeric));
	if (is_exact_number)
		fail_misfit(type, "It must be a number.");
	if (json->type != jbvString)
		fail_misfit(type, type_is_floating(type) ? "It must be a number." : "It must be a string.");
	return scalar_from_text(type, string_of(json));
}

static Value
convert_row(const DataType *type, const JsonbValue *json)
{
	if (!is_object(json))
		fail_misfit(type, "It must be an object.");

	int count;
	const JsonbValue *children = json_children(json, &count);
	Value *fields = mem_new_array(Value, type->nfields);

	for (int i = 0; i < type->nfields; i++)
		fields[i] = NULL_VALUE;
	for (int i = 0; i < count; i += 2)
	{
		const char *key = string_from_server(string_of(&children[i]));
		int position = type_find_field(type, key);

		if (position < 0)
			fail_misfit(type, psprintf("There is no field \"%s\".", key));
		fields[position] = convert(type->fields[position].type, &children[i + 1]);
	}
	return row_of(type, fields);
}

static Value
make_entry(const DataType *type, Value key, const JsonbValue *json)
{
	Value pair[] = {key, convert(type->element->fields[1].type, json)};

	if (key.is_null)
		fail_misfit(type, "A key must not be null.");
	if (type->kind == TYPE_MULTISET && (pair[1].is_null || pair[1].integer <= 0))
		fail_misfit(type, "A count must be positive.");
	return value_of_items(mem_copy(pair, sizeof(pair)), COUNT_OF(pair));
}

static Value
entry_from_pair(const DataType *type, const JsonbValue *json)
{
	int count = 0;
	const JsonbValue *pair = is_array(json) ? json_children(json, &count) : NULL;

	if (!pair || count != 2)
		fail_misfit(type, "Each element must be a pair [key, value].");
	return make_entry(type, convert(type->element->fields[0].type, &pair[0]), &pair[1]);
}

static int
compare_entries(const void *a, const void *b, void *key_type)
{
	return value_compare(key_type, ((const Value *) a)->items[0], ((const Value *) b)->items[0]);
}

static Value
convert_map(const DataType *type, const JsonbValue *json)
{
	const DataType *key_type = type->element->fields[0].type;

	if (!is_array(json) && (!is_object(json) || type_is_nested(key_type)))
		fail_misfit(type, type_is_nested(key_type) ? "It must be an array of pairs."
												   : "It must be an object.");

	int count;
	const JsonbValue *child = json_children(json, &count);
	int nentries = is_object(json) ? count / 2 : count;
	Value *entries = mem_new_array(Value, nentries);

	for (int i = 0; i < nentries; i++, child += is_object(json) ? 2 : 1)
		entries[i] = is_object(json)
						 ? make_entry(type, scalar_from_text(key_type, string_of(child)), child + 1)
						 : entry_from_pair(type, child);

	Value *sorted = mem_copy(entries, nentries * sizeof(Value));

	sort_stably(sorted, nentries, sizeof(Value), compare_entries, (void *) key_type);
	for (int i = 1; i < nentries; i++)
	{
		if (compare_entries(&sorted[i - 1], &sorted[i], (void *) key_type) == 0)
			fail_misfit(type, "Two of its keys are equal.");
	}
	return value_of_items(entries, nentries);
}

static Value
convert_list(const DataType *type, const JsonbValue *json)
{
	if (!is_array(json))
		fail_misfit(type, "It must be an array.");

	int count;
	const JsonbValue *children = json_children(json, &count);
	Value *items = mem_new_array(Value, count);

	for (int i = 0; i < count; i++)
		items[i] = convert(type->element, &children[i]);
	return list_of(type, items, count);
}

static Value
convert(const DataType *type, const JsonbValue *json)
{
	CHECK_FOR_INTERRUPTS();
	if (type->kind == TYPE_VARIANT && (json->type != jbvNull || type->not_null))
		return variant_from_json(json);
	if (json->type == jbvNull)
		return inner_null_of(type);
	if (!type_is_nested(type))
		return convert_scalar(type, json);
	if (type->kind == TYPE_ROW)
		return convert_row(type, json);
	return type_is_map(type) ? convert_map(type, json) : convert_list(type, json);
}

Value
value_from_jsonb(const DataType *type, Datum datum)
{
	Jsonb *jsonb = DatumGetJsonbP(datum);
	JsonbValue root = {.type = jbvBinary, .val.binary = {0, &jsonb->root}};

	if (JB_ROOT_IS_SCALAR(jsonb))
		root = *getIthJsonbValueFromContainer(&jsonb->root, 0);
	if (type->kind == TYPE_VARIANT)
		return variant_from_json(&root);
	if (root.type == jbvNull)
		fail_misfit(type, "JSON's null would be read back as SQL's.");
	return convert(type, &root);
}
