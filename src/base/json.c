/*
 * json.c
 *	  Reading and building JSON, with jansson.
 *
 * Never call jansson's json_object(): the server exports a function of that
 * name, and the call would reach it.  Nor may we replace jansson's allocator,
 * which other extensions share.
 */
#include "base/json.h"

#include <jansson.h>
#include <math.h>

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/memory.h"

static void
release_reference(void *slot)
{
	json_decref(*(json_t **) slot);
}

/* A place for one reference, which the current arena will drop. */
static json_t **
new_slot(void)
{
	json_t **slot = mem_new(json_t *);

	arena_on_release(release_reference, slot);
	return slot;
}

static void
require_built(bool built)
{
	if (!built)
		fail(FAIL_BAD_ARGUMENT, "could not build JSON: invalid UTF-8, or out of memory");
}

static Json *
unless_null(json_t *json)
{
	return json_is_null(json) ? NULL : json;
}

void
json_check_size(Bytes text)
{
	bool in_string = false;
	int count = 0;

	check_metadata_size((int64_t) text.length, "a JSON document");
	if (text.length <= MAX_JSON_VALUES)
		return;

	/* Each value in a container follows a comma or an opening bracket. */
	for (size_t i = 0; i < text.length; i++)
	{
		uint8_t c = text.data[i];

		in_string ^= c == '"';
		if (in_string)
			i += c == '\\';
		else if ((c == ',' || c == '[' || c == '{') && ++count > MAX_JSON_VALUES)
			fail(FAIL_LIMIT, "a JSON document has more than %d values", MAX_JSON_VALUES);
	}
}

/* An error must not unwind through jansson, so a cancelled query just gets no more input. */
static size_t
feed_parser(void *target, size_t room, void *arg)
{
	ByteCursor *rest = arg;
	Bytes piece = cursor_take(rest, cancel_is_pending() ? 0 : LESSER(room, cursor_remaining(rest)));

	if (piece.length > 0)
		memcpy(target, piece.data, piece.length);
	return piece.length;
}

Json *
json_try_parse(Bytes text, const char **problem)
{
	ByteCursor rest = cursor_over(utf8_skip_byte_order_mark(text));
	json_t **slot = new_slot();
	json_error_t error;

	json_check_size(text);
	*slot = json_load_callback(feed_parser, &rest, 0, &error);
	if (!*slot || cursor_remaining(&rest) > 0)
		check_interrupts();
	if (!*slot)
	{
		/* Drop jansson's quotation of the input, which could be part of a secret. */
		char *quotation = strstr(error.text, " near ");

		if (quotation)
			*quotation = '\0';
		*problem = string_format("%s at line %d, column %d", error.text, error.line, error.column);
	}
	return *slot;
}

Json *
json_parse(Bytes text)
{
	const char *problem = NULL;
	Json *json = json_try_parse(text, &problem);

	require_intact(json, "invalid JSON: %s", problem);
	return json;
}

bool
json_holds_object(const Json *json)
{
	return json_is_object(json);
}

bool
json_holds_array(const Json *json)
{
	return json_is_array(json);
}

bool
json_holds_string(const Json *json)
{
	return json_is_string(json);
}

bool
json_holds_integer(const Json *json)
{
	return json_is_integer(json);
}

const char *
json_as_string(const Json *json)
{
	require_intact(json_is_string(json), "expected a JSON string");
	return json_string_value(json);
}

int64_t
json_as_integer(const Json *json)
{
	require_intact(json_is_integer(json), "expected a JSON integer");
	return json_integer_value(json);
}

double
json_as_real(const Json *json)
{
	require_intact(json_is_number(json), "expected a JSON number");
	return json_number_value(json);
}

int
json_length(const Json *array)
{
	require_intact(!array || json_is_array(array), "expected a JSON array");
	return (int) json_array_size(array);
}

Json *
json_item(const Json *array, int index)
{
	return unless_null(json_array_get(array, index));
}

Json *
json_member(const Json *object, const char *key)
{
	require_intact(!object || json_is_object(object), "expected a JSON object with \"%s\"", key);
	return unless_null(json_object_get(object, key));
}

StringList
json_keys(const Json *object)
{
	json_t *iterated = (json_t *) object;
	StringList keys = {0};

	require_intact(!object || json_is_object(object), "expected a JSON object");
	for (void *at = json_object_iter(iterated); at; at = json_object_iter_next(iterated, at))
		string_list_add(&keys, json_object_iter_key(at));
	return keys;
}

const char *
json_get_string(const Json *object, const char *key, const char *fallback)
{
	const Json *member = json_member(object, key);

	require_intact(!member || json_is_string(member), "JSON member \"%s\" is not a string", key);
	return member ? json_string_value(member) : fallback;
}

int64_t
json_get_integer(const Json *object, const char *key, int64_t fallback)
{
	const Json *member = json_member(object, key);
	int64_t number;

	if (!member)
		return fallback;
	if (json_is_integer(member))
		return json_integer_value(member);
	if (json_is_real(member) && fabs(json_real_value(member)) < 0x1p63)
		return (int64_t) json_real_value(member);
	require_intact(json_is_string(member) && text_parse_integer(json_string_value(member), &number),
				   "JSON member \"%s\" is not an integer", key);
	return number;
}

bool
json_get_boolean(const Json *object, const char *key, bool fallback)
{
	const Json *member = json_member(object, key);

	if (json_is_string(member) && text_parse_boolean(json_string_value(member), &fallback))
		return fallback;
	require_intact(!member || json_is_boolean(member), "JSON member \"%s\" is not a boolean", key);
	return member ? json_is_true(member) : fallback;
}

StringList
json_get_strings(const Json *object, const char *key)
{
	const Json *array = json_member(object, key);
	StringList strings = {0};

	for (int i = 0; i < json_length(array); i++)
		string_list_add(&strings, json_as_string(json_item(array, i)));
	return strings;
}

Properties
json_get_properties(const Json *object, const char *key)
{
	const Json *map = json_member(object, key);
	StringList keys = json_keys(map);
	Properties properties = {0};

	for (int i = 0; i < keys.count; i++)
	{
		const Json *value = json_member(map, keys.items[i]);

		if (value)
			*array_push(properties.items, properties.count) =
				(Property){keys.items[i],
						   json_is_string(value) ? json_string_value(value) : json_format(value)};
	}
	return properties;
}

Json *
json_require(const Json *object, const char *key)
{
	Json *member = json_member(object, key);

	require_intact(member, "JSON member \"%s\" is missing", key);
	return member;
}

const char *
json_require_string(const Json *object, const char *key)
{
	json_require(object, key);
	return json_get_string(object, key, NULL);
}

int64_t
json_require_integer(const Json *object, const char *key)
{
	json_require(object, key);
	return json_get_integer(object, key, 0);
}

static Json *
pack(const char *format, ...)
{
	json_t **slot = new_slot();
	va_list args;

	va_start(args, format);
	*slot = json_vpack_ex(NULL, 0, format, args);
	va_end(args);
	require_built(*slot != NULL);
	return *slot;
}

Json *
json_new_object(void)
{
	return pack("{}");
}

Json *
json_new_array(void)
{
	return pack("[]");
}

Json *
json_new_string(const char *string)
{
	return string ? pack("s", string) : NULL;
}

Json *
json_new_integer(int64_t value)
{
	return pack("I", (json_int_t) value);
}

Json *
json_new_boolean(bool value)
{
	return json_boolean(value);
}

Json *
json_new_strings(StringList strings)
{
	Json *array = json_new_array();

	for (int i = 0; i < strings.count; i++)
		json_append(array, json_new_string(strings.items[i]));
	return array;
}

Json *
json_new_properties(const Properties *properties)
{
	Json *object = json_new_object();

	for (int i = 0; i < properties->count; i++)
		json_put(object, properties->items[i].key, json_new_string(properties->items[i].value));
	return object;
}

void
json_put(Json *object, const char *key, const Json *value)
{
	require_built(json_object_set(object, key, value ? (json_t *) value : json_null()) == 0);
}

void
json_append(Json *array, const Json *value)
{
	require_built(json_array_append(array, value ? (json_t *) value : json_null()) == 0);
}

static char *
format_with(const Json *json, size_t flags)
{
	if (!json)
		return string_copy("null");

	size_t length = json_dumpb(json, NULL, 0, flags | JSON_ENCODE_ANY);
	char *text = mem_alloc(length + 1);

	require_built(length > 0 && json_dumpb(json, text, length, flags | JSON_ENCODE_ANY) == length);
	text[length] = '\0';
	return text;
}

char *
json_format(const Json *json)
{
	return format_with(json, JSON_COMPACT);
}

char *
json_format_pretty(const Json *json)
{
	return format_with(json, JSON_INDENT(2));
}
